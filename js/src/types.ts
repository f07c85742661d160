import type { CallOptions, GovernedInit, Settings, Snapshot, TraceListener } from "./call/types.js";
import type { Outbox, OutboxOptions } from "./outbox/types.js";

/** Settings for {@link createGovernor}. All are optional, and the defaults suit most apps. */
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
  /** `fetch`, governed. Resolves with the last `Response` whatever its status. */
  fetch(input: RequestInfo | URL, init?: GovernedInit): Promise<Response>;
  /** Runs any async task. Tasks have slots of their own, so a task may call `fetch`. */
  run<T>(task: (context: TaskContext) => T | PromiseLike<T>, options?: CallOptions): Promise<T>;
  /** Runs a task for each item, taking items only as results are consumed. The first failure ends it. */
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
  /** Sends no more of the calls with this key, those to come included, or with no key of any. What is in flight goes on. */
  pause(key?: string): void;
  /** Ends the pause of this key, or with no key every pause. */
  resume(key?: string): void;
  /** Gives the waiting calls with this key a priority. Those that it raises are the next of that priority to go. */
  prioritize(key: string, priority: RequestPriority): void;
  /** Puts the governor behind the global `fetch`. Returns a function that undoes it, as `close` does too. */
  install(): () => void;
  /** Ends the debounce of the calls with this `latest` key. */
  flush(key: string): void;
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
  /** A cheap URL on the same server, asked on focus so that its level is known by the first key. */
  warm?: string | URL;
}
