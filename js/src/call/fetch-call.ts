import type { Call, CallHost } from "./call.js";
import type { WithForm } from "./form.js";
import type { GovernedInit } from "./types.js";

/** What a page may have in flight with `keepalive`, in all. A body up to this size is `LIGHT`. */
export const KEEPALIVE_BYTES = 64 << 10;

/** Fetch's arguments as they were at the call, in a form that can be sent again. */
export interface Arguments {
  /** A URL as the caller wrote it, or a Request that only we hold. */
  input: string | Request;
  /** Fetch's own options, without `signal`. */
  init: WithForm;
  /** The body's size in bytes, as nearly as deciding on `keepalive` needs; NaN if it is not known. */
  size: number;
}

/** A call to `fetch`, as the engines and the outbox see it. */
export interface FetchCall extends Call {
  readonly options: GovernedInit;
  /** Its attempt has `keepalive`, and so survives the page. */
  kept: boolean;
  /** Dropped at delivery, so that a lingering call holds no body. */
  args?: Arguments;
  entryHooks?: EntryHooks;
  /** A copy of the request as it will be sent, with no signal. */
  copy(): Request;
  /** Takes a copy of another call's outcome, to be delivered as its own. */
  share(source: this): void;
  /** Exchanges its outcome for the one that it has set aside. */
  swap(): void;
}

/** What minds a durable call in place of its caller. */
export interface EntryHooks {
  isStored(): boolean;
  /** Runs before each attempt, and gives what to send. It throws to stop the attempt. */
  prepare(): Promise<RequestInit>;
  factsOf(response: Response): number;
  /** The core's verdict on the call's outcome, or none from the fallback. `value` is a wait, or the ID of `other`. */
  judged(verdict?: number, value?: number, other?: FetchCall): void;
}

/** A durable call made before the outbox had loaded. Its caller hears of no rejection until it has been stored. */
export type Early = [call: FetchCall, reject: Call["reject"]];

/** What the governor asks of its outbox. */
export interface OutboxHooks {
  /** Sees each request before the engine does, and says whether it must be held. It throws to refuse a durable one. */
  holds(call: FetchCall): unknown;
  /** A write that is not durable has been accepted. */
  accepted?(call: FetchCall): void;
  /** The app has cancelled all that is unsent. */
  cancel?(): void;
  close?(): void;
}

/** The governor, as its outbox sees it. */
export interface OutboxHost extends CallHost {
  outboxHooks: OutboxHooks;
  readonly calls: Set<Call>;
  /** The calls that the app's own `fetch` has been given, and has yet to answer or pass on. */
  readonly wrapped: Set<Call>;
  readonly state: string;
  readonly ready: Promise<void>;
  submit<T>(make: () => Call): Promise<T>;
}
