import { ONE_SHOT } from "../call/constants.js";
import type { FetchCall } from "../call/fetch-call.js";
import { bodyOf } from "../call/form.js";
import type { Entries } from "./entries.js";
import { outboxError } from "./errors.js";
import { type Fields, initOf, linesOf, queuesOf, randomId, type Stored, type StoredRequest } from "./format.js";
import type { Item } from "./item.js";
import type { Peers } from "./peers.js";
import type { OutboxError, OutboxOptions } from "./types.js";

export const MAX_ENTRIES = 10_000;
export const MAX_BYTES = 256 << 20;
/** A server must keep idempotency keys for longer than this. */
export const MAX_AGE_MS = 7 * 24 * 3600 * 1000;

/** An entry this large is stored in a transaction of its own, so that smaller ones do not share its refusal. */
const LARGE_BYTES = 16 << 10;
/**
 * Chromium refuses every write whose check of the quota is answered together with that of a write that is too large,
 * and for a moment afterwards may still count that write as stored.
 */
const STORE_TRIES = 4;

/** A durable call in the form in which it is stored. */
interface Draft {
  record: Stored;
  request: StoredRequest;
  /** Reads a body that is not a string into `request`. */
  read?(): Promise<void>;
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

/** Throws if the call cannot be stored. Its account is left to be filled in. */
export function draftOf(call: FetchCall, options: OutboxOptions): Draft {
  if (call.flags & ONE_SHOT) throw outboxError("not-storable", "a stream body cannot be durable: pass a Blob");
  // This throws what fetch would, and so refuses a URL with a user name or password.
  const copy = call.copy();
  const { method, url, mode, credentials, cache, redirect, referrer, referrerPolicy, integrity } = copy;
  if (mode === "no-cors")
    throw outboxError("not-storable", 'a "no-cors" write cannot be durable: its answer cannot be read');
  const headers = [...copy.headers];
  checkStorable(headers, options.store);
  const { latest, serial, priority, attemptTimeout, announce, collapse = method !== "PATCH" } = call.options;
  const { size = 0, init: given } = call.args ?? {};
  const init = { mode, credentials, cache, redirect, referrer, referrerPolicy, integrity };
  // A string is taken as it is: reading takes a task, which a closing page may not have.
  const body = typeof given?.body === "string" ? given.body : null;
  const request: StoredRequest = { headers, body, init: { ...init, priority, attemptTimeout, announce } };
  const createdAt = Date.now();
  const otherBytes = `${url}${headers}`.length;
  const record: Stored = {
    seq: 0,
    id: randomId(),
    account: "",
    method,
    url,
    latest,
    serial,
    collapse,
    signed: !!options.headers,
    lines: linesOf(call),
    queues: [],
    bytes: (size || 0) + otherBytes,
    state: "waiting",
    createdAt,
    expiresAt: createdAt + MAX_AGE_MS,
    notBefore: 0,
    holder: "",
    init: initOf(request, { cost: call.cost, group: call.options.group }),
  };
  const read = async () => {
    request.body = await (given?.formFields ? await bodyOf(copy, given) : copy).arrayBuffer();
    record.bytes = request.body.byteLength + otherBytes;
  };
  return { record, request, read: body === null && size !== 0 ? read : undefined };
}

interface Arrival extends Draft {
  ready?: boolean;
  refuse(error: unknown): void;
}

/** Stores durable calls in call order, within the outbox's bounds. Small ones made together share a transaction. */
export class Intake {
  readonly #entries: Entries;
  readonly #peers: Peers;
  /** In call order, until a transaction is begun for them. */
  readonly #arrivals = new Set<Arrival>();
  /** Admitted, and not yet stored. */
  #count = 0;
  #bytes = 0;
  /** Of the bodies being read into memory, before they can be admitted. */
  #readingBytes = 0;
  #flushing = false;
  /** The batch whose transaction was begun last, until it ends. */
  #newest?: Arrival[];

  constructor(entries: Entries, peers: Peers) {
    this.#entries = entries;
    this.#peers = peers;
  }

  async take(item: Item, draft: Draft, refuse: Arrival["refuse"]): Promise<void> {
    const { record } = draft;
    const { bytes } = record;
    const entries = this.#entries;
    const arrival: Arrival = { ...draft, refuse };
    this.#arrivals.add(arrival);
    entries.arriving.set(record.id, item);
    item.storedIn = this.#peers.stretch();
    this.#readingBytes += bytes;
    try {
      const fits = this.#bytes + this.#readingBytes <= MAX_BYTES;
      await Promise.all([fits ? draft.read?.() : Promise.reject(full()), item.owned, entries.load()]);
      if (entries.items.size + this.#count >= MAX_ENTRIES || entries.bytes + this.#bytes + record.bytes > MAX_BYTES)
        throw full();
      this.#reserve(record, 1);
      arrival.ready = true;
    } catch (error) {
      this.#arrivals.delete(arrival);
      refuse(error);
    }
    this.#readingBytes -= bytes;
    if (!this.#flushing) queueMicrotask(() => this.#flush());
    this.#flushing = true;
  }

  #reserve({ bytes }: Stored, sign: number) {
    this.#count += sign;
    this.#bytes += sign * bytes;
  }

  #flush() {
    this.#flushing = false;
    const batches: Arrival[][] = [[]];
    for (const arrival of this.#arrivals) {
      if (!arrival.ready) break;
      this.#arrivals.delete(arrival);
      if (arrival.record.bytes > LARGE_BYTES) batches.push([arrival], []);
      else batches.at(-1)?.push(arrival);
    }
    for (const batch of batches) if (batch.length) void this.#store(batch);
  }

  async #store(batch: Arrival[]) {
    const records = batch.map(({ record }) => record);
    for (const record of records) Object.assign(record, { holder: this.#peers.enter(), queues: queuesOf(record) });
    this.#newest = batch;
    await this.#add(batch, STORE_TRIES).then(
      () => this.#entries.added(records),
      (error) => batch.map(({ refuse }) => refuse(error)),
    );
    if (this.#newest === batch) this.#newest = undefined;
    for (const record of records) this.#reserve(record, -1);
  }

  /** Another try keeps the order only if nothing has been begun since. */
  #add(batch: Arrival[], tries: number): Promise<void> {
    return this.#entries.database.add(batch).catch((error: OutboxError) => {
      if (error.code !== "outbox-full" || this.#newest !== batch || tries === 1) throw error;
      return this.#add(batch, tries - 1);
    });
  }
}
