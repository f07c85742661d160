import { Attempt } from "./attempt.js";
import { now } from "./clock.js";
import { DELIVERED, JUDGED, PRIORITIES, RETRY_DENIED, RETURNED, SENT, THREW, TIMED_OUT, WRITE } from "./constants.js";
import { rejection } from "./errors.js";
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
import { heed, type Outcome } from "./verdict.js";

/**
 * What decides: the core, or the fallback while there is no core. It is told of events, and answers by calling the
 * call's `start`, `deliver`, `fail`, `discard` and `forget`, no later than the next `step`.
 */
export interface Engine {
  /** Takes a new call, or one in any phase from the engine before. */
  submit(call: Call): void;
  /** The call's attempt has ended, as `call.outcome` says. */
  finish(call: Call): void;
  /** `body` is `UNREAD`, `READ` or `STREAMING`. */
  release(call: Call, body: number): void;
  abort(call: Call): void;
  /** The call has been held or let go. A durable call may be given the wait for its next attempt. */
  update(call: Call, waitMs?: number): void;
  /** Moves a waiting call behind all others on its keys and URL. */
  requeue(call: Call): void;
  /** Takes a message that another tab sent at a time since the epoch, or none when the page has come back and must ask what it missed. */
  hear?(message: Message | undefined, at: number): void;
  rush(call: Call, urgency: number): void;
  /** `order` is a priority, `FLUSH`, `CANCEL`, `PAUSE` or `RESUME`. With no key it is for all calls. */
  steer(order: number, key?: string): void;
  step(): void;
  stop(): void;
  followed(call: Call): boolean;
  why(call: Call): WaitReason | undefined;
  scopes(): ScopeSnapshot[];
}

/** What tabs tell each other: their cores' news, or the text of a write. */
export type Message = Uint8Array | string;

