/** The outbox loads at start-up if these are given or its database exists, and otherwise at its first use. */
export interface OutboxOptions {
  /** Keeps this governor's entries from others on the origin that have other credentials or another `fetch`. Default: `""`. */
  name?: string;
  /**
   * Whose outbox this is now, or `null` when nobody is signed in. Checked before each send, and before any write that
   * has had to wait. `durable` needs it: an app without accounts says `owner: () => ""`. Without it a durable call and
   * `retry` reject with a `TypeError`, and stored entries wait.
   *
   * It is called often, and must not wait for a write made through the governor. A new owner is noticed on `retry`,
   * `list`, focus and the governor's next call. For a write that is not durable `null` counts as a user, so that a
   * sign-in can be retried.
   */
  owner?: () => string | null | Promise<string | null>;
  /**
   * Credentials, which are not stored: headers to add to each attempt. It runs in the attempt's slot, so refresh a
   * token with plain `fetch`. If it throws or takes over 10 s, the entry waits. `owner` is checked before and after it.
   */
  headers?: (entry: OutboxEntry) => HeadersInit | Promise<HeadersInit>;
  /** Headers of durable calls that may be stored, besides `Content-*`, `Accept*`, `If-*`, `Prefer` and `Idempotency-Key`. */
  store?: readonly string[];
  /** Hears the outcome of every entry that this tab sends, those from earlier visits included. After a crash it may hear one twice. */
  onOutcome?: (outcome: OutboxOutcome) => void;
}

/**
 * A stored write. Entries do not count against `maxQueue`, and a body is in memory only for an attempt. Every owner's
 * entries count against the outbox's bounds, which tabs that store at the same instant can pass by what they are storing.
 *
 * Sending:
 * - After the governor's usual retries it goes again after 1 s, doubling to 30 s, plus up to half in jitter. Pauses and
 *   quotas are kept across visits. While a server is down, about one entry a second tries it, however many wait.
 * - A redirect that keeps the path, give or take a trailing slash, is followed and believed.
 * - If the core cannot load, entries still go in order, but do not collapse or overtake. One with no clear answer,
 *   which then includes a 403 or 409, goes again every 5 s.
 * - One made in a `pagehide` handler is also sent at once, unless an entry is ahead of it or `owner` or `headers` does I/O.
 * - If the browser stops a service worker, its entries go when the worker or a page next makes a governor.
 *
 * Order:
 * - A waiting entry holds up those behind it on its key or URL. A failed one does not.
 * - When `latest` writes collapse, the older entry is deleted after the newer is stored and before it is sent. One that
 *   another live tab holds is not collapsed, and goes first.
 * - A write that is not durable overtakes only an entry that its own tab is sending. Other tabs do not know of it, so if
 *   its page is left, the entries behind it go without it.
 *
 * Tabs:
 * - One governor holds an entry at a time, at first the one that made it. It lets go on `close()`, when the page is left,
 *   when the owner changes, and after a 401 or a redirect, since another tab may have better credentials.
 * - Another takes over when the holder's Web Lock is freed, or it misses five pings a second apart. A holder that may
 *   have stalled checks that it still holds the entry before its next attempt.
 * - When another tab sends it, the caller gets a rebuilt `Response` with the status, headers, URL and a body of up to
 *   1 MiB. Reading a larger body rejects.
 */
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

/** With nothing waiting, the outbox has no timer and holds no lock. It closes its database when a newer release upgrades it. */
export interface Outbox {
  /** The current owner's entries, and those that have none, oldest first. */
  list(): Promise<OutboxEntry[]>;
  /**
   * Sends one entry again now, or all of them, under the same idempotency key. The server may have forgotten the key of
   * an expired one. With no `id` it leaves out unowned entries, and failed ones that would undo a newer write.
   */
  retry(id?: string): Promise<void>;
  /**
   * Removes one entry, or all failed ones but the unowned. An attempt in flight cannot be taken back. Before its first
   * attempt, `governor.cancel(key)` withdraws a write too.
   */
  clear(id?: string): Promise<void>;
  /** Calls `listener` when entries change, in any tab. Returns a function that stops it. */
  subscribe(listener: () => void): () => void;
}
