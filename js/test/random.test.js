// Seeded random use of the built package, through the fallback, the hand-over and the core.
import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { readFileSync } from "node:fs";
import { mock, test } from "node:test";
import { setImmediate as nextTask, setTimeout as sleep } from "node:timers/promises";
import { createGovernor } from "../dist/index.js";

const module = await WebAssembly.compile(readFileSync(new URL("../dist/flyball.wasm", import.meta.url)));
const SEEDS = Number(process.env.SEEDS ?? 12);

function seeded(seed) {
  const next = () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return seed / 2 ** 32;
  };
  return (...choices) => choices[Math.floor(next() * choices.length)];
}

/** A server that notes any write that overlaps or undoes another to its URL. */
function server(pick, faults) {
  const open = new Set();
  const applied = new Map();
  return async (url, { method, body, signal }) => {
    const write = method === "PUT";
    if (write && open.has(url)) faults.push(`overlapping writes to ${url}`);
    if (write) open.add(url);
    try {
      await sleep(pick(0, 1, 4), undefined, { signal });
    } finally {
      if (write) open.delete(url);
    }
    const status = pick(200, 200, 200, 200, 200, 200, 200, 429, 500);
    if (write && status === 200) {
      if (Number(body) < applied.get(url)) faults.push(`write ${body} undid ${applied.get(url)}`);
      applied.set(url, Number(body));
    }
    return new Response(url, {
      status,
      headers: status === 429 ? { "retry-after-ms": "3", backpressure: "level=0.5" } : {},
    });
  };
}

async function play(seed, wasm) {
  const pick = seeded(seed);
  const faults = [];
  const governor = createGovernor({
    wasm,
    fetch: server(pick, faults),
    concurrency: pick(1, 2, 6),
    maxQueue: pick(4, 1000),
    retry: { baseDelayMs: 1, limit: 2 },
  });
  const lasting = new AbortController();
  const controllers = [];
  const calls = [];
  let newest;
  for (let n = 0; n < 80; n++) {
    if (n === 60) await governor.ready.catch(() => {}); // However slow the machine, the hand-over comes among the calls.
    const url = `http://api.test/${pick("a", "b")}`;
    const own = new AbortController();
    controllers.push(own);
    const common = { signal: pick(undefined, own.signal, lasting.signal), timeout: pick(undefined, undefined, 6) };
    const latest = { latest: "key", debounce: pick(0, 2) };
    const read = async (init) => {
      if (init.latest) newest = n;
      const response = await governor.fetch(url, { ...common, ...init });
      const text = await response.text();
      if (text !== url) faults.push(`${url} was answered with ${text}`);
      if (init.latest && newest !== n) faults.push(`stale read ${n}`);
    };
    const write = (init) =>
      governor.fetch(url, { ...common, ...init, method: "PUT", body: `${n}` }).then((r) => r.text());
    const call = pick(
      () => read({}),
      () => read(latest),
      () => read({ share: true }),
      () => read({ ...latest, share: true }),
      () => write({}),
      () => write(latest),
      () => write({ serial: "line" }),
      () => governor.run(() => sleep(1), { ...common, serial: pick(undefined, "line") }),
      () => governor.run(() => read({}), common),
      () => pick(...controllers).abort(),
      () => pick(governor.cancel, governor.flush)("key"),
    )();
    calls.push(
      call?.catch((error) => {
        if (!error.code && error.name !== "AbortError") faults.push(`${error.stack}`);
      }),
    );
    await pick(
      () => {},
      () => {},
      nextTask,
      () => sleep(2),
    )();
  }
  await Promise.all(calls);
  // Writes whose callers left are still finishing.
  while (governor.snapshot().inFlight + governor.snapshot().queued) await sleep(2);
  assert.deepEqual(faults, [], `seed ${seed}`);
  assert.equal(getEventListeners(lasting.signal, "abort").length, 0, `seed ${seed}`);
  const { core } = governor.snapshot();
  governor.close();
  return core;
}

test("random calls all settle, in order and never stale, as the core takes over", { timeout: 120_000 }, async () => {
  const errors = mock.method(console, "error", () => {});
  for (let seed = 1; seed <= SEEDS; seed++) assert.equal(await play(seed, module), "ready");
  assert.equal(errors.mock.callCount(), 0, "the core trapped");
  errors.mock.restore();
});

test("and the same with no core", { timeout: 120_000 }, async () => {
  const errors = mock.method(console, "error", () => {});
  for (let seed = 1; seed <= SEEDS; seed++) assert.equal(await play(seed, new Uint8Array(4)), "failed");
  errors.mock.restore();
});
