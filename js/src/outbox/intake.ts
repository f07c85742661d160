import type { FetchCall } from "../call/fetch-call.js";
import type { Found } from "./database.js";
import type { Entries } from "./entries.js";
import { ignore, outboxError } from "./errors.js";
import { ONE_SHOT } from "./flags.js";
import { type Fields, isCredential, linesOf, queuesOf, randomId, type Stored, type StoredRequest } from "./format.js";
import type { Peers } from "./peers.js";

export const MAX_ENTRIES = 10_000;
export const MAX_BYTES = 256 << 20;
/** A server must keep idempotency keys for longer than this. */
export const MAX_AGE_MS = 7 * 24 * 3600 * 1000;

/** A durable call in the form in which it is stored, and what is kept from it. */
export interface Draft {
  record: Stored;
  request: StoredRequest;
  credentials: Fields;
}

const full = () =>
  outboxError("outbox-full", `the outbox is full: it holds at most ${MAX_ENTRIES} entries and ${MAX_BYTES >> 20} MiB`);

async function draft(call: FetchCall, signed: boolean, account: Promise<string>): Promise<Draft> {
  if (call.flags & ONE_SHOT) throw outboxError("not-storable", "a stream body cannot be durable: pass a Blob");
  // This throws what fetch would, and so refuses a URL with a user name or password.
  const copy = call.copy();
  const { method, url, mode, credentials, cache, redirect, referrer, referrerPolicy, integrity } = copy;
  if (mode === "no-cors")
    throw outboxError("not-storable", 'a "no-cors" write cannot be durable: its answer cannot be read');
  const { latest, serial, priority, attemptTimeout, announce, collapse = call.method !== "PATCH" } = call.options;
  const given = call.body;
  // A string is taken as it is: reading takes a task, which a closing page may not have.
  const body = typeof given === "string" ? given : call.size === 0 ? null : await copy.arrayBuffer();
  const fields = [...copy.headers];
  const headers = fields.filter(([name]) => !isCredential(name));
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
    signed,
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
  return {
    record,
    request: { headers, body, init: { ...init, priority, attemptTimeout, announce } },
    credentials: fields.filter(([name]) => isCredential(name)),
  };
}

interface Arrival {
  draft?: Draft;
  refused?: boolean;
  /** With `known`, the ledger has every entry that is ahead of this one. */
  stored(draft: Draft, known: boolean): void;
  refuse(error: unknown): void;
}

/** Stores durable calls in call order, within the outbox's bounds. Calls made together share a transaction. */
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
  /** The entry stored last, if the ledger had every entry ahead of it. */
  #last?: Stored;

  constructor(entries: Entries, peers: Peers) {
    this.#entries = entries;
    this.#peers = peers;
  }

  /** Calls one of `stored` and `refuse`, in the same microtask as the outcome is known. */
  take(call: FetchCall, signed: boolean, account: Promise<string>, arrival: Arrival): void {
    this.#arrivals.push(arrival);
    account.catch(ignore);
    Promise.all([this.#draft(call, signed, account), this.#entries.load()])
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

  async #draft(call: FetchCall, signed: boolean, account: Promise<string>) {
    const size = call.size || 0;
    if (this.#bytes + this.#readingBytes + size > MAX_BYTES) throw full();
    this.#readingBytes += size;
    try {
      return await draft(call, signed, account);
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
    const batch = this.#arrivals.splice(0, unready < 0 ? Infinity : unready).filter(({ draft }) => draft);
    if (batch.length) void this.#store(batch);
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
    const [result] = await Promise.allSettled([this.#entries.database.add(drafts)]);
    for (const [i, arrival] of batch.entries()) {
      this.#reserve(drafts[i] as Draft, -1);
      if (result.status === "fulfilled") arrival.stored(drafts[i] as Draft, this.#known(result.value[i] as Found));
      else arrival.refuse(result.reason);
    }
  }
}
