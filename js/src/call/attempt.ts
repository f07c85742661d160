import { builtin } from "./platform.js";

interface Storage<T> {
  run<R>(store: T, act: () => R): R;
  getStore(): T | undefined;
}

/** One attempt's signal, made only if it is asked for. */
export class Attempt {
  /** Set once its task or fetch has settled. */
  ended = false;
  #controller?: AbortController;
  #reason?: [unknown];

  constructor(readonly call: object) {}

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    const { signal } = this.#controller;
    (signal as Marked)[MADE_FOR] = this;
    if (this.#reason) this.#controller.abort(this.#reason[0]);
    return signal;
  }

  abort(reason: unknown): void {
    this.#reason ??= [reason];
    this.#controller?.abort(reason);
  }

  /**
   * Runs the app's code as this attempt. `tracked` follows it across awaits too, where the platform can. That slows
   * every promise, so it is asked for only where nesting could deadlock.
   */
  run<T>(act: () => T, tracked?: unknown): T {
    const outer = running;
    running = this;
    try {
      return tracked && storage ? storage.run(this, act) : act();
    } finally {
      running = outer;
    }
  }
}

const MADE_FOR = Symbol();
type Marked = AbortSignal & { [MADE_FOR]?: Attempt };

const hooks = builtin<{ AsyncLocalStorage: new () => Storage<Attempt> }>("async_hooks");
const storage = hooks && new hooks.AsyncLocalStorage();
let running: Attempt | undefined;

/** Whether {@link parentOf} sees through awaits. */
export const canTrack = !!storage;

/**
 * The call whose attempt is making a new one: it is running now, or has lent its signal. The new call must not wait
 * for the slot that its parent holds.
 */
export function parentOf(signal: AbortSignal | null | undefined): object | undefined {
  const attempt = running ?? (signal as Marked | undefined)?.[MADE_FOR] ?? storage?.getStore();
  return attempt?.ended ? undefined : attempt?.call;
}
