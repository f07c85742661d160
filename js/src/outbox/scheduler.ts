import type { Entries } from "./entries.js";
import { expiredError, outboxError } from "./errors.js";
import type { Stored } from "./format.js";
import type { Job } from "./ledger.js";
import type { Peers } from "./peers.js";
import type { PlainCalls } from "./plain.js";
import { type Ending, interrupt, Rounds, type Surroundings } from "./round.js";

/** The most entries read back from storage at once: enough to fill the governor's slots, with few bodies in memory. */
const WINDOW = 64;
/** The wait between rounds doubles from the first to the longest, and jitter adds up to half. */
const FIRST_BACKOFF_MS = 1000;
const LONGEST_BACKOFF_MS = 30_000;
/** Spreads the browsers whose network returns at the same moment. */
const ONLINE_JITTER_MS = 500;
/** How often an entry looks whether the plain call ahead of it has ended. */
const LOOK_MS = 100;
/** How long a caller whose entry another tab has settled waits to be told how. */
const ANSWER_MS = 2000;

/** Decides which entries go next. It weighs a job only when something has changed for it, and sets no timer when idle. */
export class Scheduler {
  readonly rounds: Rounds;
  /** The account when it was last asked for. */
  account = "";
  /** Waiting entries that are another account's. */
  readonly dormant = new Set<Job>();
  /** Jobs whose entry is settled but whose callers have not heard how. */
  readonly unanswered = new Map<string, Job>();
  readonly #around: Surroundings;
  readonly #entries: Entries;
  readonly #peers: Peers;
  readonly #plain: PlainCalls;
  #changed = new Set<Job>();
  /** Ready, but for room in the window. */
  readonly #backlog = new Set<Job>();
  #inWindow = 0;
  readonly #working = new Set<Promise<void>>();
  #stepping = false;
  #stepAgain = false;

  constructor(surroundings: Surroundings, plain: PlainCalls) {
    this.#around = surroundings;
    this.#entries = surroundings.entries;
    this.#peers = surroundings.peers;
    this.#plain = plain;
    this.rounds = new Rounds(surroundings);
  }

  /** A job's entry has appeared, changed or gone. */
  touched(job: Job, before?: Stored): void {
    const { ledger } = this.#entries;
    const { record } = job;
    if (!ledger.has(job) || record.state !== before?.state) {
      this.#rouse(job);
      for (const neighbour of ledger.neighbours(record)) this.#changed.add(neighbour);
    } else if (!job.busy && before.holder && !record.holder && record.status) {
      // Another tab was turned away and has given it up.
      if (record.reason) job.parked = true;
      else this.#backOff(job);
    }
    this.consider(job);
  }

  consider(job: Job): void {
    this.#changed.add(job);
    void this.step();
  }

  considerAll(): void {
    for (const job of this.#entries.ledger.jobs.values()) this.#changed.add(job);
    void this.step();
  }

  /** Ends a job's backoff, the governor's included. */
  hurry(job: Job): void {
    this.#rouse(job);
    job.rounds = 0;
    this.rounds.breakers.clear();
    if (job.call?.attempts) interrupt(job);
    this.consider(job);
  }

  /** The network is back, which cuts backoffs short. */
  online(): void {
    this.rounds.breakers.clear();
    const ms = Math.random() * ONLINE_JITTER_MS;
    for (const job of this.#entries.ledger.jobs.values()) {
      if (job.timer && job.rounds) this.sleep(job, ms);
      job.rounds = 0;
    }
  }

  #rouse(job: Job) {
    clearTimeout(job.timer);
    job.timer = job.parked = undefined;
  }

  sleep(job: Job, ms: number): void {
    clearTimeout(job.timer);
    if (this.#around.closed()) return;
    job.timer = setTimeout(() => {
      job.timer = undefined;
      this.consider(job);
    }, ms);
  }

  #backOff(job: Job) {
    this.sleep(job, Math.min(FIRST_BACKOFF_MS * 2 ** job.rounds++, LONGEST_BACKOFF_MS) * (1 + Math.random() / 2));
  }

