import { type Change, Database, type Found, type Ref } from "./database.js";
import { ignore, tell } from "./errors.js";
import type { Stored } from "./format.js";
import { type Job, Ledger } from "./ledger.js";
import type { Peers } from "./peers.js";

/** What a job starts with when its entry is first seen. */
export type Beginning = Partial<Job> & Pick<Job, "turn">;

/** Keeps the database, this page's ledger and the other tabs in step. Every change to an entry goes through it. */
export class Entries {
  readonly database = new Database();
  readonly ledger = new Ledger();
  readonly subscribers = new Set<() => void>();
  /** Counts this governor's calls and the entries that it hears of. Those there at the start have turn 0. */
  turn = 0;
  loaded = false;
  /** Loading has failed at least once. */
  unavailable = false;
  readonly #peers: Peers;
  readonly #touched: (job: Job, before?: Stored) => void;
  #loading?: Promise<void>;
  #news?: Ref[];
  #visible = false;

  constructor(peers: Peers, touched: (job: Job, before?: Stored) => void) {
    this.#peers = peers;
    this.#touched = touched;
  }

  /** Resolves once the ledger has been read. A failure is tried again by the next to ask. */
  load(): Promise<void> {
    this.#loading ??= this.reload().catch((error) => {
      this.#loading = undefined;
      this.unavailable = true;
      throw error;
    });
    return this.#loading;
  }

  /** Reads everything, which also finds what a tab changed and did not live to announce. */
  async reload(): Promise<void> {
    const missing = new Map(this.ledger.jobs);
    for (const record of await this.database.all()) {
      missing.delete(record.id);
      this.#learn(record, record);
    }
    for (const { record } of missing.values()) this.#learn(record, undefined);
    this.loaded = true;
  }

  /** Takes in an entry that this page has just stored. */
  added(record: Stored, beginning: Beginning): Job {
    const job = this.#begin(record, beginning);
    this.#announce(record);
    return job;
  }

  /** Changes an entry, or with no `change` reads it again. */
  async update(ref: Ref, change?: Change, read?: "order" | "request"): Promise<Found> {
    const found = await this.database.update(ref, change, read);
    this.#learn(ref, found.record);
    if (found.changed) this.#announce(ref);
    return found;
  }

  refresh(ref: Ref): void {
    this.update(ref).catch(ignore);
  }

  #begin(record: Stored, beginning: Beginning) {
    const job = { record, callers: [], awaitedElsewhere: !beginning.local, rounds: 0, ...beginning };
    const known = this.ledger.jobs.get(record.id);
    if (known) this.ledger.remove(known);
    this.ledger.add(job);
    this.#touched(job);
    this.#announce();
    return job;
  }

  #learn({ id }: Ref, record: Stored | undefined) {
    const job = this.ledger.jobs.get(id);
    if (!job) {
      if (record) this.#begin(record, { turn: this.loaded ? ++this.turn : 0 });
      return;
    }
    const before = job.record;
    if (record && JSON.stringify(record) === JSON.stringify(before)) return;
    this.ledger.remove(job);
    if (record) {
      job.record = record;
      this.ledger.add(job);
    }
    this.#touched(job, before);
    if (
      record?.state !== before.state ||
      record.status !== before.status ||
      record.reason !== before.reason ||
      record.account !== before.account
    )
      this.#announce();
  }

  /** Tells the other tabs of a change that was made here, or with no `ref` tells the subscribers. */
  #announce(ref?: Ref) {
    if (!this.#news) {
      const changed: Ref[] = [];
      this.#news = changed;
      queueMicrotask(() => {
        this.#news = undefined;
        if (changed.length) this.#peers.post({ changed });
        if (this.#visible) for (const subscriber of this.subscribers) tell(subscriber);
        this.#visible = false;
      });
    }
    if (ref) this.#news.push({ id: ref.id, seq: ref.seq });
    else this.#visible = true;
  }
}
