/** The headers that say who is calling. */
const CREDENTIAL = /^(authorization|cookie)$|(api|subscription)[-_]?key$|(access|auth|private)[-_]token$/;

/** A `Headers` that hands names on in the letter case in which they were given, as fetch sends them. */
export function copyHeaders(given: HeadersInit | undefined): Headers {
  const headers = new Headers(given);
  const names =
    Array.isArray(given) || given instanceof Headers
      ? Array.from(given, ([name]) => `${name}`)
      : Object.keys(given ?? {});
  const cased = names.filter((name) => /[A-Z]/.test(name));
  if (cased.length) {
    const original = (name: string) => cased.find((written) => written.toLowerCase() === name) ?? name;
    const value = () => Array.from(headers.entries(), ([name, text]) => [original(name), text]).values();
    Object.defineProperty(headers, Symbol.iterator, { value });
  }
  return headers;
}

export function credentialOf(headers: Headers | undefined): string {
  let credential = "";
  headers?.forEach((value, name) => {
    if (CREDENTIAL.test(name)) credential += `${value} `;
  });
  return credential;
}
