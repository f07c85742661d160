import type { CallHost } from "../call/call.js";

/** `value` is set once it is known. */
export type Owned = Promise<unknown> & { value?: unknown };

let asking = false;

/** Asks the app who its user is. An `owner` that throws counts as nobody, and a write that it makes has none. */
export function ownerOf(host: CallHost): Owned | undefined {
  const owner = (host.options as { outbox?: { owner?(): unknown } }).outbox?.owner;
  if (!owner || asking) return undefined;
  asking = true;
  const owned: Owned = (async () => owner())()
    .catch(() => null)
    .then((value) => {
      owned.value = value ?? null;
      return owned.value;
    });
  asking = false;
  return owned;
}
