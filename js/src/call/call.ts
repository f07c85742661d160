import { DELIVERED, PRIORITIES, RETRY_ASKED, RETRY_DENIED, SENT, THREW, WRITE } from "./constants.js";
import { refuse } from "./options.js";
import { unfollow } from "./signals.js";
import type {
  CallOptions,
  RetryOptions,
  ScopeSnapshot,
  Settings,
  TracedCall,
  TraceEvent,
  TraceListener,
  WaitReason,
} from "./types.js";

/** How an attempt ended, until the engine has acted on it. */
export interface Outcome {
  status: number;
  facts: number;
  /** The response, the task's result, or the error. */
  value: unknown;
  /** The response's fields that hint at limits. */
  fields: string;
  /** When it was reported, if it has fields. */
  at?: number;
}

/**
 * What decides: the core, or the gate while there is no core. It is told of events, and answers by calling the
 * call's `start`, `deliver`, `fail`, `discard` and `forget`, no later than the next `step`.
 */
export interface Engine {
  /** Takes a new call, or one in any phase from the engine before. */
  submit(call: Call): void;
  /** The call's attempt has ended, as `call.outcome` says. */
  finish(call: Call): void;
  release(call: Call, bodyDone: boolean): void;
  abort(call: Call): void;
  /** A held call has been let go. */
  proceed(call: Call): void;
  rush(call: Call, urgency: number): void;
  cancel(key: string): void;
  flush(key: string): void;
  step(): void;
  stop(): void;
  followed(call: Call): boolean;
  why(call: Call): WaitReason | undefined;
  scopes(): ScopeSnapshot[];
}

/** The governor that a call, or an engine, belongs to. */
export interface Owner {
  readonly options: Settings;
  readonly engine: Engine;
  /** In call order. */
  readonly calls: ReadonlySet<Call>;
  readonly tracers: Set<TraceListener>;
  readonly fetch: typeof fetch;
  readonly maxQueue: number;
  readonly closed: boolean;
  /** Set while it is not known whether the outbox holds a write that a new one must not overtake. */
  readonly holdsWrites: boolean;
  readonly queued: number;
  readonly inFlight: number;
  /** The time of the latest event. */
  now: number;
  /** Lets the engine act: at once, or in a microtask. */
  step(): void;
  stepSoon(): void;
  emit(event: TraceEvent, call: Call, detail?: unknown): void;
  count(phase: number, change: number): void;
  /** The call has its outcome, so the page need not be kept open for it. */
  unwatch(call: Call): void;
  remove(call: Call): void;
  /** The core could not be loaded, or has trapped. */
  lose(cause: unknown): void;
}

export const WAITING = 0;
/** Delivered, and holding no slot. The phases between are the flags `SENT` and `DELIVERED`. */
export const RELEASED = -1;

const DEFAULT_RETRY: RetryOptions = {};
const NO_RETRY: RetryOptions = { limit: 0 };

/** One attempt's signal, made only if it is asked for. */
export class Attempt {
  #controller?: AbortController;
  #reason?: [unknown];

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#reason) this.#controller.abort(this.#reason[0]);
    return this.#controller.signal;
  }

  abort(reason: unknown): void {
    this.#reason ??= [reason];
    this.#controller?.abort(reason);
  }
}

/** A key as the core reads it: on one line, and never empty. */
export const quoted = (key: string | undefined) => (key === undefined ? "" : JSON.stringify(key));

/** A call's promise and attempts. It does what the engine says and decides nothing. */
export abstract class Call implements TracedCall {
  /** The core's name for it, or 0. */
  id = 0;
  phase: number = WAITING;
  attempts = 0;
  method = "";
  url = "";
  /** What `scope` returned, if anything. */
  scope = "";
  variant = "";
  madeAt = performance.now();
  sentAt = 0;
  attempt?: Attempt;
  outcome?: Outcome;
  /** Set once the caller has been rejected. */
  failure?: [reason: unknown];
  resolve?: (value: never) => void;
  /** Rejects the promise, and after delivery, the reads of the body. */
  reject?: (reason: unknown) => void;
  retry = DEFAULT_RETRY;

  constructor(
    readonly host: Owner,
    readonly options: CallOptions,
    public flags: number,
  ) {
    if (options.latest === undefined && (options.debounce ?? options.maxWait) !== undefined) {
      refuse("latest", "a key when debounce or maxWait is given", undefined);
    }
  }

