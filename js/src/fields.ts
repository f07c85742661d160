import { CONTEXT_FIELDS, MAX_FIELD_BYTES, SIGNAL_FIELDS } from "./constants.js";

/** RFC 9110's three forms of date, and ISO 8601. */
const DATE = /\b[a-z]{3,9},? +[a-z\d][a-z\d -]{0,20}?\d:\d\d:\d\d[^,]*|\d{4}-\d\d-\d\dT[^,;"]+/gi;
const ZONE = /(gmt|utc?|z|[+-]\d\d:?\d\d) *$/i;

/** The asctime form is UTC but does not say so. */
const toMillis = (date: string) => `@${Date.parse(ZONE.test(date) ? date : `${date} GMT`)}`;

/** The fields that the core reads, as lines of `name:value` with dates turned into numbers, or "" if none hints. */
export function fieldsOf(headers: Headers): string {
  let signals = "";
  let context = "";
  headers.forEach((value, name) => {
    if (value.length > MAX_FIELD_BYTES) return;
    if (SIGNAL_FIELDS.test(name)) signals += `${name}:${value},\n`;
    else if (CONTEXT_FIELDS.test(name)) context += `${name}:${value},\n`;
  });
  // The commas stop a date at the end of its line.
  return signals && (signals + context).replace(DATE, toMillis).replaceAll(",\n", "\n");
}
