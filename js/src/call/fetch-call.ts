import type { Call } from "./call.js";
import type { GovernedInit } from "./types.js";

/** A call to `fetch`, as the engines and the outbox see it. */
export interface FetchCall extends Call {
  readonly options: GovernedInit;
  /** It survives the page: it was sent with `keepalive`, or the outbox has stored it. */
  kept: boolean;
  /** The body's size in bytes, or NaN. */
  readonly size: number;
  /** The body as the caller gave it, if that cannot change. */
  readonly body: BodyInit | null | undefined;
  /** A copy of the request as it will be sent, with no signal. */
  copy(): Request;
  /** Lets a held call go. `prepare` runs before each attempt, and may add headers or throw to stop the attempt. */
  proceed(prepare: (() => Promise<HeadersInit | undefined>) | undefined): void;
  /** Takes a copy of another call's outcome, to be delivered as its own. */
  share(source: this): void;
}
