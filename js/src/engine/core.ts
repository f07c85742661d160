import type { Engine, Owner } from "../call/call.js";
import { type Call, type Outcome, quoted, RELEASED, WAITING } from "../call/call.js";
import * as C from "../call/constants.js";
import { type GovernorErrorCode, rejection } from "../call/errors.js";
import type { FetchCall } from "../call/fetch-call.js";
import type { Exports, Instance } from "./instance.js";
import { Tabs } from "./tabs.js";

/** The longest delay that `setTimeout` can hold. */
const MAX_DELAY_MS = 2 ** 31 - 1;

const orDefault = (value: unknown) => (typeof value === "number" ? Math.min(value, C.NEVER) : C.DEFAULT);

/** Carries events into the WebAssembly core and its actions out. It owns the governor's one timer. */
export class Core implements Engine {
  readonly #host: Owner;
  readonly #instance: Instance;
  readonly #go: Exports;
  readonly #tabs?: Tabs;
  /** By id. Ids are used again, so that the core's table stays small. */
  readonly #calls: (Call | undefined)[] = [undefined];
  readonly #freeIds: number[] = [];
  #timer?: ReturnType<typeof setTimeout> & { ref?(): void; unref?(): void };
  #timerAt: number = C.NEVER;
  #stopped = false;

  constructor(host: Owner, instance: Instance) {
    this.#host = host;
    this.#instance = instance;
    this.#go = instance.exports;
    const { concurrency = 0, rate, tabs = "location" in globalThis } = host.options;
    const [tab = 0, seed = 0] = crypto.getRandomValues(new Uint32Array(2));
    this.#go.configure(concurrency, host.maxQueue, rate?.limit ?? 0, rate?.intervalMs ?? 0, tabs ? tab | 1 : 0, seed);
    if (tabs) this.#tabs = new Tabs((message) => this.#event((go, now) => go.receive(now, instance.write(message))));
    globalThis.addEventListener?.("online", this);
  }

  /** Calls the module. If it traps, the host goes back to the gate. */
  #use<T>(use: (go: Exports, now: number) => T): T | undefined {
    const now = performance.now();
    try {
      if (this.#stopped) return undefined;
      this.#host.now = now;
      return use(this.#go, now);
    } catch (error) {
      this.#host.lose(error);
      return undefined;
    }
  }

  #event(report: (go: Exports, now: number) => unknown) {
    this.#use(report);
    this.#host.step();
  }

  handleEvent(): void {
    this.#event((go, now) => go.online(now));
  }

  // The three that every call passes through are written out, because a closure each would be a tenth of its cost.

