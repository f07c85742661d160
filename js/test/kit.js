import { createGovernor } from "flyball";

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const turn = () => new Promise(setImmediate);

/** A governor whose core has taken over, closed when the test ends. */
export async function govern(t, options) {
  const governor = createGovernor(options);
  t.after(governor.close);
  await governor.ready;
  return governor;
}

/** A governor whose core never arrives. */
function withoutCore(t, options) {
  const loading = t.mock.method(WebAssembly, "compile", () => new Promise(() => {}));
  const governor = createGovernor({ ...options, wasm: new Uint8Array(1) });
  t.after(governor.close);
  return turn().then(() => {
    loading.mock.restore();
    return governor;
  });
}

/** For the tests that both engines must pass: each one's name, and what makes a governor with it. */
export const engines = Object.entries({ fallback: withoutCore, core: govern });

/** Replaces the timers and both clocks, as Vitest and Jest do. Time then passes only through `advance`. */
export function fakeTime(t) {
  let now = 0;
  let lastId = 0;
  const date = Date.now();
  const timers = new Map();
  const mocks = [
    t.mock.method(performance, "now", () => now),
    t.mock.method(Date, "now", () => date + now + time.slept),
    t.mock.method(globalThis, "clearTimeout", (id) => timers.delete(id)),
    t.mock.method(globalThis, "setTimeout", (act, ms = 0) => {
      timers.set(++lastId, { act, at: now + Math.max(ms, 0) });
      return lastId;
    }),
  ];
  const time = {
    slept: 0,
    now: () => now,
    async advance(ms) {
      const end = now + ms;
      for (;;) {
        // A response frees its slot a task after it is delivered.
        for (let i = 0; i < 3; i++) await turn();
        const first = Math.min(...Array.from(timers.values(), ({ at }) => at));
        if (first > end) break;
        now = first;
        for (const [id, timer] of [...timers]) if (timer.at <= now && timers.delete(id)) timer.act();
      }
      now = end;
    },
    restore() {
      for (const { mock } of mocks) mock.restore();
    },
  };
  return time;
}
