import type { CallOptions, GovernedInit, Settings, Snapshot, TraceListener } from "./call/types.js";
import type { Outbox, OutboxOptions } from "./outbox/types.js";

/**
 * Settings for {@link createGovernor}. All are optional, and the defaults suit most apps.
 *
 * - `concurrency` may be passed by writes that leave a page as it is hidden or closed, and by calls that are made by a
 *   call that holds a slot, which would otherwise wait for each other.
 * - If the global `fetch` leads back to the governor, attempts go through the one that it was created with.
 * - `retry.when` that returns anything but a `RetryVerdict` is logged once, and the outcome is delivered with no retry.
 * - In Node, an idle governor lets the process exit, and a waiting call keeps it alive.
 */
export interface GovernorOptions extends Settings {
  /** Whose outbox `durable` writes use, and where their credentials come from. */
  outbox?: OutboxOptions;
}

export interface TaskContext {
  /** Aborts when the task is superseded, cancelled, aborted or out of time. */
  readonly signal: AbortSignal;
}

export interface MapOptions
  extends Pick<CallOptions, "signal" | "group" | "priority" | "timeout" | "attemptTimeout" | "retry"> {
  /** Most items taken from the input whose results have not been consumed. Default: twice the tasks' slots. */
  highWaterMark?: number;
  /** Yield results in input order, not as they finish. Default `true`. */
  ordered?: boolean;
}

/** Every method works unbound. */
export interface Governor {
  /**
   * `fetch`, governed. Resolves with the last `Response` whatever its status.
   *
   * Slots:
   * - A call keeps its slot while `json()` or the like is reading. If the body is not touched within a task of
   *   delivery, the slot is freed.
   * - A `body` that is taken as a stream keeps the slot until it ends, is cancelled or has had no read pending for
   *   30 s. That holds only under an explicit `concurrency`, or under a server's cap on open streams if it is read at once.
   *
   * Retries:
   * - A retry joins the queue like a first attempt, after any wait that the server asked of it.
   * - A `TypeError` is not retried if the request may have caused it: with `integrity`, `redirect: "error"`,
   *   `cache: "only-if-cached"` or `mode: "same-origin"`.
   * - A refused POST that was redirected is not retried, since the first hop may have applied it.
   * - If the retry of a conditional write gets 412 after an attempt that may have been applied, the caller gets that
   *   attempt's 504 or error, since the conflict may be with itself.
   *
   * Keys and sharing:
   * - A read does not supersede a write.
   * - Calls with different credentials do not collapse or share. In Node, a read supersedes only one with the same.
   * - `share` does not join a read that was sent before this governor's last write to the origin. In Node with a
   *   wrapped `fetch`, which may add credentials unseen, it joins only calls that show a credential or have a `scope`.
   *
   * Writes:
   * - With no `attemptTimeout`, a write that is unanswered for 30 s (5 minutes with a body over 64 KiB) lets those
   *   behind it go. Unless the next replaces it, it is left to finish, with no retry.
   * - A write is not retried after another tab's later write to its URL, or after the page comes back from the
   *   back/forward cache. Its caller gets the answer that it had.
   * - A sent write that times out keeps its turn until its attempt ends, for at most 30 s.
   * - Before the page is closed, the browser asks if a write is behind an earlier one, is held for a server in
   *   trouble, is being retried, or takes the `keepalive` bodies past 16 KiB.
   * - At `pagehide` it is too late to ask, so a write goes past a pause, the app's own included, and past an earlier
   *   write, which is aborted if this one replaces it. It does not pass a durable write, or any on a `serial` key.
   */
  fetch(input: RequestInfo | URL, init?: GovernedInit): Promise<Response>;
  /** Runs any async task. Tasks have slots of their own, so a task may call `fetch`. */
  run<T>(task: (context: TaskContext) => T | PromiseLike<T>, options?: CallOptions): Promise<T>;
  /**
   * Runs a task for each item, taking items only as results are consumed. The first failure ends it. A `map` inside
   * a task has further slots, which a snapshot names `"tasks/1"` and so on.
   */
  map<T, R>(
    items: Iterable<T> | AsyncIterable<T>,
    task: (item: T, context: TaskContext & { readonly index: number }) => R | PromiseLike<R>,
    options?: MapOptions,
  ): AsyncGenerator<R, void>;
  /**
   * Rejects the reads, tasks and unsent writes with this `latest`, `serial` or `group` key as `cancelled`, and aborts a
   * group's uploads. With no key it rejects all that is unsent, and leaves durable writes stored.
   */
  cancel(key?: string): void;
  /**
   * Holds the calls with this key, later ones included, or with no key all calls. Attempts in flight go on, and so do
   * timeouts. Like `resume`, `prioritize` and `cancel`, it takes time in proportion to the calls with the key.
   */
  pause(key?: string): void;
  /** Ends the pause of this key, or with no key every pause. The calls join the back of the queue. */
  resume(key?: string): void;
  /** Gives the waiting calls with this key a priority. Those that it raises are the next of that priority to go. */
  prioritize(key: string, priority: RequestPriority): void;
  /**
   * Puts the governor behind the global `fetch`, and sends attempts through the one that it replaced. Returns a
   * function that undoes it, as `close` does too. A `fetch` option that calls the global one should pass on the
   * `signal` that it was given, which is how the governor knows its own attempt.
   */
  install(): () => void;
  /** Ends the debounce of the calls with this `latest` key. */
  flush(key: string): void;
  /** What is waiting and in flight now, and the state of each scope. */
  snapshot(): Snapshot;
  /** Calls `listener` after changes, at most once a task. Returns a function that stops it. */
  subscribe(listener: (snapshot: Snapshot) => void): () => void;
  /** Reports each step of each call, starting with those under way. Returns a function that stops it. */
  trace(listener: TraceListener, options?: { ended?: boolean }): () => void;
  /** Loads the store of `durable` writes. */
  outbox(): Promise<Outbox>;
  /** Resolves when the core has taken over; rejects if it could not. Nothing needs to wait for it. */
  readonly ready: Promise<void>;
  /** Rejects reads, tasks and unsent writes as `closed`. Sent writes finish, and durable ones stay stored. */
  close(): void;
}

/**
 * The query is trimmed. A word is searched for while it is composed in Korean, and on Android, where a reading in
 * plain letters cannot be told from a word. Kana, zhuyin, pinyin and romaji wait until they are committed.
 */
export interface SearchOptions<T> {
  governor: Pick<Governor, "fetch" | "cancel" | "flush">;
  /** The URL for a query, as in `(q) => "/api/search?q=" + encodeURIComponent(q)`. */
  url: (query: string) => string | URL;
  /** Called with the newest query's result, never a stale one. */
  onResult: (result: T, query: string) => void;
  /** Called for a failure, or with a `SearchError` for a status other than 2xx. Default: `console.error`. */
  onError?: (error: unknown, query: string) => void;
  /** Called when a search begins. */
  onSearch?: (query: string) => void;
  /** Called when the box is emptied. */
  onClear?: () => void;
  /** Reads the response. Default: `response.json()`. */
  parse?: (response: Response) => Promise<T>;
  /** Options for each request. `latest` defaults to a key of this box's own. */
  init?: GovernedInit;
  /**
   * A cheap URL of the API, fetched on focus so that its level is known by the first key. It is needed only if the API
   * is on another origin, or the page is not served through admission.
   */
  warm?: string | URL;
}
