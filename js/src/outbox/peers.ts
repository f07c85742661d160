import type { Answer } from "./answer.js";
import type { Ref } from "./database.js";
import { OUTBOX_DATABASE } from "./database-name.js";
import { ignore } from "./errors.js";
import { FORMAT_VERSION, randomId } from "./format.js";

const CHANNEL = `${OUTBOX_DATABASE}-${FORMAT_VERSION}`;
const LIFECYCLE = ["freeze", "resume", "pagehide", "pageshow"];
const PING_MS = 1000;
/** A holder that misses this many pings in a row has crashed or is frozen. Counted, since the asker may stall too. */
const MAX_MISSED = 5;

/** What one outbox tells the others on the origin. */
export interface News {
  /** Entries to read again. */
  changed?: Ref[];
  /** Entries to send without further backoff. */
  hurry?: string[];
  replaced?: [older: string, newer: Ref];
  answered?: [id: string, answer: Answer];
  /** Asks a holder for a sign of life. */
  ping?: string;
  left?: boolean;
}

interface Listener {
  hear(news: News): void;
  /** Whether any entry is still leased to this holder. */
  holds(holder: string): boolean;
  /** Whether a caller here waits for this entry. */
  awaits(id: string): boolean;
  /** A holder's leases have ended, or news has been missed. */
  lapsed(): void;
}

const lockOf = (holder: string) => `${OUTBOX_DATABASE} ${holder}`;

/**
 * The other tabs, workers and governors. A lease lasts while its holder answers pings, which needs no clock and
 * works in a background tab, whose timers are throttled. Where there are Web Locks, a closed tab is noticed at once.
 */
export class Peers {
  /** Our name on leases, or `""` while we hold none. Each busy spell has a new one. */
  self = "";
  readonly #listener: Listener;
  readonly #listening = new AbortController();
  readonly #watched = new Map<string, { missed: number; stop(): void }>();
  readonly #gone = new Set<string>();
  #channel?: BroadcastChannel & { unref?(): void };
  #locked?: Promise<unknown>;
  #unlock = ignore;
  /** While the page is frozen: the news that callers here are waiting for. */
  #saved?: News[];
  #stretch = 0;
  #aliveAt = 0;

  constructor(listener: Listener) {
    this.#listener = listener;
    this.#open();
    for (const type of LIFECYCLE)
      globalThis.addEventListener?.(type, this, { capture: true, signal: this.#listening.signal });
  }

  #open() {
    this.#channel = new BroadcastChannel(CHANNEL);
    this.#channel.unref?.();
    this.#channel.onmessage = ({ data }: MessageEvent<News & { from: string }>) => {
      if (this.#saved) {
        if (this.#listener.awaits((data.answered ?? data.replaced)?.[0] ?? "")) this.#saved.push(data);
        return;
      }
      const watch = this.#watched.get(data.from);
      if (watch) watch.missed = 0;
      this.#gone.delete(data.from);
      if (data.left && watch) this.#lapse(data.from);
      else if (!data.ping) this.#listener.hear(data);
      else if (data.ping === this.self) this.post({});
    };
  }

  /**
   * Chromium delivers messages to a frozen page, though its timers and transactions stand still. So it must neither
   * answer for its leases nor begin a transaction, which would hold up every other tab's. A lock or a message would
   * keep a page from the back/forward cache.
   */
  handleEvent({ type, persisted }: PageTransitionEvent): void {
    if (type === "pagehide" && persisted) this.#hangUp();
    if (type === "pagehide" || persisted === false) return;
    const saved = this.#saved;
    this.#saved = type === "freeze" ? [] : undefined;
    this.#stretch++;
    this.rest();
    if (this.#saved) return;
    if (!this.#channel) this.#open();
    for (const news of saved ?? []) this.#listener.hear(news);
    this.#listener.lapsed();
  }

  /** Returns the name to put on a lease. */
  enter(): string {
    if (this.self) return this.self;
    this.self = randomId();
    const left = new Promise<void>((resolve) => {
      this.#unlock = resolve;
    });
    this.#locked = new Promise((granted) => {
      const hold = () => {
        granted(true);
        return left;
      };
      (navigator.locks?.request(lockOf(this.self), hold) ?? Promise.reject()).catch(granted);
    });
    return this.self;
  }

  /** Numbers the stretches of time in which we were answering pings throughout, and so cannot have lost a lease. */
  stretch(): number {
    if (Math.abs(Date.now() - this.#aliveAt) > PING_MS) this.#stretch++;
    this.#aliveAt = Date.now();
    return this.#stretch;
  }

  /** Ends all our leases. */
  leave(): void {
    this.#unlock();
    this.self = "";
  }

  /** Waits for our lock, so that nobody who hears of a lease takes its holder for dead. */
  post(news: News): void {
    const from = this.self;
    Promise.resolve(this.#locked).then(() => {
      const channel = this.#channel ?? new BroadcastChannel(CHANNEL);
      channel.postMessage({ ...news, from });
      if (channel !== this.#channel) channel.close();
    });
  }

  /** Whether a lease is ours or may be taken. */
  yields(holder: string): boolean {
    return !holder || holder === this.self || this.#gone.has(holder);
  }

  /** Finds out when another's leases end. */
  watch(holder: string): void {
    if (this.#watched.has(holder)) return;
    const waiting = new AbortController();
    const timer = setInterval(() => {
      if (!this.#listener.holds(holder)) watch.stop();
      else if (++watch.missed > MAX_MISSED) this.#lapse(holder);
      else this.post({ ping: holder });
    }, PING_MS);
    const watch = {
      missed: 0,
      stop: () => {
        clearInterval(timer);
        waiting.abort();
        this.#watched.delete(holder);
      },
    };
    this.#watched.set(holder, watch);
    const freed = () => waiting.signal.aborted || this.#lapse(holder);
    navigator.locks?.request(lockOf(holder), { mode: "shared", signal: waiting.signal }, freed).catch(ignore);
  }

  #lapse(holder: string) {
    this.#watched.get(holder)?.stop();
    this.#gone.add(holder);
    this.#listener.lapsed();
  }

  /** Nothing is waiting, so nobody's leases matter. */
  rest(): void {
    for (const watch of this.#watched.values()) watch.stop();
    this.#gone.clear();
  }

  #hangUp() {
    if (this.self) this.#channel?.postMessage({ from: this.self, left: true });
    this.#channel?.close();
    this.#channel = undefined;
    this.leave();
    this.rest();
  }

  close(): void {
    this.#listening.abort();
    this.#hangUp();
  }
}
