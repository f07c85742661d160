import type { OutboxEntry, OutboxOutcome } from "flyball";
import "flyball/outbox"; // In the bundle, since the page may be offline by its first write.
import { newGovernor } from "../api.js";

/** Each hears the outcome of every write that this tab sends, whichever visit made it. */
export const outcomeListeners = new Set<(outcome: OutboxOutcome) => void>();

export const governor = newGovernor({
  outbox: {
    owner: () => "", // There is no sign-in: a booking names its account in its body.
    onOutcome(outcome) {
      for (const listener of outcomeListeners) listener(outcome);
    },
  },
});

export const outbox = governor.outbox();

/**
 * Passes `listener` the outbox's entries, now and after each change in any tab, and resolves after the first time.
 * Where storage is blocked there are none, and a write that needs it says so.
 */
export async function watchOutbox(listener: (entries: OutboxEntry[]) => void): Promise<void> {
  const { list, subscribe } = await outbox;
  const tell = async () => listener(await list().catch(() => []));
  subscribe(tell);
  await tell();
}

/** A name that no other tab or visit will have. `crypto.randomUUID` is missing over plain HTTP. */
export const uniqueName = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
