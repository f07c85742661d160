import { outboxError, ownerError } from "./errors.js";
import { accountOf, entryOf, overwrites, queuesOf, type Stored } from "./format.js";
import { MAX_AGE_MS } from "./intake.js";
import type { Job } from "./job.js";
import { rejectCallers } from "./outcomes.js";
import type { Parts } from "./parts.js";
import { isSent } from "./port.js";
import type { Scheduler } from "./scheduler.js";
import type { Outbox } from "./types.js";

/** What the app can see of the entries, and do to them. */
export function listingOf(parts: Parts, scheduler: Scheduler): Outbox {
  const { options, entries, peers } = parts;

  /**
   * The current owner's jobs as they are stored now, oldest first, with those that have no owner: all of them, or the
   * one with this `id`.
   */
  async function shown(id?: string): Promise<{ account: string; jobs: Job[] }> {
    const { name = "", owner } = options;
    const [account] = await Promise.all([owner ? parts.account() : "", entries.reload()]);
    const accounts = account || !owner ? [account, accountOf(name, "")] : [];
    const jobs = [...entries.jobs.values()]
      .filter(({ record }) => accounts.includes(record.account) && (id === undefined || record.id === id))
      .sort((a, b) => a.record.seq - b.record.seq);
    return { account, jobs };
  }

  return {
    async list() {
      const { account, jobs } = await shown();
      return jobs.map(({ record }) => entryOf(record.account === account ? record : { ...record, reason: "unowned" }));
    },

    async retry(id) {
      if (!options.owner) throw ownerError();
      const { account, jobs: all } = await shown(id);
      const own = all.filter(({ record }) => record.account === account);
      const newest = new Map<string, number>();
      for (const { record } of own)
        if (record.state === "waiting")
          for (const line of record.lines.filter(overwrites)) newest.set(line, record.seq);
      const outdated = ({ record: { state, reason, lines, seq } }: Job) =>
        state === "failed" && (reason === "overtaken" || lines.some((line) => (newest.get(line) ?? 0) > seq));
      const jobs = id === undefined ? own.filter((job) => !outdated(job)) : all;
      const revive = (listed: Stored, now: Stored): Stored | undefined => {
        if (now.account !== listed.account) return; // Another user has just taken it.
        if (id === undefined && (now.state !== listed.state || now.reason === "overtaken")) return;
        if (now.state === "waiting" && now.account === account)
          return now.notBefore ? { ...now, notBefore: 0 } : undefined;
        const owned = { ...now, account, expiresAt: Date.now() + MAX_AGE_MS };
        return { ...owned, state: "waiting", reason: undefined, queues: queuesOf(owned), notBefore: 0 };
      };
      await Promise.all(jobs.map(({ record }) => entries.update(record, (now) => revive(record, now))));
      for (const job of jobs) scheduler.hurry(job);
      peers.post({ hurry: jobs.map(({ record }) => record.id) });
    },

    async clear(id) {
      const { account, jobs } = await shown(id);
      const chosen = (record: Stored) => id !== undefined || (record.state === "failed" && record.account === account);
      const remove = async (job: Job) => {
        const { record } = await entries.update(job.record, (now) => (chosen(now) ? null : undefined));
        // An attempt in flight cannot be taken back, and its callers hear its outcome.
        if (!record && !isSent(job))
          rejectCallers(job, outboxError("removed", "the write was cleared from the outbox"));
      };
      await Promise.all(jobs.filter(({ record }) => chosen(record)).map(remove));
    },

    subscribe(listener) {
      if (typeof listener !== "function")
        throw new TypeError(`flyball: the listener must be a function, but got ${listener}`);
      entries.subscribers.add(listener);
      return () => void entries.subscribers.delete(listener);
    },
  };
}