/** The governor that a call, or an engine, belongs to. */
export interface CallHost {
  readonly options: Settings;
  readonly engine: Engine;
  /** In call order. */
  readonly calls: ReadonlySet<Call>;
  readonly tracers: Set<TraceListener>;
  /** What attempts are sent through. */
  readonly fetch: typeof fetch;
  /** The global fetch as it was when the governor was created. */
  readonly firstFetch: typeof fetch;
  readonly maxQueue: number;
  readonly closed: boolean;
  /** The keys that the app has paused, and `undefined` if it has paused all. */
  readonly paused: ReadonlySet<string | undefined>;
  readonly queued: number;
  readonly inFlight: number;
  /** The time of the latest event. */
  now: number;
  /** Lets the engine act: at once, when `first` has reported any number of events; or in a microtask. */
  step(first?: () => void): void;
  stepSoon(): void;
  emit(event: TraceEvent, call: Call, detail?: unknown): void;
  count(phase: number, change: number): void;
  /** Sends a message to the app's other tabs. */
  post(message: Message): void;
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

/** The call whose caller's async context this is, while the engine acts on that call's own event. */
let atHome: Call | undefined;

export function cancelBody(response: Response | undefined): void {
  response?.body?.cancel?.().catch(() => {});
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
  /** What `scope` returned, if anything. For a nested task, the name of its slots. */
  scope = "";
  variant = "";
  /** The values of the headers that say who is calling. */
  credential = "";
  /** A PUT's Content-Range. */
  range = "";
  cost = 0;
  madeAt = now();
  sentAt = 0;
  attempt?: Attempt;
  outcome?: Outcome;
  /** Set once the caller has been rejected. */
  failure?: [reason: unknown];
  resolve?: (value: never) => void;
  /** Rejects the promise, and after delivery, the reads of the body. */
  reject?: (reason: unknown) => void;
  retry = DEFAULT_RETRY;
  /** It could not be sent, or was not done, as soon as it was made. */
  waited = false;
  /** Its body is being read as a stream. */
  streaming?: boolean;
  /** Runs a function in the caller's async context, once. */
  #resume?: (act: () => void) => void;

  constructor(
    readonly host: CallHost,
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
    if (this.retry.when) this.flags |= JUDGED;
  }

  /** The call as the core reads it. */
  get text(): string {
    const { latest, serial, group } = this.options;
    if (!this.method && !this.scope && (latest ?? serial ?? group) === undefined) return "";
    return `${this.method}\n${this.url}\n${quoted(latest)}\n${quoted(serial)}\n${this.variant}\n${this.credential}\n${this.range}\n${quoted(group)}\n${this.scope}`;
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

  /**
   * Lets the engine act, from code that runs in the caller's async context. Any other event may come in another
   * user's, so an attempt that starts later goes through a promise continuation that is made here.
   */
  stepAtHome(): void {
    const outer = atHome;
    atHome = this;
    this.host.step();
    atHome = outer;
    if (this.phase === WAITING || this.outcome || (this.phase === SENT && this.options.attemptTimeout)) this.#park();
  }

  #park() {
    if (this.#resume) return;
    this.waited = true;
    new Promise<() => void>((resolve) => {
      this.#resume = resolve;
    }).then((act) => act());
  }

  /** The page may end before a microtask. */
  protected get hurried(): boolean {
    return false;
  }

  start(budgetMs: number): void {
    const attempt = new Attempt(this);
    this.attempt = attempt;
    this.attempts++;
    this.sentAt = this.host.now;
    this.enter(SENT);
    this.host.emit("sent", this);
    const resume = this.#resume;
    if (!resume || atHome === this || this.hurried) {
      this.#send(attempt, budgetMs);
      return;
    }
    this.#resume = undefined;
    resume(() => {
      if (this.options.attemptTimeout) this.#park();
      if (attempt === this.attempt) this.#send(attempt, budgetMs);
    });
  }

  #send(attempt: Attempt, budgetMs: number) {
    const { signal } = this.options;
    // The abort may have come after the engine decided, or be on its way through the signal's other listeners.
    if (signal?.aborted && !this.failure) this.abort(signal.reason);
    let result: unknown;
    try {
      if (this.failure && !this.variant) throw this.failure[0];
      result = this.send(attempt, budgetMs);
    } catch (error) {
      result = Promise.reject(error);
    }
    const end = (value: unknown, threw: boolean) => {
      attempt.ended = true;
      this.ended(attempt, value, threw);
    };
    Promise.resolve(result).then(
      (value) => end(value, false),
      (error) => end(error, true),
    );
  }

  /** The attempt is out of time, and `retry.when` has a say in what follows. */
  timeOut(): void {
    const { attempt } = this;
    if (!attempt || attempt.ended) return;
    const error = rejection("timeout");
    this.attempt = new Attempt(this);
    attempt.abort(error);
    this.report({ status: TIMED_OUT, facts: 0, value: error, fields: "" });
  }

  /** Tells the engine how the attempt ended, once `retry.when` has had its say. */
  protected report(outcome: Outcome): void {
    if (this.retry.when && outcome.status !== RETURNED) this.#judge(outcome);
    else this.#finish(outcome);
  }

  async #judge(outcome: Outcome) {
    const { attempt, attempts } = this;
    const { status, value } = outcome;
    let response: Response | undefined;
    try {
      if (status >= 0) response = (value as Response).clone();
      heed(
        outcome,
        await this.retry.when?.(response ? { response, attempt: attempts } : { error: value, attempt: attempts }),
      );
    } catch (error) {
      if (response) cancelBody(value as Response);
      Object.assign(outcome, { status: THREW, facts: RETRY_DENIED, value: error, fields: "" });
    }
    cancelBody(response);
    if (attempt === this.attempt) this.#finish(outcome);
    else if (response) cancelBody(value as Response);
  }

  #finish(outcome: Outcome) {
    if (outcome.fields) outcome.at = now();
    this.outcome = outcome;
    this.host.emit("answered", this, Math.max(outcome.status, 0));
    this.host.engine.finish(this);
    this.stepAtHome();
  }

  /** Gives the caller the call's outcome. */
  deliver(): void {
    const { status, value } = this.outcome as Outcome;
    this.outcome = undefined;
    this.enter(DELIVERED);
    if (status < 0 && status !== RETURNED) {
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
    if (phase === RELEASED && this.phase !== phase) this.host.emit("ended", this);
    this.host.count(this.phase, -1);
    this.phase = phase;
    this.host.count(phase, 1);
  }
}
