// The page's clock. It is the real one until a case freezes it. From then on time passes only when the case
// says, while requests still cross real sockets, so a case can assert exact times on a loaded machine.

const { setTimeout: nativeSet, clearTimeout: nativeClear } = globalThis;
const nativeNow = performance.now.bind(performance);
const nativeDate = Date.now;

/** The browser's own, whatever a case has done to the globals. */
export const real = {
  fetch: globalThis.fetch,
  now: nativeNow,
  sleep: (ms) => new Promise((resolve) => nativeSet(resolve, ms)),
};

const waiters = [];

/** Makes those who are waiting look again. They also look by themselves, but seldom. */
export function changed() {
  for (const wake of waiters.splice(0)) wake();
}

const change = () => new Promise((resolve) => waiters.push(resolve) && nativeSet(resolve, 30));

/** Waits for `condition` to give a truthy value, and returns it. */
export async function until(condition) {
  for (const giveUp = nativeNow() + 90_000; ; await change()) {
    const value = condition();
    if (value) return value;
    if (nativeNow() > giveUp) throw new Error(`never true: ${condition}`);
  }
}

const { port1, port2 } = new MessageChannel();
const turns = [];
port1.onmessage = () => turns.shift()();
const nextTask = () => new Promise((resolve) => port2.postMessage(turns.push(resolve)));

/** Lets everything happen that needs neither time nor the network. */
export async function idle() {
  do {
    await nextTask();
    await nextTask();
  } while ([...timers.values()].some((timer) => timer.immediate));
}

const timers = new Map();
let lastId = 0;
let frozenAt;
let zero = 0;
let dateOffset = 0;
let networkQuiet = () => true;

const now = () => frozenAt ?? nativeNow();

function fire(id) {
  const timer = timers.get(id);
  timers.delete(id);
  clock.fired++;
  timer.callback();
}

function set(callback, delay = 0, ...args) {
  const id = ++lastId;
  // As in a browser, a delay is a 32-bit integer. A fraction of a millisecond still has to pass.
  const ms = delay > 0 && delay < 1 ? 1 : Math.max(0, delay | 0);
  const timer = { callback: () => callback(...args), at: now() + ms, immediate: ms === 0 };
  if (frozenAt === undefined || timer.immediate) timer.handle = nativeSet(fire, ms, id);
  timers.set(id, timer);
  return id;
}

function clear(id) {
  nativeClear(timers.get(id)?.handle);
  timers.delete(id);
}

async function settle() {
  do {
    await until(networkQuiet);
    await idle();
  } while (!networkQuiet());
}

/** Moves to the earliest timer that is due by `limit`, and fires it. */
function step(limit) {
  const [id, timer] = [...timers].sort(([, a], [, b]) => a.at - b.at)[0] ?? [];
  if (!timer || timer.at > limit) return false;
  frozenAt = Math.max(frozenAt, timer.at);
  nativeClear(timer.handle);
  fire(id);
  return true;
}

export const clock = {
  /** Timers fired so far. */
  fired: 0,
  /** Timers set and not yet fired or cleared. */
  get pending() {
    return timers.size;
  },
  /** Milliseconds since the clock was frozen, or since the page began. */
  now: () => now() - zero,
  /** The server's time, in epoch milliseconds. */
  date: () => (frozenAt === undefined ? nativeDate() : Math.floor(clock.frozenDate + clock.now())),

  install() {
    globalThis.setTimeout = set;
    globalThis.clearTimeout = clear;
    globalThis.setInterval = () => {
      throw new Error("setInterval would keep an idle page awake");
    };
    performance.now = now;
    Date.now = () => clock.date() + dateOffset;
  },
  /** Sets what tells the clock that no answer is on its way. */
  waitsFor(quiet) {
    networkQuiet = quiet;
  },
  /** Stops time, on a whole second. Call it before making a governor. */
  freeze() {
    zero = frozenAt = Math.ceil(nativeNow());
    clock.frozenDate = Math.ceil(nativeDate() / 1000) * 1000;
  },
  /** Makes the page's Date run this much ahead of the server's. */
  skew(ms) {
    dateOffset = ms;
  },
  /** Lets time pass until `clock.now()` is `ms`. Answers that are on their way arrive first. */
  async to(ms) {
    do await settle();
    while (step(zero + ms));
    frozenAt = Math.max(frozenAt, zero + ms);
  },
  advance: (ms) => clock.to(clock.now() + ms),
  /** Lets time pass until the promise settles, and returns it. */
  async run(promise) {
    let settled = false;
    const mark = () => {
      settled = true;
      changed();
    };
    promise.then(mark, mark);
    for (await settle(); !settled; await settle()) {
      if (!step(Number.POSITIVE_INFINITY)) await change();
    }
    return promise;
  },
};

/** Sleeps by the page's clock. */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