  async step(): Promise<void> {
    this.#stepAgain = true;
    if (this.#stepping) return;
    this.#stepping = true;
    const { ledger } = this.#entries;
    while (this.#stepAgain) {
      await undefined; // Changes made together are weighed together.
      this.#stepAgain = false;
      const changed = this.#changed;
      this.#changed = new Set();
      const account = ledger.waiting ? await this.#around.account().catch(() => "") : this.account;
      if (this.#around.closed()) break;
      if (account !== this.account) for (const job of ledger.jobs.values()) changed.add(job);
      this.account = account;
      if (this.#entries.loaded || this.#entries.unavailable) this.#plain.release(account);
      for (const job of changed) this.#weigh(job);
      for (const job of this.#backlog) {
        if (this.#inWindow >= WINDOW) break;
        this.#backlog.delete(job);
        this.#weigh(job, true);
      }
      if (!ledger.waiting) {
        this.#peers.rest();
        this.rounds.breakers.clear();
      }
      if (!this.#working.size && !this.#plain.arriving.size && this.#peers.self && !ledger.holds(this.#peers.self))
        this.#peers.leave();
    }
    this.#stepping = false;
  }

  #weigh(job: Job, itsTurn = false) {
    const { ledger } = this.#entries;
    const { record } = job;
    const over = !ledger.has(job) || record.state === "failed";
    const foreign = record.account !== this.account || (record.signed && !this.#around.options.headers);
    const expired = record.expiresAt <= Date.now();
    const ours = this.#peers.yields(record.holder);
    const heir = over || !ours || job.replacedBy ? undefined : ledger.heirOf(job);
    this.dormant.delete(job);
    if (over || foreign || expired || heir || (job.busy && !ours)) interrupt(job);
    if (job.busy) return;
    if (job.call?.failure) job.call = job.response = undefined;

    if (over) return this.#orphan(job);
    if (foreign) {
      this.dormant.add(job);
      if (job.timer) return;
      if (record.holder && record.holder === this.#peers.self) this.#work(job, () => this.#release(job));
      // Nothing announces that its owner is back, and here somebody is waiting.
      else if (job.callers.some(({ settled }) => !settled)) this.#backOff(job);
      return;
    }
    if (!ours) return this.#peers.watch(record.holder);
    if (heir) return this.#work(job, () => this.#collapse(job, heir));
    if (job.timer) return;
    if (expired) return this.#work(job, () => this.rounds.expire(job));
    if (job.parked || !ledger.isFirst(job)) return;
    const waitMs = Math.min(record.notBefore, record.expiresAt) - Date.now();
    if (waitMs > 0) return this.sleep(job, Math.min(waitMs, LONGEST_BACKOFF_MS));
    if (job.call) return this.#work(job, () => this.rounds.run(job));
    if (!itsTurn) return void this.#backlog.add(job);
    if (this.rounds.isShutOut(job)) return this.#backOff(job);
    if (this.#plain.precede(job)) return this.sleep(job, LOOK_MS);
    this.#inWindow++;
    this.#work(job, () => this.rounds.run(job).finally(() => this.#inWindow--));
  }

  #work(job: Job, work: () => Promise<Ending>) {
    job.busy = true;
    const working = work()
      .catch((): Ending => "later")
      .then((ending) => {
        job.busy = false;
        this.#working.delete(working);
        if (job.call && ending === "later") interrupt(job);
        if (this.#entries.ledger.has(job) && job.record.state === "waiting") {
          if (ending === "later") this.#backOff(job);
          job.parked ||= ending === "parked";
        }
        this.consider(job);
      });
    this.#working.add(working);
  }

  /** Resolves when the work under way has ended. */
  finish(): Promise<unknown> {
    for (const job of [...this.#entries.ledger.jobs.values(), ...this.unanswered.values()]) clearTimeout(job.timer);
    return Promise.all(this.#working);
  }

  async #release(job: Job): Promise<Ending> {
    const { self } = this.#peers;
    await this.#entries.update(job.record, (now) => (now.holder === self ? { ...now, holder: "" } : undefined));
    return "again";
  }

  /** Removes an entry that a newer stored one replaces. Until it is gone, the newer one waits behind it. */
  async #collapse(job: Job, heir: Job): Promise<Ending> {
    this.bequeath(job, heir);
    const { id, seq } = heir.record;
    if (job.awaitedElsewhere) this.#peers.post({ replaced: [job.record.id, { id, seq }] });
    await this.#entries.update(job.record, (now) => (this.#peers.yields(now.holder) ? null : undefined));
    return "again";
  }

  /** Has a job's callers settle with a newer one. */
  bequeath(job: Job, to: Job): void {
    let heir = to;
    while (heir.replacedBy) heir = heir.replacedBy;
    job.replacedBy = heir;
    heir.awaitedElsewhere ||= job.awaitedElsewhere;
    // The longer list is kept, so that a run of saves costs no more than its length.
    const [shorter, longer] =
      job.callers.length < heir.callers.length ? [job.callers, heir.callers] : [heir.callers, job.callers];
    for (const caller of shorter) longer.push(caller);
    heir.callers = longer;
    job.callers = [];
    this.consider(heir);
  }

  #orphan(job: Job) {
    const { id, reason } = job.record;
    if (job.timer) return;
    if (!this.unanswered.delete(id) && job.callers.length) {
      this.unanswered.set(id, job);
      return this.sleep(job, ANSWER_MS);
    }
    if (!job.callers.length) return;
    const error =
      reason === "expired"
        ? expiredError()
        : outboxError("removed", "the write was cleared from the outbox, or settled by a tab that did not say how");
    for (const caller of job.callers.splice(0)) caller.reject(error);
  }
}
