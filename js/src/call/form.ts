/** Beside a Request that was made from a FormData, the governor passes that form's fields. */
export interface WithForm extends RequestInit {
  formFields?: [string, FormDataEntryValue][];
}

const crlf = (text: string) => text.replace(/\r\n?|\n/g, "\r\n");
const quoted = (text: string) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;

/** WebKit cannot read a file back out of a Request's form, so a form is encoded here, as HTML specifies. */
export async function bodyOf(request: Request, { formFields }: WithForm = {}): Promise<Blob> {
  const boundary = request.headers.get("content-type")?.split("boundary=")[1];
  if (!formFields || !boundary) return request.blob();
  const parts = formFields.flatMap(([name, value]) => [
    `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(crlf(name))}`,
    ...(typeof value === "string"
      ? [`\r\n\r\n${crlf(value)}`]
      : [
          `; filename=${quoted(value.name)}\r\nContent-Type: ${value.type || "application/octet-stream"}\r\n\r\n`,
          value,
        ]),
    "\r\n",
  ]);
  return new Blob([...parts, `--${boundary}--\r\n`]);
}
