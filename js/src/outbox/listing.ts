import { outboxError, ownerError } from "./errors.js";
import { accountOf, entryOf, overwrites, queuesOf, type Stored } from "./format.js";
import { MAX_AGE_MS } from "./intake.js";
import type { Item } from "./item.js";
import { rejectCallers } from "./outcomes.js";
import type { Parts } from "./parts.js";
import { isSent } from "./port.js";
import type { Scheduler } from "./scheduler.js";
import type { Outbox } from "./types.js";

/** What the app can see of the entries, and do to them. */
export function listingOf(parts: Parts, scheduler: Scheduler): Outbox {
  const { options, entries, peers } = parts;

  /**
   * The current owner's items as they are stored now, oldest first, with those that have no owner: all of them, or the
   * one with this `id`.
   */
  async function shown(id?: string): Promise<{ account: string; items: Item[] }> {
    const { name = "", owner } = options;
    const [account] = await Promise.all([owner ? parts.account() : "", entries.reload()]);
    const accounts = account || !owner ? [account, accountOf(name, "")] : [];
    const items = [...entries.items.values()]
      .filter(({ record }) => accounts.includes(record.account) && (id === undefined || record.id === id))
      .sort((a, b) => a.record.seq - b.record.seq);
    return { account, items };
  }

  return {
    async list() {
      const { account, items } = await shown();
      return items.map(({ record }) => entryOf(record.account === account ? record : { ...record, reason: "unowned" }));
    },

    async retry(id) {
      if (!options.owner) throw ownerError();
      const { account, items: all } = await shown(id);
      const own = all.filter(({ record }) => record.account === account);
      const newest = new Map<string, number>();
      for (const { record } of own)
        if (record.state === "waiting")
          for (const line of record.lines.filter(overwrites)) newest.set(line, record.seq);
      const outdated = ({ record: { state, reason, lines, seq } }: Item) =>
        state === "failed" && (reason === "overtaken" || lines.some((line) => (newest.get(line) ?? 0) > seq));
      const items = id === undefined ? own.filter((item) => !outdated(item)) : all;
      const revive = (listed: Stored, now: Stored): Stored | undefined => {
        if (now.account !== listed.account) return; // Another user has just taken it.
        if (id === undefined && (now.state !== listed.state || now.reason === "overtaken")) return;
        if (now.state === "waiting" && now.account === account)
          return now.notBefore ? { ...now, notBefore: 0 } : undefined;
        const owned = { ...now, account, expiresAt: Date.now() + MAX_AGE_MS };
        return { ...owned, state: "waiting", reason: undefined, queues: queuesOf(owned), notBefore: 0 };
      };
      await Promise.all(items.map(({ record }) => entries.update(record, (now) => revive(record, now))));
      for (const item of items) scheduler.hurry(item);
      peers.post({ hurry: items.map(({ record }) => record.id) });
    },

    async clear(id) {
      const { account, items } = await shown(id);
      const chosen = (record: Stored) => id !== undefined || (record.state === "failed" && record.account === account);
      const remove = async (item: Item) => {
        const { record } = await entries.update(item.record, (now) => (chosen(now) ? null : undefined));
        // An attempt in flight cannot be taken back, and its callers hear its outcome.
        if (!record && !isSent(item))
          rejectCallers(item, outboxError("removed", "the write was cleared from the outbox"));
      };
      await Promise.all(items.filter(({ record }) => chosen(record)).map(remove));
    },

    subscribe(listener) {
      if (typeof listener !== "function")
        throw new TypeError(`flyball: the listener must be a function, but got ${listener}`);
      entries.subscribers.add(listener);
      return () => void entries.subscribers.delete(listener);
    },
  };
}