  submit(call: Call): void {
    const { options, retry, phase, madeAt } = call;
    const host = this.#host;
    const now = Math.max(madeAt, host.now);
    host.now = now;
    call.id = this.#freeIds.pop() ?? this.#calls.length;
    this.#calls[call.id] = call;
    try {
      this.#go.submit(
        now,
        call.id,
        call.flags | (phase === RELEASED ? C.DELIVERED : phase),
        call.priority,
        this.#instance.write(call.text),
        retry.limit ?? C.DEFAULT,
        orDefault(options.debounce),
        orDefault(options.maxWait),
        orDefault(options.timeout),
        orDefault(options.attemptTimeout),
        orDefault(retry.baseDelayMs),
        orDefault(retry.maxWaitMs),
        now - madeAt,
        phase === WAITING ? 0 : now - call.sentAt,
      );
    } catch (error) {
      host.lose(error);
    }
  }

  finish(call: Call): void {
    const { status, facts, fields, at } = call.outcome as Outcome;
    const now = performance.now();
    this.#host.now = now;
    try {
      this.#go.finish(
        now,
        call.id,
        status,
        facts,
        this.#instance.write(fields),
        at ? Date.now() : 0,
        now - (at ?? now),
      );
    } catch (error) {
      this.#host.lose(error);
    }
  }

  step(): void {
    try {
      while (!this.#stopped) {
        const action = this.#go.next();
        if (action <= 0) {
          this.#setTimer(-action);
          break;
        }
        this.#perform(action);
      }
    } catch (error) {
      this.#host.lose(error);
    }
  }

  /** Tells the core of a response that the gate delivered. */
  overhear(call: Call, { status, facts, fields, at = 0 }: Outcome): void {
    this.#use((go, now) =>
      go.overhear(
        now,
        now - call.sentAt,
        status,
        facts,
        this.#instance.write(`${fields}\0${call.text}`),
        Date.now(),
        now - at,
      ),
    );
  }

  release(call: Call, bodyDone: boolean): void {
    this.#use((go, now) => go.release(now, call.id, +bodyDone));
  }

  abort(call: Call): void {
    this.#use((go, now) => go.abort(now, call.id));
  }

  proceed(call: Call): void {
    this.#use((go, now) => go.proceed(now, call.id));
  }

  rush(call: Call, urgency: number): void {
    this.#use((go, now) => go.rush(now, call.id, urgency));
  }

  cancel(key: string): void {
    this.#use((go, now) => go.cancel(now, this.#instance.write(quoted(key))));
  }

  flush(key: string): void {
    this.#use((go, now) => go.flush(now, this.#instance.write(quoted(key))));
  }

  followed(call: Call): boolean {
    return !!this.#use((go) => go.followed(call.id));
  }

  why(call: Call) {
    return C.REASONS[(this.#use((go, now) => go.why(now, call.id)) ?? 0) - 1];
  }

  scopes() {
    return JSON.parse(this.#use((go, now) => this.#instance.text(go.scopes(now))) ?? "[]");
  }

  #perform(action: number) {
    const go = this.#go;
    const call = this.#calls[action >>> 9] as FetchCall;
    const value = action & 16 ? go.value() : 0;
    switch (action & 15) {
      case C.START:
        return call.start(value);
      case C.DELIVER:
        return call.deliver();
      case C.COPY:
        return call.share(this.#calls[value] as FetchCall);
      case C.REJECT:
        return call.failure ?? call.fail(rejection(C.CODES[(action >> 5) & 15] as GovernorErrorCode, value));
      case C.DISCARD:
        return call.discard();
      case C.FORGET:
        this.#calls[call.id] = undefined;
        this.#freeIds.push(call.id);
        call.id = 0;
        return call.forget();
      case C.CHECK_PROTOCOL:
        return isMultiplexed(call.url) && go.multiplexed(call.id);
      case C.WARN_HIDDEN:
        return console.warn(
          `flyball: ${new URL(call.url).origin} limits requests but hides its headers, so the rate is being guessed. Have it ` +
            "send CORS headers on refusals too, with Access-Control-Expose-Headers: Retry-After, RateLimit, RateLimit-Policy, Date.",
        );
      case C.BROADCAST:
        return this.#tabs?.send(this.#instance.bytes(go.message()));
    }
  }

  /** A timer that is early is left alone: setting one for every call would cost more than the odd empty tick. */
  #setTimer(at: number) {
    if (at < this.#timerAt || (at >= C.NEVER && this.#timer)) {
      clearTimeout(this.#timer);
      this.#timerAt = at;
      const tick = () => {
        this.#timer = undefined;
        this.#timerAt = C.NEVER;
        this.#event((go, now) => go.tick(now));
      };
      this.#timer =
        at < C.NEVER ? setTimeout(tick, Math.min(Math.ceil(at - performance.now()), MAX_DELAY_MS)) : undefined;
    }
    // In Node, the timeout of a body that nobody is reading must not keep the process alive.
    this.#timer?.[this.#host.queued + this.#host.inFlight ? "ref" : "unref"]?.();
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
    this.#tabs?.close();
    globalThis.removeEventListener?.("online", this);
  }
}

/** Script sees the protocol only for its own origin, or for one that sends Timing-Allow-Origin. */
function isMultiplexed(url: string): boolean {
  const origin = url.split("/", 3).join("/");
  return (performance.getEntries() as PerformanceResourceTiming[]).some(
    (entry) => /^h[23]/.test(entry.nextHopProtocol) && entry.name.startsWith(`${origin}/`),
  );
}
