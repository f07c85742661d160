import type { FetchCall } from "../call/fetch-call.js";
import type { Found } from "./database.js";
import type { Entries } from "./entries.js";
import { ignore, outboxError } from "./errors.js";
import { ONE_SHOT } from "./flags.js";
import { type Fields, linesOf, queuesOf, randomId, type Stored, type StoredRequest } from "./format.js";
import type { Peers } from "./peers.js";
import type { OutboxError, OutboxOptions } from "./types.js";

export const MAX_ENTRIES = 10_000;
export const MAX_BYTES = 256 << 20;
/** A server must keep idempotency keys for longer than this. */
export const MAX_AGE_MS = 7 * 24 * 3600 * 1000;

/** An entry this large is stored in a transaction of its own, so that smaller ones do not share its refusal. */
const LARGE_BYTES = 16 << 10;

/** A durable call in the form in which it is stored. */
export interface Draft {
  record: Stored;
  request: StoredRequest;
}

const full = () =>
  outboxError("outbox-full", `the outbox is full: it holds at most ${MAX_ENTRIES} entries and ${MAX_BYTES >> 20} MiB`);

const HARMLESS = /^(content-|accept|if-|(prefer|idempotency-key)$)/;

/** A secret cannot be told by its name, and a header that was dropped would make a later visit's attempt fail. */
function checkStorable(headers: Fields, store: OutboxOptions["store"] = []) {
  if (!Array.isArray(store) || store.some((name) => typeof name !== "string"))
    throw new TypeError(`flyball: outbox.store must be an array of header names, but got ${JSON.stringify(store)}`);
  for (const [name] of headers)
    if (!HARMLESS.test(name) && !store.some((allowed) => allowed.trim().toLowerCase() === name))
      throw new TypeError(
        `flyball: a durable write would store its "${name}" header. If that is no secret, list it in outbox.store. If it is, give it from outbox.headers instead`,
      );
}

async function draft(call: FetchCall, options: OutboxOptions, account: Promise<string>): Promise<Draft> {
  if (call.flags & ONE_SHOT) throw outboxError("not-storable", "a stream body cannot be durable: pass a Blob");
  // This throws what fetch would, and so refuses a URL with a user name or password.
  const copy = call.copy();
  const { method, url, mode, credentials, cache, redirect, referrer, referrerPolicy, integrity } = copy;
  if (mode === "no-cors")
    throw outboxError("not-storable", 'a "no-cors" write cannot be durable: its answer cannot be read');
  const headers = [...copy.headers];
  checkStorable(headers, options.store);
  const { latest, serial, priority, attemptTimeout, announce, collapse = call.method !== "PATCH" } = call.options;
  const given = call.body;
  // A string is taken as it is: reading takes a task, which a closing page may not have.
  const body = typeof given === "string" ? given : call.size === 0 ? null : await copy.arrayBuffer();
  const createdAt = Date.now();
  const record: Stored = {
    seq: 0,
    id: randomId(),
    account: await account,
    method,
    url,
    latest,
    serial,
    collapse,
    signed: !!options.headers,
    lines: linesOf(call),
    queues: [],
    bytes: (body instanceof ArrayBuffer ? body.byteLength : body ? call.size : 0) + `${url}${headers}`.length,
    state: "waiting",
    createdAt,
    expiresAt: createdAt + MAX_AGE_MS,
    notBefore: 0,
    holder: "",
  };
  record.queues = queuesOf(record);
  const init = { mode, credentials, cache, redirect, referrer, referrerPolicy, integrity };
  return { record, request: { headers, body, init: { ...init, priority, attemptTimeout, announce } } };
}

interface Arrival {
  draft?: Draft;
  refused?: boolean;
  /** With `known`, the ledger has every entry that is ahead of this one. */
  stored(draft: Draft, known: boolean): void;
  refuse(error: unknown): void;
}

