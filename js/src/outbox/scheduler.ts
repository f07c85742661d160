import type { FetchCall } from "../call/fetch-call.js";
import type { Change } from "./database.js";
import { type Job, meet } from "./job.js";
import { type Outcomes, rejectCallers } from "./outcomes.js";
import type { Parts } from "./parts.js";
import { isHeld, isSent, PLAIN_WAIT_MS } from "./port.js";

/**
 * Keeps the engine's calls true to the entries: one for each of the current owner's, held while another tab has its
 * lease. It looks at a job only when something has changed for it, and sets no timer when idle.
 */
export class Scheduler {
  /** Waiting entries that are another account's. */
  readonly dormant = new Set<Job>();
  /** Calls that are not durable, and wait to learn which entries are ahead of them. */
  readonly held = new Set<FetchCall>();
  /** The entries have been read, or cannot be. */
  loaded = false;
  readonly #parts: Parts;
  readonly #outcomes: Outcomes;
  readonly #changed = new Set<Job>();
  /** The account under which each of those calls was let go. */
  readonly #behind = new WeakMap<FetchCall, string>();
  /** The account when it was last asked for. */
  #account = "";
  #stepping = false;
  #stepAgain = false;

  constructor(parts: Parts, outcomes: Outcomes) {
    this.#parts = parts;
    this.#outcomes = outcomes;
  }

  consider(...jobs: Job[]): void {
    for (const job of jobs) this.#changed.add(job);
    this.#stepAgain = true;
    if (!this.#stepping) void this.#step();
  }

  /** Ends a job's backoff. */
  hurry(job: Job): void {
    job.nextAt = 0;
    job.toldAt = undefined;
    this.consider(job);
  }

  async #step() {
    const { entries, peers, port } = this.#parts;
    this.#stepping = true;
    while (this.#stepAgain) {
      await undefined; // Changes made together are weighed together.
      this.#stepAgain = false;
      // Only the calls that were made before the owner is asked for are let go on its answer.
      const held = this.loaded ? [...this.held] : [];
      const due = new Set(this.#changed);
      const asked = entries.waiting + entries.arriving.size > 0;
      const account = asked ? await this.#parts.account().catch(() => "") : this.#account;
      const switched = account !== this.#account;
      const jobs = new Set([...this.#changed, ...(switched ? entries.jobs.values() : [])]);
      this.#account = account;
      port.host.step(() => {
        // Their owner's entries are leaving the engine, and they must not go first if the owner comes back.
        if (switched) port.disown((call) => (this.#behind.get(call) ?? account) !== account);
        for (const call of asked ? held : []) this.#behind.set(call, account);
        for (const job of jobs) if (job.call && !isHeld(job.call) && !this.#isFree(job)) port.steer(job.call, true);
        const unplaced = this.#place([...jobs]);
        for (const job of jobs) if (!unplaced.has(job) && (due.has(job) || !this.#changed.has(job))) this.#tend(job);
        for (const call of held) if (this.held.delete(call)) port.steer(call, false);
      });
      if (!entries.waiting) peers.rest();
      if (!entries.arriving.size && !entries.database.updating && !entries.uses(peers.self)) peers.leave();
    }
    this.#stepping = false;
    if (port.host.closed) this.#finish();
  }

  #isOurs(job: Job) {
    const { entries, options, port } = this.#parts;
    const { account, signed } = job.record;
    const sendable = account === this.#account && (!signed || options.headers) && !port.host.closed;
    return entries.isWaiting(job) && sendable && !job.replacedBy && !job.cancelled;
  }

  #isFree(job: Job) {
    return this.#isOurs(job) && this.#parts.peers.yields(job.record.holder);
  }

  /** Returns the jobs that must wait for their call, because a later entry on their lines is in flight. */
  #place(jobs: Job[]): Set<Job> {
    const { entries, port } = this.#parts;
    const wanted = jobs.filter((job) => !job.call && !job.busy && this.#isOurs(job));
    const sent = wanted.length ? [...entries.jobs.values()].filter(isSent) : [];
    const unplaced = new Set(
      wanted.filter((job) => sent.some((other) => other.record.seq > job.record.seq && meet(job, other))),
    );
    if (wanted.length) port.place(wanted.filter((job) => !unplaced.has(job)));
    for (const job of unplaced) this.#changed.add(job);
    return unplaced;
  }

  #tend(job: Job) {
    const { entries, peers, port } = this.#parts;
    const { record, call } = job;
    this.#changed.delete(job);
    this.dormant.delete(job);
    clearTimeout(job.timer);
    if (job.busy || isSent(job) || entries.arriving.has(record.id)) return;
    if (!this.#isOurs(job)) return this.#setAside(job);
    if (!this.#isFree(job)) return peers.watch(record.holder);
    const at = Math.min(Math.max(record.notBefore, job.nextAt), record.expiresAt);
    const waitMs = Math.max(at - Date.now(), 0);
    if (record.expiresAt <= Date.now()) this.#outcomes.work(job, () => this.#outcomes.expire(job));
    else if (call && (isHeld(call) || at !== job.toldAt)) {
      job.toldAt = at;
      if (!port.steer(call, false, waitMs)) this.#lookAgain(job, waitMs);
    }
  }

  #lookAgain(job: Job, ms = PLAIN_WAIT_MS) {
    job.timer = setTimeout(() => this.consider(job), Math.min(ms, PLAIN_WAIT_MS));
  }

  /** A job is not this page's to send. */
  #setAside(job: Job) {
    const { entries, peers, port } = this.#parts;
    port.withdraw(job);
    if (port.host.closed) return rejectCallers(job, port.error("closed"));
    if (!entries.isWaiting(job)) return this.#outcomes.orphan(job);
    const { record } = job;
    const { self } = peers;
    const change = (to: Change) => this.#outcomes.work(job, () => entries.update(record, to));
    if (job.cancelled) return change(null);
    if (job.replacedBy && !peers.yields(record.holder)) return peers.watch(record.holder);
    this.dormant.add(job);
    if (self && record.holder === self) change((now) => (now.holder === self ? { ...now, holder: "" } : undefined));
    // Nothing announces that its owner is back, and here somebody is waiting.
    else if (job.callers.some(({ settled }) => !settled)) this.#lookAgain(job);
  }

  /** The governor has closed. Calls on their way into storage get there, and attempts in flight are seen out. */
  #finish() {
    const { entries, peers } = this.#parts;
    if (entries.arriving.size || [...entries.jobs.values()].some((job) => job.busy || job.call)) return;
    peers.close();
    entries.database.close();
  }
}
