export const baseUrl = (): string | undefined => globalThis.document?.baseURI ?? globalThis.location?.href;

/** An origin or none, then a path and query that URL parsing would leave as they are. */
const PLAIN = /^(https?:\/\/[\w.:-]+)?(\/(?!\/)(?:[\w/?=&,:~+@-]|(?<!\/)\.|%(?!2e))*)$/i;
/** Longer URLs are rare, and the pattern's memory grows with them. */
const MAX_PLAIN_LENGTH = 2048;

let last: [base: string | undefined, written: string, origin: string] | undefined;

/** `new URL(input, base).href`, which is a tenth of a call's cost, without parsing the same origin again and again. */
export function resolve(input: string, base: string | undefined): string {
  const [, written = "", rest] = (input.length < MAX_PLAIN_LENGTH && PLAIN.exec(input)) || [];
  if (!rest) return new URL(input, base).href;
  if (!last || last[0] !== base || last[1] !== written)
    last = [base, written, new URL(`${written}/`, base).href.slice(0, -1)];
  return last[2] + rest;
}