  /** Makes one attempt. */
  protected abstract send(attempt: Attempt, budgetMs: number): unknown;
  /** Reports an attempt's value or error through {@link report}, unless the attempt has been discarded. */
  protected abstract ended(attempt: Attempt, value: unknown, threw: boolean): void;

  /** Takes the call's own retry settings, field by field, over the shared ones. */
  protected retryAs(shared: boolean | RetryOptions | undefined): void {
    const own = this.options.retry;
    if (own === false || (own === undefined && shared === false)) this.retry = NO_RETRY;
    else if (own || shared) this.retry = { ...(shared as RetryOptions), ...(own as RetryOptions) };
  }

  /** The call as the core reads it. */
  get text(): string {
    const { latest, serial } = this.options;
    if (!this.method && (latest ?? serial) === undefined) return "";
    return `${this.method}\n${this.url}\n${quoted(latest)}\n${quoted(serial)}\n${this.variant}\n${this.scope}`;
  }

  get priority(): number {
    const { priority, latest } = this.options;
    return PRIORITIES[priority ?? (latest === undefined || this.flags & WRITE ? "auto" : "high")];
  }

  reason(): WaitReason | undefined {
    return this.phase === WAITING && !this.failure ? this.host.engine.why(this) : undefined;
  }

  /** The caller has left. */
  abort(reason: unknown): void {
    this.fail(reason);
    if (this.phase === RELEASED) this.discard();
    this.unfollow();
    this.host.engine.abort(this);
    this.host.stepSoon();
  }

  start(budgetMs: number): void {
    const { signal } = this.options;
    // The abort may have come after the engine decided, or be on its way through the signal's other listeners.
    if (signal?.aborted && !this.failure) this.abort(signal.reason);
    const attempt = new Attempt();
    this.attempt = attempt;
    this.attempts++;
    this.sentAt = this.host.now;
    this.enter(SENT);
    this.host.emit("sent", this);
    let result: unknown;
    try {
      if (this.failure && !this.variant) throw this.failure[0];
      result = this.send(attempt, budgetMs);
    } catch (error) {
      result = Promise.reject(error);
    }
    Promise.resolve(result).then(
      (value) => this.ended(attempt, value, false),
      (error) => this.ended(attempt, error, true),
    );
  }

  protected report(outcome: Outcome, response?: Response): void {
    const { when } = this.retry;
    if (when && (response || outcome.status >= THREW)) {
      try {
        const verdict = when(
          response ? { response, attempt: this.attempts } : { error: outcome.value, attempt: this.attempts },
        );
        if (verdict !== undefined) outcome.facts |= verdict ? RETRY_ASKED : RETRY_DENIED;
      } catch (error) {
        outcome = { status: THREW, facts: RETRY_DENIED, value: error, fields: "" };
      }
    }
    if (outcome.fields) outcome.at = performance.now();
    this.outcome = outcome;
    this.host.emit("answered", this, Math.max(outcome.status, 0));
    this.host.engine.finish(this);
    this.host.step();
  }

  /** Gives the caller the call's outcome. */
  deliver(): void {
    const { status, value } = this.outcome as Outcome;
    this.outcome = undefined;
    this.enter(DELIVERED);
    if (status < 0 && status >= THREW) {
      this.fail(value);
    } else if (!this.failure) {
      this.host.emit("resolved", this);
      this.resolve?.(value as never);
      // They hold the promise, and through it the response, which must be free to be collected.
      this.resolve = this.reject = undefined;
    }
  }

  fail(reason: unknown): void {
    if (this.failure) return;
    this.failure = [reason];
    if (this.resolve) this.host.emit("rejected", this, reason);
    this.reject?.(reason);
    this.resolve = this.reject = undefined;
  }

  /** Ends the current attempt. */
  discard(): void {
    const { attempt } = this;
    this.attempt = this.outcome = undefined;
    if (this.phase === SENT) this.enter(WAITING);
    attempt?.abort(this.failure?.[0]);
  }

  /** The engine has no more to do with it. */
  forget(): void {
    this.enter(RELEASED);
    this.host.remove(this);
    this.unfollow();
  }

  unfollow(): void {
    const { signal } = this.options;
    if (signal) unfollow(signal, this);
  }

  enter(phase: number): void {
    this.host.count(this.phase, -1);
    this.phase = phase;
    this.host.count(phase, 1);
  }
}
