import { type Call, type Engine, type Message, RELEASED, WAITING } from "./call/call.js";
import { now } from "./call/clock.js";
import { DEFAULT_MAX_QUEUE, DURABLE, HELD, PAUSE, REPEATED, SENT, STREAMING, UNREAD, WRITE } from "./call/constants.js";
import { defer } from "./call/defer.js";
import { GovernorError } from "./call/errors.js";
import type { OutboxHooks, OutboxHost } from "./call/fetch-call.js";
import { follow } from "./call/signals.js";
import type { Snapshot, TraceEvent, TraceListener } from "./call/types.js";
import { Core } from "./engine/core.js";
import { Fallback } from "./engine/fallback.js";
import { Instance } from "./engine/instance.js";
import { loadModule } from "./engine/load.js";
import { sharesTabs, Tabs } from "./engine/tabs.js";
import { Writes } from "./fetch/page.js";
import type { RequestCall } from "./fetch/request.js";
import type { GovernorOptions } from "./types.js";

/** How long calls wait for the core before the app goes on without it. */
const LOAD_TIMEOUT_MS = 10_000;

/** One governor's calls and listeners, and whichever engine is deciding for them. */
export class Host implements OutboxHost {
  engine: Engine;
  state: Snapshot["core"] = "loading";
  closed = false;
  outboxHooks!: OutboxHooks;
  /** The time of the latest event. */
  now = 0;
  queued = 0;
  inFlight = 0;
  /** In call order. */
  readonly calls = new Set<Call>();
  readonly writes = new Writes(this);
  readonly subscribers = new Set<(snapshot: Snapshot) => void>();
  readonly tracers = new Set<TraceListener>();
  readonly firstFetch = globalThis.fetch;
  /** The global fetch that `install` has replaced. */
  replaced?: typeof fetch;
  readonly wrapped = new Set<Call>();
  readonly paused = new Set<string | undefined>();
  readonly maxQueue: number;
  readonly ready: Promise<void>;
  readonly #tabs?: Tabs;
  #refuseReady!: (error: unknown) => void;
  readonly #loadTimer = setTimeout(() => this.lose(new Error("it has not arrived in 10 s")), LOAD_TIMEOUT_MS);
  #stepping = false;
  #stepAgain = false;
  #stepQueued = false;

