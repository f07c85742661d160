const MESSAGES = {
  superseded: "a newer call with the same key replaced this one",
  cancelled: "the call's key was cancelled",
  timeout: "the call ran out of time",
  "queue-full": "too many calls are waiting: raise maxQueue, or feed the job through map()",
  paused: "the server asked for a longer wait than this call allows",
  "circuit-open": "the server keeps failing, so this backlog was given up",
  overtaken: "a newer write to the same URL replaced this one",
  "owner-changed": "the user changed before this write was sent",
  closed: "the governor is closed",
};

export type GovernorErrorCode = keyof typeof MESSAGES;

/** A rejection that the governor decided on. */
export class GovernorError extends Error {
  /** `name` is `AbortError` for `superseded` and `cancelled`, and `TimeoutError` for `timeout`, as with fetch. */
  declare readonly code: GovernorErrorCode;
  /** For `paused` and `circuit-open`: when to try again, in milliseconds since the epoch. */
  declare readonly retryAt?: number;

  constructor(code: GovernorErrorCode, retryInMs?: number) {
    super(`flyball: ${MESSAGES[code]}`);
    this.code = code;
    this.name =
      code === "timeout"
        ? "TimeoutError"
        : code === "superseded" || code === "cancelled"
          ? "AbortError"
          : "GovernorError";
    if (retryInMs) this.retryAt = Math.ceil(Date.now() + retryInMs);
  }
}

/** Makes the error with no stack, which would show only the governor's own loop and costs more than the call. */
export function rejection(code: GovernorErrorCode, retryInMs?: number): GovernorError {
  const limit = Reflect.get(Error, "stackTraceLimit");
  if (limit) Reflect.set(Error, "stackTraceLimit", 0);
  const error = new GovernorError(code, retryInMs);
  if (limit) Reflect.set(Error, "stackTraceLimit", limit);
  return error;
}
