export interface OutboxOptions {
  /** Keeps this governor's entries from others on the origin that have other credentials. Default: `""`. */
  name?: string;
  /**
   * Whose outbox this is now, or `null` when nobody is signed in. Checked before each send, and before any write that
   * has had to wait. `durable` needs it: an app without accounts says `owner: () => ""`.
   */
  owner?: () => string | null | Promise<string | null>;
  /** Credentials, which are never stored: headers to add to each attempt. */
  headers?: (entry: OutboxEntry) => HeadersInit | Promise<HeadersInit>;
  /** Headers of durable calls that may be stored, besides `Content-*`, `Accept*`, `If-*`, `Prefer` and `Idempotency-Key`. */
  store?: readonly string[];
  /** Hears the outcome of every entry that this tab sends, those from earlier visits included. */
  onOutcome?: (outcome: OutboxOutcome) => void;
}

export interface OutboxEntry {
  id: string;
  method: string;
  url: string;
  /** Its `latest` or `serial` key. */
  key?: string;
  state: "waiting" | "failed";
  /** Milliseconds since the epoch. */
  createdAt: number;
  /** The status of the last answer, if there was one. */
  status?: number;
  /**
   * What the status does not tell:
   * - `redirected`: the answer came from elsewhere, such as a login page. It waits for `retry` or the next visit.
   * - `expired`: it failed by waiting for 7 days.
   * - `overtaken`: it failed or kept failing, and a newer write to its URL has gone since. Only `retry(id)` sends it.
   * - `unowned`: it was stored with no owner, so it may be another user's. Only `retry(id)` sends it, as this one's.
   */
  reason?: "redirected" | "expired" | "overtaken" | "unowned";
}

/** The outbox's own rejection of a durable call. With the last two codes the write had been stored. */
export interface OutboxError extends Error {
  name: "OutboxError";
  code: "outbox-full" | "storage-unavailable" | "not-storable" | "signed-out" | "expired" | "removed";
}

export interface OutboxOutcome {
  entry: OutboxEntry;
  /** The server accepted it and it has left the outbox. Otherwise it stays listed as failed. */
  accepted: boolean;
  response?: Response;
}

export interface Outbox {
  /** The current owner's entries, and those that have none, oldest first. */
  list(): Promise<OutboxEntry[]>;
  /** Sends one entry again now, or all of them. */
  retry(id?: string): Promise<void>;
  /** Removes one entry, or all failed ones. */
  clear(id?: string): Promise<void>;
  /** Calls `listener` when entries change, in any tab. Returns a function that stops it. */
  subscribe(listener: () => void): () => void;
}
