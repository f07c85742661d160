import { builtin } from "./platform.js";

/** The longest delay that `setTimeout` can hold. */
const MAX_DELAY_MS = 2 ** 31 - 1;
/** A real timer is never this early. */
const EARLY_MS = 2;

let source: unknown;
let timers: unknown;
let offset = 0;
let latest = 0;

/** Counts the times that the clock or the timers have been replaced, as a test's fake ones do. */
export let era = 0;

/** Milliseconds that never go back, and go on from where they were under whichever clock is installed. */
export function now(): number {
  const clock = performance;
  const time = clock.now();
  if (source !== clock.now || timers !== setTimeout) {
    if (era++) offset = latest - time;
    source = clock.now;
    timers = setTimeout;
  }
  latest = Math.max(latest, time + offset);
  return latest;
}

export interface Timer {
  stop(): void;
  /** Node's. */
  handle: { ref?(): void; unref?(): void };
}

/** Runs `act` at a time on {@link now}, which is moved up to it if the timers run ahead of the clock. */
export function setTimer(at: number, act: () => void): Timer {
  const clear = clearTimeout;
  const due = Math.min(at, now() + MAX_DELAY_MS);
  const handle = setTimeout(
    () => {
      if (due - now() >= EARLY_MS) latest = due;
      act();
    },
    Math.ceil(due - latest),
  );
  return { handle: handle as Timer["handle"], stop: () => clear(handle) };
}

const apart = builtin<{ AsyncLocalStorage: { snapshot(): (read: () => number) => number } }>(
  "async_hooks",
)?.AsyncLocalStorage.snapshot();

/** The wall clock, read outside the caller's async context: Next.js fails a prerender in which it is read. */
export const wallNow = () => (apart ? apart(Date.now) : Date.now());