/** Stores durable calls in call order, within the outbox's bounds. Small ones made together share a transaction. */
export class Intake {
  readonly #entries: Entries;
  readonly #peers: Peers;
  readonly #arrivals: Arrival[] = [];
  /** Admitted, and not yet in the ledger. */
  #count = 0;
  #bytes = 0;
  /** Of the bodies being read into memory, before they can be admitted. */
  #readingBytes = 0;
  #flushing = false;
  /** The batch whose transaction was begun last, until it ends. */
  #newest?: Arrival[];
  /** The entry stored last, if the ledger had every entry ahead of it. */
  #last?: Stored;

  constructor(entries: Entries, peers: Peers) {
    this.#entries = entries;
    this.#peers = peers;
  }

  /** Calls one of `stored` and `refuse`, in the same microtask as the outcome is known. */
  take(call: FetchCall, options: OutboxOptions, account: Promise<string>, arrival: Arrival): void {
    this.#arrivals.push(arrival);
    account.catch(ignore);
    Promise.all([this.#draft(call, options, account), this.#entries.load()])
      .then(([ready]) => {
        const { jobs, bytes } = this.#entries.ledger;
        if (jobs.size + this.#count >= MAX_ENTRIES || bytes + this.#bytes + ready.record.bytes > MAX_BYTES)
          throw full();
        this.#reserve(ready, 1);
        arrival.draft = ready;
      })
      .catch((error) => {
        arrival.refused = true;
        arrival.refuse(error);
      })
      .then(() => {
        if (!this.#flushing) queueMicrotask(() => this.#flush());
        this.#flushing = true;
      });
  }

  async #draft(call: FetchCall, options: OutboxOptions, account: Promise<string>) {
    const size = call.size || 0;
    if (this.#bytes + this.#readingBytes + size > MAX_BYTES) throw full();
    this.#readingBytes += size;
    try {
      return await draft(call, options, account);
    } finally {
      this.#readingBytes -= size;
    }
  }

  #reserve({ record }: Draft, sign: number) {
    this.#count += sign;
    this.#bytes += sign * record.bytes;
  }

  #flush() {
    this.#flushing = false;
    const unready = this.#arrivals.findIndex(({ draft, refused }) => !draft && !refused);
    const batches: Arrival[][] = [[]];
    for (const arrival of this.#arrivals.splice(0, unready < 0 ? Infinity : unready)) {
      if (!arrival.draft) continue;
      if (arrival.draft.record.bytes > LARGE_BYTES) batches.push([arrival], []);
      else batches.at(-1)?.push(arrival);
    }
    for (const batch of batches) if (batch.length) void this.#store(batch);
  }

  /** Nothing can be between two entries with consecutive numbers, which spares a run on one key a look-up each. */
  #known({ record, behind }: Found): boolean {
    const { seq, queues } = record as Stored;
    const last = this.#last;
    const known = !behind || (last?.seq === seq - 1 && queues.every((queue) => last.queues.includes(queue)));
    this.#last = known ? record : undefined;
    return known;
  }

  async #store(batch: Arrival[]) {
    const drafts = batch.map(({ draft }) => draft as Draft);
    for (const { record } of drafts) record.holder = this.#peers.enter();
    this.#newest = batch;
    const add = () => this.#entries.database.add(drafts);
    // Chromium counts a large write against those begun beside it, until it is refused. A second try keeps the order
    // only if nothing has been begun since.
    const again = (error: OutboxError) =>
      error.code === "outbox-full" && this.#newest === batch ? add() : Promise.reject(error);
    const [result] = await Promise.allSettled([add().catch(again)]);
    if (this.#newest === batch) this.#newest = undefined;
    for (const [i, arrival] of batch.entries()) {
      this.#reserve(drafts[i] as Draft, -1);
      if (result.status === "fulfilled") arrival.stored(drafts[i] as Draft, this.#known(result.value[i] as Found));
      else arrival.refuse(result.reason);
    }
  }
}
