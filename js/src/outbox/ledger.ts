import type { FetchCall } from "../call/fetch-call.js";
import type { RetryOptions } from "../call/types.js";
import type { Caller } from "./caller.js";
import { type Stored, TWIN_LINE, URL_LINE } from "./format.js";

/** An entry, with what only this page knows about it. */
export interface Job {
  record: Stored;
  /** Its place among this governor's calls. */
  turn: number;
  /** Who waits for its outcome: its own caller, and those of the writes that it replaced. */
  callers: Caller[];
  /** Set if it was made here. */
  local?: { attempts: number; retry?: boolean | RetryOptions };
  /** A caller in another tab may be waiting for it. */
  awaitedElsewhere: boolean;
  /** Its call in the governor: at first the caller's own, and then one for each further round. */
  call?: FetchCall;
  response?: Promise<Response>;
  /** It is being sent or changed. */
  busy?: boolean;
  /** Rounds that have ended with it still waiting. */
  rounds: number;
  /** The stretch, as `Peers` numbers them, in which the database last showed it ours and first on its lines. */
  checkedIn?: number;
  timer?: ReturnType<typeof setTimeout>;
  /** It is not sent again until the app asks. */
  parked?: boolean;
  replacedBy?: Job;
}

/** Where `seq` is, or would go, in a queue. */
function indexOf(queue: Job[], seq: number): number {
  let low = 0;
  for (let high = queue.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((queue[middle] as Job).record.seq < seq) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** This page's copy of the entries, in order. It says what to try; the database has the last word. */
export class Ledger {
  readonly jobs = new Map<string, Job>();
  readonly failed = new Set<Job>();
  bytes = 0;
  /** The waiting jobs, by line and then account, oldest first. */
  readonly #lines = new Map<string, Map<string, Job[]>>();
  readonly #leases = new Map<string, number>();

  get waiting(): number {
    return this.jobs.size - this.failed.size;
  }

  has(job: Job): boolean {
    return this.jobs.get(job.record.id) === job;
  }

  holds(holder: string): boolean {
    return this.#leases.has(holder);
  }

  add(job: Job): void {
    const { id, state, bytes, lines, account, seq } = job.record;
    this.jobs.set(id, job);
    this.bytes += bytes;
    this.#countLease(job.record, 1);
    if (state === "failed") this.failed.add(job);
    else
      for (const line of lines) {
        const accounts = this.#lines.get(line) ?? new Map<string, Job[]>();
        const queue = accounts.get(account) ?? [];
        queue.splice(indexOf(queue, seq), 0, job);
        this.#lines.set(line, accounts.set(account, queue));
      }
  }

  remove(job: Job): void {
    const { id, bytes, lines, account, seq } = job.record;
    this.jobs.delete(id);
    this.bytes -= bytes;
    this.#countLease(job.record, -1);
    if (this.failed.delete(job)) return;
    for (const line of lines) {
      const accounts = this.#lines.get(line) as Map<string, Job[]>;
      const queue = accounts.get(account) as Job[];
      queue.splice(queue.indexOf(job, indexOf(queue, seq)), 1);
      if (!queue.length) accounts.delete(account);
      if (!accounts.size) this.#lines.delete(line);
    }
  }

  #countLease({ holder }: Stored, change: number) {
    const count = (this.#leases.get(holder) ?? 0) + change;
    if (count) this.#leases.set(holder, count);
    else this.#leases.delete(holder);
  }

  /** Whether anyone's entry waits on a line. */
  uses(line: string): boolean {
    return this.#lines.has(line);
  }

  queue(line: string, account: string): Job[] {
    return this.#lines.get(line)?.get(account) ?? [];
  }

  isFirst(job: Job): boolean {
    const { lines, account } = job.record;
    return lines.every((line) => this.queue(line, account)[0] === job);
  }

  /** The jobs whose prospects change with this one's: the first on each of its lines, and the twin before it. */
  neighbours({ lines, account, seq }: Stored): Job[] {
    return lines.flatMap((line) => {
      const queue = this.queue(line, account);
      return [queue[0] ?? [], (line[0] === TWIN_LINE && queue[indexOf(queue, seq) - 1]) || []].flat();
    });
  }

  /** The newer write that replaces this one, by the rule that the governor has for plain writes. */
  heirOf({ record }: Job): Job | undefined {
    const next = (kind: string) => {
      const line = record.lines.find((line) => line[0] === kind);
      const queue = line ? this.queue(line, record.account) : [];
      return queue[indexOf(queue, record.seq + 1)];
    };
    const heir = record.collapse ? next(TWIN_LINE) : undefined;
    if (!heir?.record.collapse || heir.record.method !== record.method || heir.record.serial !== record.serial) return;
    return (next(URL_LINE) ?? heir) === heir ? heir : undefined;
  }
}
