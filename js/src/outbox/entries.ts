import { type Change, Database, type Found, type Ref } from "./database.js";
import { ignore, tell } from "./errors.js";
import type { Stored } from "./format.js";
import { type Item, newItem } from "./item.js";
import type { Peers } from "./peers.js";

/** Entries are read this many to a task, so that a full outbox does not freeze the page. */
const READ_AT_ONCE = 100;

/**
 * Keeps the database, this page's items and the other tabs in step. Every change to an entry goes through it. New
 * entries are learned in their order of storing, so whatever is ahead of a known one is known too.
 */
export class Entries {
  readonly database = new Database(() => {
    this.#lastSeq = 0;
  });
  readonly items = new Map<string, Item>();
  readonly failed = new Set<Item>();
  /** This page's own writes, until they are among `items`. */
  readonly arriving = new Map<string, Item>();
  readonly subscribers = new Set<() => void>();
  bytes = 0;
  readonly #peers: Peers;
  readonly #touched: (item: Item) => void;
  /** How many waiting entries are on each line, and leased to each holder. */
  readonly #counts = new Map<string, number>();
  #lastSeq = 0;
  #loading?: Promise<void>;
  #news?: Ref[];
  #visible = false;

  constructor(peers: Peers, touched: (item: Item) => void) {
    this.#peers = peers;
    this.#touched = touched;
  }

  get waiting(): number {
    return this.items.size - this.failed.size;
  }

  isWaiting(item: Item): boolean {
    return this.items.get(item.record.id) === item && item.record.state === "waiting";
  }

  /** Whether any waiting entry is on this line, or leased to this holder. */
  uses(lineOrHolder: string): boolean {
    return this.#counts.has(lineOrHolder);
  }

  /** Resolves once the entries have been read. A failure is tried again by the next to ask. */
  load(): Promise<void> {
    this.#loading ??= this.reload().catch((error) => {
      this.#loading = undefined;
      throw error;
    });
    return this.#loading;
  }

  /** Reads everything, which also finds what a tab changed and did not live to announce. */
  async reload(): Promise<void> {
    const missing = new Map(this.items);
    await this.#read(0, missing);
    for (const { record } of missing.values()) this.#learn(record, undefined);
  }

  #catchUp() {
    return this.#read(this.#lastSeq);
  }

  /** Learns the entries after `seq`, and takes them out of `unseen`. */
  async #read(seq: number, unseen?: Map<string, Item>): Promise<void> {
    const records = await this.database.after(seq, READ_AT_ONCE);
    for (const record of records) {
      unseen?.delete(record.id);
      this.#learn(record, record);
    }
    const last = records[READ_AT_ONCE - 1];
    if (last) await this.#read(last.seq, unseen);
  }

  /** Takes in entries that this page has just stored together. */
  async added(records: Stored[]): Promise<void> {
    for (const record of records) this.#announce(record);
    if (records[0]?.seq !== this.#lastSeq + 1) await this.#catchUp().catch(ignore);
    for (const record of records) if (this.arriving.has(record.id)) this.#learn(record, record);
  }

  /** Reads again the entries that another tab has changed. */
  async refresh(refs: Ref[]): Promise<void> {
    const known = refs.filter(({ id }) => this.items.has(id));
    await Promise.all([known.length < refs.length && this.#catchUp(), ...known.map((ref) => this.update(ref))]);
  }

  /** Changes an entry, or with no `change` reads it again. */
  async update(ref: Ref, change?: Change, withRequest?: boolean): Promise<Found> {
    const found = await this.database.update(ref, change, withRequest);
    this.#learn(ref, found.record);
    if (found.changed) this.#announce(ref);
    return found;
  }

  #learn({ id }: Ref, record: Stored | undefined) {
    const known = this.items.get(id);
    const item = known ?? (record && (this.arriving.get(id) ?? newItem(record)));
    if (!item) return;
    const shown = ({ state, status, reason, account }: Stored) => `${[state, status, reason, account]}`;
    if (!known || !record || shown(record) !== shown(item.record)) this.#announce();
    if (known) this.#count(item, -1);
    if (record) {
      item.record = { init: item.record.init, ...record };
      this.#lastSeq = Math.max(this.#lastSeq, record.seq);
      this.arriving.delete(id);
      this.#count(item, 1);
    }
    this.#touched(item);
  }

  #count(item: Item, change: 1 | -1) {
    const { id, state, bytes, lines, holder } = item.record;
    this.bytes += change * bytes;
    if (change > 0) this.items.set(id, item);
    else this.items.delete(id);
    if (state === "failed") this.failed[change > 0 ? "add" : "delete"](item);
    else
      for (const key of [holder, ...lines]) {
        const count = (this.#counts.get(key) ?? 0) + change;
        if (count) this.#counts.set(key, count);
        else this.#counts.delete(key);
      }
  }

  /** Tells the other tabs of a change that was made here, or with no `ref` tells the subscribers. */
  #announce(ref?: Ref) {
    if (!this.#news) {
      const changed: Ref[] = [];
      this.#news = changed;
      queueMicrotask(() => {
        this.#news = undefined;
        if (changed.length) this.#peers.post({ changed });
        if (this.#visible) for (const subscriber of this.subscribers) tell(subscriber);
        this.#visible = false;
      });
    }
    if (ref) this.#news.push({ id: ref.id, seq: ref.seq });
    else this.#visible = true;
  }
}
