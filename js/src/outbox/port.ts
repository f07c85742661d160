// The one place where the outbox meets the engine. Each entry that may be sent has a call there, and the engine gives
// its order, the verdict on each answer and the time of the next attempt.
import type { WAITING } from "../call/call.js";
import * as C from "../call/constants.js";
import type { rejection } from "../call/errors.js";
import { type EntryHooks, type FetchCall, KEEPALIVE_BYTES, type OutboxHost } from "../call/fetch-call.js";
import type { GovernedInit } from "../call/types.js";
import type { Item } from "./item.js";

export type Verdict = (typeof C.VERDICTS)[keyof typeof C.VERDICTS];
export type CallClass = new (host: OutboxHost, url: string, init: GovernedInit) => FetchCall;

/** What the engine asks of the outbox, and tells it. */
export interface Listener {
  prepare(item: Item): Promise<RequestInit>;
  judged(item: Item, verdict: Verdict, response: Response | undefined, waitMs: number): void;
  replaced(item: Item, newer: Item): void;
  /** The call has been rejected: it was cancelled, or the governor has closed. */
  lost(item: Item, error: unknown): void;
}

/** Without the core, a write that has had no clear answer goes again this often. */
export const PLAIN_WAIT_MS = 5000;
const UNSENT: typeof WAITING = 0;

const pathOf = (url: string) => new URL(url).pathname.replace(/\/$/, "");
const itemOf = (call: FetchCall | undefined) => (call?.entryHooks as (EntryHooks & { item: Item }) | undefined)?.item;

export const isSent = ({ call }: Item): boolean => call?.phase === C.SENT;
export const isHeld = ({ flags }: FetchCall): boolean => !!(flags & C.HELD);
/** Whether the app has made this call as a durable one. */
export const isDurable = ({ flags }: FetchCall): boolean => (flags & (C.DURABLE | C.REPEATED)) === C.DURABLE;

/** Stands in for the core: only an answer that can mean nothing else is final. */
function plainVerdict(status: number, facts: number): Verdict {
  if (status < 0 || status >= 500 || facts & C.REFUSAL || [401, 403, 408, 409, 429].includes(status)) return "again";
  if (facts & C.ELSEWHERE) return "strayed";
  return status >= 400 ? "failed" : status >= 200 && status < 300 ? "accepted" : "strayed";
}

export class Port {
  constructor(
    readonly host: OutboxHost,
    readonly Call: CallClass,
    readonly error: typeof rejection,
    readonly listener: Listener,
  ) {}

  /** Makes a call its entry's, in place of its caller's. */
  attach(call: FetchCall, item: Item): void {
    item.call = call;
    item.toldAt = undefined;
    call.options.signal = call.options.timeout = undefined;
    call.resolve = () => {};
    call.reject = (error) => item.call === call && this.listener.lost(item, error);
    call.entryHooks = {
      item,
      isStored: () => item.record.seq > 0,
      prepare: () => this.listener.prepare(item),
      // Script cannot tell a login page from a receipt. Only a move to the same path, as to https, is believed.
      factsOf: ({ redirected, url }) => (redirected && pathOf(url) !== pathOf(call.url) ? C.ELSEWHERE : 0),
      judged: (code, value = PLAIN_WAIT_MS, other) => {
        if (code === C.REPLACED) return this.listener.replaced(item, itemOf(other) as Item);
        const { status = -1, facts = 0, value: response } = call.outcome ?? {};
        const verdict = code ? C.VERDICTS[code as 1] : plainVerdict(status, facts);
        // The response is ours from here, so the engine must not abort it.
        if (call.outcome) call.attempt = call.outcome = undefined;
        if (verdict !== "again" && verdict !== "paused") call.flags |= C.HELD;
        if (item.record.seq) this.#unload(call, item);
        this.listener.judged(item, verdict, status < 0 ? undefined : (response as Response), value);
      },
    } as EntryHooks;
  }

  /** The body is read from storage for each attempt from here on, and a page that is closing need not hurry it. */
  #unload(call: FetchCall, item: Item) {
    const { url, method, bytes } = item.record;
    item.storedIn = undefined;
    this.host.unwatch(call);
    call.args = { input: url, init: { method }, size: bytes };
    call.flags = (call.flags | C.REPEATED) & ~(bytes > KEEPALIVE_BYTES ? C.LIGHT : 0);
  }

  /**
   * Gives entries held calls, in their order of storing: ahead of the calls of later entries, and of those that have
   * been waiting to learn of them.
   */
  place(items: Item[]): void {
    const rankOf = (call: FetchCall) => call.entryHooks && (itemOf(call)?.record.seq || Infinity);
    const first = items.reduce((least, { record }) => Math.min(least, record.seq), Infinity);
    const calls = [...this.host.calls] as FetchCall[];
    const from = calls.findIndex((call) => (rankOf(call) ?? (isHeld(call) ? Infinity : 0)) > first);
    const ranked = items.map((item): [number, Item | FetchCall] => [item.record.seq, item]);
    const later: typeof ranked = [];
    // A call that is not durable stays just ahead of the entry that follows it.
    for (const call of from < 0 ? [] : calls.slice(from).reverse())
      later.push([rankOf(call) ?? later.at(-1)?.[0] ?? Infinity, call]);
    for (const [, one] of ranked.concat(later.reverse()).sort(([a], [b]) => a - b || 0)) {
      if ("record" in one) this.#submit(one);
      else if (one.phase === UNSENT && (one.entryHooks || !one.attempts) && this.host.calls.delete(one)) {
        this.host.calls.add(one);
        this.host.engine.requeue(one);
      }
    }
  }

  #submit(item: Item) {
    const { url, method, latest, serial, collapse, init } = item.record;
    const options = { ...init, method, latest, serial, collapse, durable: true };
    try {
      const call = new this.Call(this.host, url, latest === undefined ? options : { ...options, debounce: 0 });
      this.#unload(call, item);
      call.flags |= C.HELD;
      void this.host.submit(() => call);
      this.attach(call, item);
    } catch (error) {
      console.error("flyball: a stored write cannot be sent:", error);
    }
  }

  /**
   * Holds a call or lets it go, after `waitMs` if it has been tried. Only the core can keep a wait. Without it the call
   * stays held, and the result is false.
   */
  steer(call: FetchCall, held: boolean, waitMs?: number): boolean {
    const kept = !waitMs || this.host.state === "ready";
    call.flags = held || !kept ? call.flags | C.HELD : call.flags & ~C.HELD;
    this.host.engine.update(call, call.flags & C.REPEATED ? waitMs : undefined);
    return kept;
  }

  /** Rejects the unsent writes that were another owner's. */
  disown(stale: (call: FetchCall) => boolean): void {
    for (const call of [...this.host.calls] as FetchCall[])
      if (call.flags & C.WRITE && call.phase === UNSENT && stale(call)) call.abort(this.error("owner-changed"));
  }

  /** Takes an entry's call out of the engine. */
  withdraw(item: Item, answered?: boolean): void {
    const { call } = item;
    item.call = undefined;
    if (answered && call?.resolve) {
      this.host.emit("resolved", call);
      call.resolve = undefined;
    }
    call?.abort(new DOMException("flyball: the write has left this page's outbox", "AbortError"));
  }
}
