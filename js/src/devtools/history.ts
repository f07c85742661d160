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
  /** Its caller has the response, and may be reading the body. */
  delivered?: boolean;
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
  #newest?: [TracedCall, CallRecord];

  /** Where the source does not trace `ended`, a call is over once it has resolved. */
  constructor(private readonly tracesEnd = false) {}

  record(event: TraceEvent, call: TracedCall, detail: unknown): void {
    const known = this.#open.get(call) ?? (this.#newest?.[0] === call ? this.#newest[1] : undefined);
    if (event === "ended" && (!known || known.outcome)) return;
    this.now = performance.now();
    const { method, url, attempts } = call;
    const record = known ?? { order: this.#count++, method, url, began: this.now, phases: [], attempts };
    record.attempts = attempts;
    record.reason = undefined;
    record.delivered ||= event === "resolved";
    this.#open.delete(call);
    if (event === "called") this.#newest = [call, record];

    if (event === "rejected" || event === (this.tracesEnd ? "ended" : "resolved")) {
      record.ended = this.now;
      record.outcome = event === "rejected" ? rejected(record, detail) : answered(record);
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
    if (this.#newest && !this.#newest[1].outcome) this.#ask(...this.#newest);
    return [...this.#open.values()];
  }

  /** Picks calls to show, in call order: the newest, those in flight, the longest waits, and the last to end. */
  select(rows: number): CallRecord[] {
    const open = [...this.#open.values()].sort((a, b) => Number(!!a.reason) - Number(!!b.reason) || a.order - b.order);
    const wanted = [
      ...(this.#newest ? [this.#newest[1]] : []),
      ...open.slice(0, Math.ceil(rows * 0.6)),
      ...this.#ended.slice(-rows).reverse(),
      ...open.slice(0, rows),
    ];
    return [...new Set(wanted)].slice(0, rows).sort((a, b) => a.order - b.order);
  }

  #ask(call: TracedCall, record: CallRecord) {
    record.reason = record.delivered ? undefined : call.reason();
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
