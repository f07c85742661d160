import { CONTEXT_FIELDS, MAX_FIELD_BYTES, SIGNAL_FIELDS } from "../call/constants.js";

/** RFC 9110's three forms of date, and ISO 8601. */
const DATE = /\b[a-z]{3,9},? +[a-z\d][a-z\d -]{0,20}?\d:\d\d:\d\d[^,\n]*|\d{4}-\d\d-\d\dT[^,;"\n]+/gi;
const ZONE = /(gmt|utc?|z|[+-]\d\d:?\d\d) *$/i;

/** The asctime form is UTC but does not say so, and `Date.parse` knows no leap second. */
function toMillis(date: string) {
  const plain = date.replace(/(:\d\d):60/, "$1:59");
  return `@${Date.parse(ZONE.test(date) ? plain : `${plain} GMT`) + (plain === date ? 0 : 1000)}`;
}

/** The fields that the core reads, as lines of `name:value` with dates turned into numbers, or "" if none hints. */
export function fieldsOf(headers: Headers): string {
  let lines = "";
  let signalled = false;
  headers.forEach((value, name) => {
    const signal = SIGNAL_FIELDS.test(name);
    signalled ||= signal;
    if (value.length <= MAX_FIELD_BYTES && (signal || CONTEXT_FIELDS.test(name))) lines += `${name}:${value}\n`;
  });
  return signalled ? lines.replace(DATE, toMillis) : "";
}

/** How much of an error's body is searched for word of a limit, and how long it is waited for. */
const PEEK_BYTES = 1024;
const PEEK_MS = 200;

/** Some servers, GitHub's among them, name a rate limit only in an error's body. */
export const mayTellInBody = ({ status, headers }: Response) =>
  (status === 403 || status === 429) && !headers.has("retry-after") && headers.get("content-type")?.includes("json");

/** The start of the body as a line for the core, if it speaks of a rate limit. */
export async function bodyField(response: Response): Promise<string> {
  const reader = response.clone().body?.getReader();
  const stop = () => reader?.cancel().catch(() => {});
  const timer = setTimeout(stop, PEEK_MS);
  const chunk = await reader?.read().finally(() => clearTimeout(timer));
  stop();
  const text = new TextDecoder().decode(chunk?.value?.subarray(0, PEEK_BYTES));
  return /rate limit/i.test(text) ? `body:${text.replace(/\s+/g, " ")}\n` : "";
}