  constructor(
    readonly options: GovernorOptions,
    readonly governed: typeof fetch,
  ) {
    this.engine = new Fallback(this, true);
    this.maxQueue = options.maxQueue ?? DEFAULT_MAX_QUEUE;
    this.ready = new Promise((resolve, reject) => {
      this.#refuseReady = reject;
      loadModule(options.wasm)
        .then((module) => (this.closed ? undefined : new Instance().start(module)))
        .then((instance) => {
          if (!instance || this.closed) return;
          this.#handOver(new Core(this, instance), "ready");
          resolve();
        })
        .catch((error) => this.lose(error));
    });
    this.ready.catch(() => {});
    if (!sharesTabs(options)) return;
    this.#tabs = new Tabs((message, at) => {
      const hear = () => this.engine.hear?.(message, at);
      // A retry that waits for the core must not undo a write that another tab makes meanwhile.
      if (typeof message === "string") this.ready.then(hear, hear);
      else hear();
    });
  }

  post(message: Message): void {
    this.#tabs?.send(message);
  }

  get fetch(): typeof fetch {
    const send = this.options.fetch ?? this.replaced ?? globalThis.fetch;
    return send === this.governed ? this.firstFetch : send;
  }

  /** The core could not be loaded, or has trapped. */
  lose(cause: unknown): void {
    if (this.closed || this.state === "failed") return;
    const error = new Error(
      `flyball: running without its core, so nothing is debounced, paced or retried. ${cause}. Serve this version's ` +
        "flyball.wasm beside the script or pass its URL as `wasm`, and allow 'wasm-unsafe-eval' in the CSP's script-src.",
      { cause },
    );
    console.error(error.message);
    this.#refuseReady(error);
    this.#handOver(new Fallback(this, false), "failed");
  }

  #handOver(engine: Engine, state: Snapshot["core"]) {
    const previous = this.engine;
    clearTimeout(this.#loadTimer);
    previous.stop();
    this.engine = engine;
    this.state = state;
    this.now = now();
    const calls = [...this.calls];
    for (const key of this.paused) engine.steer(PAUSE, key);
    // The engine changes again if the core traps on the way.
    const each = (give: (call: Call) => void) => {
      for (const call of calls) if (this.engine === engine) give(call);
    };
    each((call) => (call.failure && call.phase !== SENT ? call.forget() : engine.submit(call)));
    if (engine instanceof Core) for (const heard of (previous as Fallback).overheard) engine.overhear(...heard);
    each((call) => {
      if (!this.calls.has(call)) return;
      if (call.failure) engine.abort(call);
      if (call.outcome) engine.finish(call);
      else if (call.phase === RELEASED) engine.release(call, UNREAD);
      else if (call.streaming) engine.release(call, STREAMING);
    });
    this.step();
  }

  /** Makes a call and hands it to the engine. Whatever `make` throws becomes the promise's rejection, as with fetch. */
  submit<T>(make: () => Call): Promise<T> {
    return new Promise((resolve, reject) => {
      const call = make();
      const { signal } = call.options;
      if (signal?.aborted) {
        // Bad arguments come first, as with fetch, and a body that is a stream is cancelled.
        if (call.method)
          (call as RequestCall)
            .copy()
            .body?.cancel(signal.reason)
            .catch(() => {});
        throw signal.reason;
      }
      if (this.closed) throw new GovernorError("closed");
      call.resolve = resolve;
      call.reject = reject;
      if (call.method && this.outboxHooks.holds(call as RequestCall)) call.flags |= HELD;
      this.calls.add(call);
      this.queued++;
      // The outbox minds a durable caller's signal.
      if (signal && !(call.flags & DURABLE)) follow(signal, call);
      this.emit("called", call);
      this.engine.submit(call);
      if ((call.flags & (WRITE | REPEATED)) === WRITE && this.calls.has(call)) this.writes.watch(call as RequestCall);
      call.stepAtHome();
    });
  }

  remove(call: Call): void {
    this.calls.delete(call);
    this.unwatch(call);
  }

  unwatch(call: Call): void {
    if (call.flags & WRITE) this.writes.delete(call as RequestCall);
  }

  count(phase: number, change: number): void {
    if (phase === WAITING) this.queued += change;
    else if (phase !== RELEASED) this.inFlight += change;
  }

  /** Lets the engine act. Acting runs the app's code, whose own calls are taken up when it returns. */
  step(first?: () => void): void {
    const nested = this.#stepping;
    this.#stepping = true;
    first?.();
    this.#stepAgain = true;
    if (nested) return;
    while (this.#stepAgain) {
      this.#stepAgain = false;
      this.engine.step();
    }
    this.#stepping = false;
    this.writes.update();
    if (this.subscribers.size) defer(this);
  }

  /** Steps in a microtask, so that of several calls aborted together, none is started in between. */
  stepSoon(): void {
    if (this.#stepQueued) return;
    this.#stepQueued = true;
    Promise.resolve().then(() => {
      this.#stepQueued = false;
      this.step();
    });
  }

  snapshot(): Snapshot {
    return { queued: this.queued, inFlight: this.inFlight, core: this.state, scopes: this.engine.scopes() };
  }

  nextTask(): void {
    const snapshot = this.snapshot();
    for (const subscriber of this.subscribers) guarded(subscriber, snapshot);
  }

  emit(event: TraceEvent, call: Call, detail?: unknown): void {
    if (this.tracers.size) for (const tracer of this.tracers) guarded(tracer, event, call, detail);
  }

  close(): void {
    if (this.closed) return;
    const error = new GovernorError("closed");
    this.closed = true;
    clearTimeout(this.#loadTimer);
    this.#refuseReady(error);
    this.engine.stop();
    this.#tabs?.close();
    for (const call of this.calls) {
      // Aborting a write that has been sent could not take it back, only hide whether it was applied.
      const sentWrite = call.flags & WRITE && call.phase === SENT;
      if (sentWrite && !call.failure) continue;
      // A response that has been delivered, and is not being read, is the caller's to keep.
      if (call.reject) call.fail(error);
      if (call.failure && !sentWrite) call.discard();
      call.forget();
    }
    this.#handOver(new Fallback(this, false), this.state);
    this.outboxHooks.close?.();
  }
}

/** A listener's error is reported as uncaught, and does not stop the governor. */
function guarded<A extends unknown[]>(listener: (...args: A) => void, ...args: A): void {
  try {
    listener(...args);
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}
