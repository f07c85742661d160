import type { OutboxError } from "./types.js";

export function outboxError(code: OutboxError["code"], message: string, cause?: unknown): OutboxError {
  return Object.assign(new Error(`flyball: ${message}`, { cause }), { name: "OutboxError" as const, code });
}

export function storageError(cause: unknown): OutboxError {
  const name = (cause as Error | null)?.name;
  if (name === "QuotaExceededError")
    return outboxError("outbox-full", "the outbox is full: the browser's storage quota is spent", cause);
  const why = name === "VersionError" ? "a newer version of the app has upgraded it, so reload the page" : cause;
  return outboxError("storage-unavailable", `the outbox's storage is unavailable: ${why}`, cause);
}

export const ownerError = (): TypeError =>
  new TypeError(
    'flyball: durable writes need to know whose they are, or one could be sent as the next user. Pass createGovernor({ outbox: { owner: () => userId } }), or owner: () => "" if the app has no accounts',
  );

export const expiredError = (): OutboxError =>
  outboxError("expired", "the write was not accepted in 7 days, and is listed as failed");

export const ignore = (): void => {};

/** A listener's error is reported as uncaught, and does not stop the outbox. */
export const tell = (listener: () => void): void => queueMicrotask(listener);
