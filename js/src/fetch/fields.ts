import { HINT_FIELDS, MAX_FIELD_BYTES, SIGNAL_NAMES } from "../call/constants.js";

/** RFC 9110's three forms of date, and ISO 8601. */
const DATE = /\b[a-z]{3,9},? +[a-z\d][a-z\d -]{0,20}?\d:\d\d:\d\d[^,]*|\d{4}-\d\d-\d\dT[^,;"]+/gi;
const ZONE = /(gmt|utc?|z|[+-]\d\d:?\d\d) *$/i;

/** The asctime form is UTC but does not say so. */
const toMillis = (date: string) => `@${Date.parse(ZONE.test(date) ? date : `${date} GMT`)}`;

/** The fields that the core reads, as lines of `name:value` with dates turned into numbers, or "" if none hints. */
export function fieldsOf(headers: Headers): string {
  // Much cheaper than going through the fields, which the browser first sorts and copies.
  if (!SIGNAL_NAMES.some((name) => headers.has(name))) return "";
  let lines = "";
  headers.forEach((value, name) => {
    if (value.length <= MAX_FIELD_BYTES && HINT_FIELDS.test(name))
      lines += `${name}:${value.replace(DATE, toMillis)}\n`;
  });
  return lines;
}
