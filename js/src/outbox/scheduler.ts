import type { FetchCall } from "../call/fetch-call.js";
import type { Change } from "./database.js";
import { type Item, meet } from "./item.js";
import { type Outcomes, rejectCallers } from "./outcomes.js";
import type { Parts } from "./parts.js";
import { isHeld, isSent, PLAIN_WAIT_MS } from "./port.js";

/**
 * Keeps the engine's calls true to the entries: one for each of the current owner's, held while another tab has its
 * lease. It looks at an item only when something has changed for it, and sets no timer when idle.
 */
export class Scheduler {
  /** Waiting entries that are another account's. */
  readonly dormant = new Set<Item>();
  /** Calls that are not durable, and wait to learn which entries are ahead of them. */
  readonly held = new Set<FetchCall>();
  /** The entries have been read, or cannot be. */
  loaded = false;
  readonly #parts: Parts;
  readonly #outcomes: Outcomes;
  readonly #changed = new Set<Item>();
  /** The account under which each of those calls was let go. */
  readonly #behind = new WeakMap<FetchCall, string>();
  /** The account when it was last asked for. */
  #account = "";
  #stepping = false;
  #stepAgain = false;

  constructor(parts: Parts, outcomes: Outcomes) {
    this.#parts = parts;
    this.#outcomes = outcomes;
  }

  consider(...items: Item[]): void {
    for (const item of items) this.#changed.add(item);
    this.#stepAgain = true;
    if (!this.#stepping) void this.#step();
  }

  /** Ends an item's backoff. */
  hurry(item: Item): void {
    item.nextAt = 0;
    item.toldAt = undefined;
    this.consider(item);
  }

  async #step() {
    const { entries, peers, port } = this.#parts;
    this.#stepping = true;
    while (this.#stepAgain) {
      await undefined; // Changes made together are weighed together.
      this.#stepAgain = false;
      // Only the calls that were made before the owner is asked for are let go on its answer.
      const held = this.loaded ? [...this.held] : [];
      const due = new Set(this.#changed);
      const asked = entries.waiting + entries.arriving.size > 0;
      const account = asked ? await this.#parts.account().catch(() => "") : this.#account;
      const switched = account !== this.#account;
      const items = new Set([...this.#changed, ...(switched ? entries.items.values() : [])]);
      this.#account = account;
      port.host.step(() => {
        // Their owner's entries are leaving the engine, and they must not go first if the owner comes back.
        if (switched) port.disown((call) => (this.#behind.get(call) ?? account) !== account);
        for (const call of asked ? held : []) this.#behind.set(call, account);
        for (const item of items)
          if (item.call && !isHeld(item.call) && !this.#isFree(item)) port.steer(item.call, true);
        const unplaced = this.#place([...items]);
        for (const item of items)
          if (!unplaced.has(item) && (due.has(item) || !this.#changed.has(item))) this.#tend(item);
        for (const call of held) if (this.held.delete(call)) port.steer(call, false);
      });
      if (!entries.waiting) peers.rest();
      if (!entries.arriving.size && !entries.database.updating && !entries.uses(peers.self)) peers.leave();
    }
    this.#stepping = false;
    if (port.host.closed) this.#finish();
  }

  #isOurs(item: Item) {
    const { entries, options, port } = this.#parts;
    const { account, signed } = item.record;
    const sendable = account === this.#account && (!signed || options.headers) && !port.host.closed;
    return entries.isWaiting(item) && sendable && !item.replacedBy && !item.cancelled;
  }

  #isFree(item: Item) {
    return this.#isOurs(item) && this.#parts.peers.yields(item.record.holder);
  }

  /** Returns the items that must wait for their call, because a later entry on their lines is in flight. */
  #place(items: Item[]): Set<Item> {
    const { entries, port } = this.#parts;
    const wanted = items.filter((item) => !item.call && !item.busy && this.#isOurs(item));
    const sent = wanted.length ? [...entries.items.values()].filter(isSent) : [];
    const unplaced = new Set(
      wanted.filter((item) => sent.some((other) => other.record.seq > item.record.seq && meet(item, other))),
    );
    if (wanted.length) port.place(wanted.filter((item) => !unplaced.has(item)));
    for (const item of unplaced) this.#changed.add(item);
    return unplaced;
  }

  #tend(item: Item) {
    const { entries, peers, port } = this.#parts;
    const { record, call } = item;
    this.#changed.delete(item);
    this.dormant.delete(item);
    clearTimeout(item.timer);
    if (item.busy || isSent(item) || entries.arriving.has(record.id)) return;
    if (!this.#isOurs(item)) return this.#setAside(item);
    if (!this.#isFree(item)) return peers.watch(record.holder);
    const at = Math.min(Math.max(record.notBefore, item.nextAt), record.expiresAt);
    const waitMs = Math.max(at - Date.now(), 0);
    if (record.expiresAt <= Date.now()) this.#outcomes.work(item, () => this.#outcomes.expire(item));
    else if (call && (isHeld(call) || at !== item.toldAt)) {
      item.toldAt = at;
      if (!port.steer(call, false, waitMs)) this.#lookAgain(item, waitMs);
    }
  }

  #lookAgain(item: Item, ms = PLAIN_WAIT_MS) {
    item.timer = setTimeout(() => this.consider(item), Math.min(ms, PLAIN_WAIT_MS));
  }

  /** An item is not this page's to send. */
  #setAside(item: Item) {
    const { entries, peers, port } = this.#parts;
    port.withdraw(item);
    if (port.host.closed) return rejectCallers(item, port.error("closed"));
    if (!entries.isWaiting(item)) return this.#outcomes.orphan(item);
    const { record } = item;
    const { self } = peers;
    const change = (to: Change) => this.#outcomes.work(item, () => entries.update(record, to));
    if (item.cancelled) return change(null);
    if (item.replacedBy && !peers.yields(record.holder)) return peers.watch(record.holder);
    this.dormant.add(item);
    if (self && record.holder === self) change((now) => (now.holder === self ? { ...now, holder: "" } : undefined));
    // Nothing announces that its owner is back, and here somebody is waiting.
    else if (item.callers.some(({ settled }) => !settled)) this.#lookAgain(item);
  }

  /** The governor has closed. Calls on their way into storage get there, and attempts in flight are seen out. */
  #finish() {
    const { entries, peers } = this.#parts;
    if (entries.arriving.size || [...entries.items.values()].some((item) => item.busy || item.call)) return;
    peers.close();
    entries.database.close();
  }
}
