import { type Call, type CallHost, type Engine, type Message, quoted, RELEASED, WAITING } from "../call/call.js";
import * as clock from "../call/clock.js";
import * as C from "../call/constants.js";
import { type GovernorErrorCode, rejection } from "../call/errors.js";
import type { FetchCall } from "../call/fetch-call.js";
import type { Outcome } from "../call/verdict.js";
import type { Exports, Instance } from "./instance.js";
import { recall, remember, remembers } from "./memory.js";
import { isHttp1, originOf } from "./protocol.js";
import { sharesTabs } from "./tabs.js";

/** The wall clock gaining this much on the monotonic one means that the computer slept. */
const SLEEP_MS = 1000;

const orDefault = (value: unknown) => (typeof value === "number" ? Math.min(value, C.NEVER) : C.DEFAULT);

/** Carries events into the WebAssembly core and its actions out. It owns the governor's one timer. */
export class Core implements Engine {
  readonly #host: CallHost;
  readonly #instance: Instance;
  readonly #go: Exports;
  /** By id. Ids are used again, so that the core's table stays small. */
  readonly #calls: (Call | undefined)[] = [undefined];
  readonly #freeIds: number[] = [];
  #timer?: clock.Timer;
  #era = 0;
  /** The wall clock less the monotonic one. */
  #skew = clock.wallNow() - clock.now();
  #timerAt: number = C.NEVER;
  #stopped = false;

  constructor(host: CallHost, instance: Instance) {
    this.#host = host;
    this.#instance = instance;
    this.#go = instance.exports;
    const { concurrency = 0, rate } = host.options;
    const [tab = 0, seed = 0] = crypto.getRandomValues(new Uint32Array(2));
    const keeps = +remembers(host.options);
    this.#go.configure(
      concurrency,
      host.maxQueue,
      rate?.limit ?? 0,
      rate?.intervalMs ?? 0,
      sharesTabs(host.options) ? tab | 1 : 0,
      seed,
      keeps,
    );
    for (const [scope, path, , savedAt, ...numbers] of keeps ? recall() : [])
      this.#go.recall(clock.now(), instance.write(`${scope}\n${path}`), clock.wallNow() - savedAt, ...numbers);
    // Of the page's own response, script can read only Server-Timing.
    const [page] = (performance.getEntriesByType?.("navigation") ?? []) as PerformanceResourceTiming[];
    const timings = page?.serverTiming?.map(({ name, description }) => `\n${name}:${description}`);
    if (page && timings) this.#go.page(clock.now(), instance.write(originOf(page.name) + timings.join("")));
    globalThis.addEventListener?.("online", this);
  }

  /** Calls the module. If it traps, the host goes back to the fallback. */
  #use<T>(use: (go: Exports, now: number) => T): T | undefined {
    const now = clock.now();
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

  #checkSleep(now: number) {
    const skew = clock.wallNow() - now;
    if (skew > this.#skew + SLEEP_MS) this.#go.slept(skew - this.#skew);
    this.#skew = skew;
  }

  hear(message: Message | undefined, at: number): void {
    this.#event((go, now) =>
      message
        ? (typeof message === "string" ? go.written : go.receive)(
            now,
            this.#instance.write(message),
            clock.wallNow() - at,
          )
        : go.greet(),
    );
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
      if (call.url) this.#checkSleep(now);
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
        call.cost,
      );
    } catch (error) {
      host.lose(error);
    }
  }

  finish(call: Call): void {
    const { status, facts, fields, at } = call.outcome as Outcome;
    const now = clock.now();
    this.#host.now = now;
    try {
      if (at) this.#checkSleep(now);
      this.#go.finish(
        now,
        call.id,
        status,
        facts,
        this.#instance.write(fields),
        at ? clock.wallNow() : 0,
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

  /** Tells the core of a response that the fallback delivered. */
  overhear(call: Call, { status, facts, fields, at = 0 }: Outcome): void {
    this.#use((go, now) =>
      go.overhear(
        now,
        now - call.sentAt,
        call.flags,
        status,
        facts,
        this.#instance.write(`${fields}\0${call.text}`),
        clock.wallNow(),
        now - at,
      ),
    );
  }

  release(call: Call, body: number): void {
    this.#use((go, now) => go.release(now, call.id, body));
  }

  abort(call: Call): void {
    this.#use((go, now) => go.abort(now, call.id));
  }

  update(call: Call, waitMs?: number): void {
    this.#use((go, now) => go.update(now, call.id, call.flags, orDefault(waitMs)));
  }

  requeue(call: Call): void {
    this.#use((go, now) => go.requeue(now, call.id));
  }

  rush(call: Call, urgency: number): void {
    this.#use((go, now) => go.rush(now, call.id, urgency));
  }

  steer(order: number, key?: string): void {
    this.#use((go, now) => go.steer(now, order, this.#instance.write(quoted(key))));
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
      case C.SWAP:
        return call.swap();
      case C.JUDGE:
        return call.entryHooks?.judged((action >> 5) & 15, value, this.#calls[value] as FetchCall);
      case C.FORGET:
        this.#calls[call.id] = undefined;
        this.#freeIds.push(call.id);
        call.id = 0;
        return call.forget();
      case C.CHECK_PROTOCOL:
        return isHttp1(call.url) && go.http1(call.id);
      case C.TIME_OUT:
        return call.timeOut();
      case C.REMEMBER:
        return remember(JSON.parse(this.#instance.text(go.limits(clock.wallNow()))));
      case C.WARN_HIDDEN:
        return console.warn(
          `flyball: ${originOf(call.url)} limits requests but hides its headers, so the rate is being guessed. Have it ` +
            "send CORS headers on refusals too, with Access-Control-Expose-Headers: Retry-After, RateLimit, RateLimit-Policy, Date.",
        );
      case C.BROADCAST:
        return this.#host.post(this.#instance.bytes(go.message()));
    }
  }

  /** A timer that is early is left alone: setting one for every call would cost more than the odd empty tick. */
  #setTimer(at: number) {
    if (at < this.#timerAt || (this.#timer && (at >= C.NEVER || this.#era !== clock.era))) {
      this.#timer?.stop();
      this.#timerAt = at;
      this.#era = clock.era;
      const tick = () => {
        this.#timer = undefined;
        this.#timerAt = C.NEVER;
        this.#event((go, now) => {
          go.tick(now);
          this.#checkSleep(now);
        });
      };
      this.#timer = at < C.NEVER ? clock.setTimer(at, tick) : undefined;
    }
    // In Node, the timeout of a body that nobody is reading must not keep the process alive.
    this.#timer?.handle[this.#host.queued + this.#host.inFlight ? "ref" : "unref"]?.();
  }

  stop(): void {
    this.#stopped = true;
    this.#timer?.stop();
    globalThis.removeEventListener?.("online", this);
  }
}
