import type { TracedCall, TraceEvent, WaitReason } from "../call/types.js";

export type Phase = "debouncing" | "queued" | "in flight" | "refused" | "retrying";
export type Outcome = "done" | "cancelled" | "refused" | "failed";

/** One call's story. Times are from `performance.now()`. */
export interface CallRecord {
  /** Rises in the order of calls. */
  readonly order: number;
  readonly method: string;
  readonly url: string;
  readonly began: number;
  /** Each lasts until the next begins, or until `ended`. */
  readonly phases: { phase: Phase; from: number }[];
  attempts: number;
  reason?: WaitReason;
  /** Of the last attempt that ended. */
  status?: number;
  ended?: number;
  outcome?: Outcome;
  /** The code or name of the error that the call rejected with. */
  error?: string;
}

/** Polling this many for their reasons takes well under a millisecond. */
const MAX_CALLS = 1000;
/** Enough for twenty retries. */
const MAX_PHASES = 64;

const isRefusal = (status: number | undefined) => status === 429 || status === 503;

/** The recent calls of one governor, in bounded memory. */
export class CallHistory {
  /** When a call was last seen to be under way. */
  now = 0;
  #count = 0;
  /** Least recently active first. */
  readonly #open = new Map<TracedCall, CallRecord>();
  readonly #ended: CallRecord[] = [];

  record(event: TraceEvent, call: TracedCall, detail: unknown): void {
    this.now = performance.now();
    const { method, url, attempts } = call;
    const record = this.#open.get(call) ?? { order: this.#count++, method, url, began: this.now, phases: [], attempts };
    record.attempts = attempts;
    record.reason = undefined;
    this.#open.delete(call);

    if (event === "resolved" || event === "rejected") {
      record.ended = this.now;
      record.outcome = event === "resolved" ? answered(record) : rejected(record, detail);
      if (this.#ended.push(record) > MAX_CALLS) this.#ended.shift();
      return;
    }
    // Past the bound, new calls are picked up when they are sent: the oldest waits are the ones to explain.
    if (this.#open.size >= MAX_CALLS && event === "called") return;
    if (this.#open.size >= MAX_CALLS) this.#open.delete(this.#open.keys().next().value as TracedCall);
    this.#open.set(call, record);

    if (event === "sent") this.#enter(record, "in flight");
    if (event === "answered") {
      record.status = Number(detail);
      const attempt = record.phases.at(-1);
      if (attempt && isRefusal(record.status)) attempt.phase = "refused";
    }
    // The governor may be in the middle of deciding.
    if (event !== "sent") queueMicrotask(() => record.outcome ?? this.#ask(call, record));
  }

  /** Asks each unsettled call why it is waiting, and returns them. */
  poll(): CallRecord[] {
    if (this.#open.size > 0) this.now = performance.now();
    for (const [call, record] of this.#open) this.#ask(call, record);
    return [...this.#open.values()];
  }

  /** Picks calls to show, in call order: those in flight, the longest waits, and the last to end. */
  select(rows: number): CallRecord[] {
    const open = [...this.#open.values()].sort((a, b) => Number(!!a.reason) - Number(!!b.reason) || a.order - b.order);
    const shown = open.slice(0, Math.max(rows - this.#ended.length, Math.ceil(rows * 0.6)));
    const spare = rows - shown.length;
    return shown.concat(spare > 0 ? this.#ended.slice(-spare) : []).sort((a, b) => a.order - b.order);
  }

  #ask(call: TracedCall, record: CallRecord) {
    record.reason = call.reason();
    if (record.reason === "debounce") this.#enter(record, "debouncing");
    else if (record.reason) this.#enter(record, record.attempts > 0 ? "retrying" : "queued");
    else if (record.phases.length === 0 && record.attempts > 0) this.#enter(record, "in flight");
  }

  #enter({ phases }: CallRecord, phase: Phase) {
    if (phases.at(-1)?.phase !== phase && phases.push({ phase, from: this.now }) > MAX_PHASES) phases.shift();
  }
}

function answered({ status = 200 }: CallRecord): Outcome {
  if (isRefusal(status)) return "refused";
  return status >= 400 ? "failed" : "done";
}

function rejected(record: CallRecord, error: unknown): Outcome {
  const { name, code } = Object(error) as { name?: unknown; code?: unknown };
  record.error = [code, name].find((word) => typeof word === "string") ?? "error";
  if (name === "AbortError") return "cancelled";
  return code === "paused" || code === "circuit-open" || code === "queue-full" ? "refused" : "failed";
}
