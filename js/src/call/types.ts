/** The settings of a governor, but for its outbox. */
export interface Settings {
  /** Most requests at once for a scope, and most tasks at once. Default: adaptive for requests; 6 for tasks. */
  concurrency?: number;
  /** Most waiting calls. When full, a lower-priority read makes room, else the new call is refused. Default 10,000. */
  maxQueue?: number;
  /** A known quota, kept as a sliding window for each scope, as in `{ limit: 10, intervalMs: 1000 }`. Default: learned. */
  rate?: { limit: number; intervalMs: number };
  /** How requests are retried, or `false` for never. Tasks are retried only when their own options ask. */
  retry?: boolean | RetryOptions;
  /** Names the requests that share all limits. Default: slots by origin, the rest by the paths that evidence covers. */
  scope?: (url: URL, request: { method: string; headers: Headers }) => string;
  /** What a request that has no `cost` of its own takes from a quota counted in tokens or points. Default: estimated. */
  cost?: (request: { url: URL; method: string; headers: Headers; body: BodyInit | null | undefined }) => number;
  /** Keep pauses, quotas and learned rates in `localStorage` for the next page load. Default `true`, except in Node. */
  remember?: boolean;
  /** Share pauses, quota, learned rate and word of writes with the app's other tabs and workers. Default `true`, except in Node. */
  tabs?: boolean;
  /** Ask before the page is left while a write that is not durable could not be sent. Default `true`. */
  confirmLeave?: boolean;
  /** Send `Backpressure: priority=…, budget=…` on requests. It costs a cross-origin request a preflight. Default `false`. */
  announce?: boolean;
  /** The fetch to wrap. Default: the global one, as it is at each attempt. */
  fetch?: typeof fetch;
  /** The core's URL, bytes or compiled module. Default: `flyball.wasm` beside this file. */
  wasm?: string | URL | BufferSource | WebAssembly.Module;
}

export interface RetryOptions {
  /** Most retries of one call. Default: 3, and refusals that a limit explains are not counted. */
  limit?: number;
  /** The first backoff. Each later one doubles, up to 30 s, and jitter adds up to half. Default 300. */
  baseDelayMs?: number;
  /** The longest wait to sit out. A longer one hands the refusal to the caller at once. May be `Infinity`. Default 120,000. */
  maxWaitMs?: number;
  /** Overrides what is retried. `response` is a copy, whose body it may read. */
  when?: (outcome: {
    response?: Response;
    error?: unknown;
    attempt: number;
  }) => RetryVerdict | PromiseLike<RetryVerdict>;
}

/**
 * `true` or `false` decides, and `undefined` leaves it to the defaults. `{ refused: true }` says that the server
 * turned the request away unprocessed, whatever its status. Only that repeats a write that succeeded.
 */
export type RetryVerdict = boolean | undefined | { refused: true; waitMs?: number };

/** Options that requests and tasks have in common. */
export interface CallOptions {
  signal?: AbortSignal | null;
  /** Only the newest call with this key matters: older reads are superseded, and waiting writes collapse into it. */
  latest?: string;
  /** With `latest`: milliseconds of quiet before sending. Default `"auto"`, from the typist and the server's level. */
  debounce?: number | "auto";
  /** With `latest`: the most milliseconds that unbroken calls may put off sending. Default: no limit, but 5,000 for a write whose `debounce` is `"auto"`. */
  maxWait?: number | "auto";
  /** All calls with this key go one at a time, in order, retries included. */
  serial?: string;
  /** A key for many calls, by which to `pause`, `resume`, `prioritize` or `cancel` them. It keeps no order. */
  group?: string;
  /** Queue order, with no starvation. Default: `"high"` for reads with `latest`, else `"auto"`. */
  priority?: RequestPriority;
  /** Milliseconds for the whole call: waiting, retries and the body. Default: no limit. */
  timeout?: number;
  /** Milliseconds for one attempt, from when it is sent until its headers arrive. Default: no limit. */
  attemptTimeout?: number;
  /** Overrides the governor's `retry`, field by field. */
  retry?: boolean | RetryOptions;
}

