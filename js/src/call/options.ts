import { PRIORITIES } from "./constants.js";

/** What an option may be, in words and as a test, and the rules for its own fields if it has any. */
export type Rule = [range: string, test: (value: never) => unknown, fields?: Rules];
export type Rules = Record<string, Rule>;

const MOST = 1_000_000;
const MAX_KEY_LENGTH = 4096;

const isObject = (value: unknown) => typeof value === "object" && value;
const isMillis = (value: number) => typeof value === "number" && value >= 0;

export const integerFrom = (least: number): Rule => [
  `an integer from ${least} to ${MOST}`,
  (value: number) => Number.isInteger(value) && value >= least && value <= MOST,
];
export const BOOLEAN: Rule = ["true or false", (value) => typeof value === "boolean"];
export const FUNCTION: Rule = ["a function", (value) => typeof value === "function"];
export const KEY: Rule = [
  `a string of at most ${MAX_KEY_LENGTH} characters`,
  (value: string) => typeof value === "string" && value.length <= MAX_KEY_LENGTH,
];
export const COST: Rule = ["a finite number, 0 or more", (value: number) => Number.isFinite(value) && value >= 0];
const MILLIS: Rule = ["a number of milliseconds, 0 or more", isMillis];
const POSITIVE: Rule = ["a number of milliseconds above 0", (value: number) => isMillis(value) && value > 0];
const MILLIS_OR_AUTO: Rule = [
  `"auto" or ${MILLIS[0]}`,
  (value: number & "auto") => value === "auto" || isMillis(value),
];
const RETRY: Rule = [
  "true, false or an object",
  (value) => typeof value === "boolean" || isObject(value),
  { limit: integerFrom(0), baseDelayMs: MILLIS, maxWaitMs: MILLIS, when: FUNCTION },
];

export const GOVERNOR_RULES: Rules = {
  concurrency: integerFrom(1),
  maxQueue: integerFrom(0),
  rate: [
    "an object with limit and intervalMs",
    (value: { limit?: number; intervalMs?: number }) => value?.limit !== undefined && value.intervalMs !== undefined,
    { limit: integerFrom(1), intervalMs: POSITIVE },
  ],
  retry: RETRY,
  scope: FUNCTION,
  cost: FUNCTION,
  remember: BOOLEAN,
  tabs: BOOLEAN,
  confirmLeave: BOOLEAN,
  announce: BOOLEAN,
  outbox: ["an object", isObject, { owner: FUNCTION, headers: FUNCTION, onOutcome: FUNCTION }],
  fetch: FUNCTION,
  wasm: [
    "a URL, bytes or a WebAssembly.Module",
    (value: ArrayBuffer) =>
      typeof value === "string" ||
      value instanceof URL ||
      value?.byteLength >= 0 ||
      value instanceof WebAssembly.Module,
  ],
};

export const CALL_RULES: Rules = {
  signal: ["an AbortSignal", (value: AbortSignal | null) => value === null || value.addEventListener],
  latest: KEY,
  debounce: MILLIS_OR_AUTO,
  maxWait: MILLIS_OR_AUTO,
  serial: KEY,
  group: KEY,
  priority: ['"high", "auto" or "low"', (value: string) => Object.hasOwn(PRIORITIES, value)],
  timeout: POSITIVE,
  attemptTimeout: POSITIVE,
  retry: RETRY,
  cost: COST,
  share: BOOLEAN,
  readOnly: BOOLEAN,
  collapse: BOOLEAN,
  idempotencyKey: [
    "true, false or 1 to 255 printable ASCII characters",
    (value: string) => typeof value === "boolean" || (typeof value === "string" && /^[ -~]{1,255}$/.test(value)),
  ],
  durable: BOOLEAN,
  announce: BOOLEAN,
};

export function refuse(name: string, range: string, value: unknown): never {
  const shown = typeof value === "string" || isObject(value) ? JSON.stringify(value)?.slice(0, 80) : String(value);
  throw new TypeError(`flyball: ${name} must be ${range}, but got ${shown}`);
}

export function check(name: string, value: unknown, [range, test, fields]: Rule): void {
  if (!test(value as never)) refuse(name, range, value);
  if (fields) checkAll(value as object, fields, `${name}.`);
}

export function checkAll(options: object, rules: Rules, prefix = ""): void {
  for (const name in options) {
    const value = options[name as never];
    const rule = rules[name];
    if (value !== undefined && Array.isArray(rule)) check(prefix + name, value, rule);
  }
}