/** Fetch's own options, and the governor's. */
export interface GovernedInit extends RequestInit, CallOptions {
  /** What it takes from a quota counted in tokens or points. Default: the governor's `cost`, or else estimated. */
  cost?: number;
  /** Identical reads in flight use one request, for bodies up to 8 MiB. Default `false`. */
  share?: boolean;
  /** This POST is a query: treat it as a read. Default `false`. */
  readOnly?: boolean;
  /** With `latest`: may a newer write replace this one while it waits? Default `true`, but `false` for PATCH. */
  collapse?: boolean;
  /** Sent as `Idempotency-Key` on every attempt, so that any method may be retried. `true` makes one. */
  idempotencyKey?: string | boolean;
  /** Stored in IndexedDB before sending and until accepted. Implies `idempotencyKey`. Default `false`. */
  durable?: boolean;
  /** Needs `fetch: xhrFetch`, from `flyball/xhr`. It starts again from 0 for each attempt. */
  onUploadProgress?: (progress: { loaded: number; total: number }) => void;
  /** Overrides the governor's `announce`. */
  announce?: boolean;
}

export interface Snapshot {
  /** Calls that are waiting, for any reason. */
  queued: number;
  /** Calls that have been sent, until their body has been read or left. */
  inFlight: number;
  /** Until the core is `"ready"`, a minimal fallback decides and `scopes` is empty. */
  core: "loading" | "ready" | "failed";
  scopes: ScopeSnapshot[];
}

export interface ScopeSnapshot {
  /** The origin, the name that `scope` gave, or `"tasks"`. */
  name: string;
  /** Slots. */
  limit: number;
  queued: number;
  inFlight: number;
  /** Milliseconds left of the longest pause, spent quota or open breaker in this scope; 0 if there is none. */
  pauseMs: number;
  oldestWaitMs: number;
  inPerSecond: number;
  outPerSecond: number;
  /** Time to clear the backlog at recent rates, or `null` while it is not shrinking. */
  drainMs: number | null;
  /** The server's `Backpressure: level`, or `null` if none was heard lately. */
  level: number | null;
  /** The paths under a limit of their own. */
  reaches: ReachSnapshot[];
}

export interface ReachSnapshot {
  /** A path, or a prefix followed by `*`. */
  path: string;
  pauseMs: number;
  /** What is left of the announced quota, or `null`. */
  remaining: number | null;
  /** The rate learned from refusals, or `null`. */
  learnedPerSecond: number | null;
  breaker: "closed" | "probing" | "open";
}

/** Why a call has not been sent. */
export type WaitReason =
  | "core" // for the core to load
  | "storage" // for the outbox to store and release it
  | "debounce"
  | "order" // behind an earlier call on its key or URL
  | "joined" // will settle with another call: a shared read or a collapsed write
  | "backoff"
  | "slot"
  | "pause"
  | "quota"
  | "rate"
  | "breaker"
  | "tab" // for its turn among the app's tabs
  | "suspended"; // the app has paused it

/** A call as `trace` shows it. The same object is passed with each of its events. */
export interface TracedCall {
  /** Empty for a task. */
  readonly method: string;
  /** Absolute; empty for a task. */
  readonly url: string;
  /** Attempts sent so far. */
  readonly attempts: number;
  /** Why it is waiting now, or `undefined` if it is not. */
  reason(): WaitReason | undefined;
}

/**
 * - `called`: the call was made.
 * - `sent`: an attempt left.
 * - `answered`: the attempt ended; `detail` is its status, or 0 if it failed. A retry shows as another `sent`.
 * - `resolved`, `rejected`: the caller was told; for `rejected`, `detail` is the error.
 * - `ended`, only for a listener that asks: its body has been read or left, or there is none to read.
 */
export type TraceEvent = "called" | "sent" | "answered" | "resolved" | "rejected" | "ended";
export type TraceListener = (event: TraceEvent, call: TracedCall, detail?: unknown) => void;
