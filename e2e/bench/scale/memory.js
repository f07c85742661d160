import { govern, ignore, nextTask, sleep, times } from "./support.js";

const MB = 1e6;

/** The memory of each module that this page instantiates. */
const memories = [];
for (const name of ["instantiate", "instantiateStreaming"]) {
  const instantiate = WebAssembly[name];
  WebAssembly[name] = async (...args) => {
    const made = await instantiate(...args);
    memories.push((made.instance ?? made).exports.memory);
    return made;
  };
}
const moduleBytes = () => memories[0].buffer.byteLength;

async function heapBytes() {
  for (let i = 0; i < 2; i++) await gc({ type: "major", execution: "async" });
  return performance.memory.usedJSHeapSize;
}

/** A million calls, 500 at a time, each with a new path and key. Every tenth answer announces a quota. */
export async function million() {
  let answers = 0;
  const quota = { status: 204, headers: { RateLimit: "limit=100000000, remaining=99999999, reset=1" } };
  const governor = await govern({ fetch: async () => new Response(null, answers++ % 10 ? { status: 204 } : quota) });
  const kinds = [(key) => ({ latest: key, debounce: 0 }), (key) => ({ serial: key }), () => ({ method: "PUT" })];
  let early;
  for (let made = 0; made < 1_000_000; made += 500) {
    await Promise.all(
      times(500, (i) => governor.fetch(`/users/${made + i}/items/${i}`, kinds[i % 3](`key${made + i}`))),
    );
    await nextTask();
    if (made === 100_000) early = await heapBytes();
  }
  const result = { earlyMB: early / MB, lateMB: (await heapBytes()) / MB, moduleMB: moduleBytes() / MB };
  governor.close();
  return result;
}

/** Timers that are pending, or that fire within a second, once calls of several kinds have ended. */
export async function idleTimers() {
  const { setTimeout: set, clearTimeout: clear } = globalThis;
  const pending = new Set();
  let started = 0;
  globalThis.setTimeout = (callback, ms) => {
    const id = set(() => pending.delete(id) && callback(), ms);
    pending.add(id);
    started++;
    return id;
  };
  globalThis.clearTimeout = (id) => pending.delete(id) && clear(id);
  let answers = 0;
  const governor = await govern({
    fetch: async () => new Response("{}", answers++ ? {} : { status: 429, headers: { "Retry-After-Ms": "50" } }),
  });
  governor.subscribe(ignore);
  const kinds = [
    {},
    { latest: "search" },
    { timeout: 60_000, attemptTimeout: 30_000 },
    { method: "PUT", latest: "note" },
  ];
  await Promise.all(kinds.map((init) => governor.fetch("/api", init).then((response) => response.json())));
  await new Promise((resolve) => set(resolve, 100));
  const [left, before] = [pending.size, started];
  await new Promise((resolve) => set(resolve, 1000));
  return left + started - before;
}

async function drain(fetch, onProgress) {
  const reader = (await fetch("/download")).body.getReader();
  let bytes = 0;
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    bytes += chunk.value.length;
    if (onProgress) await onProgress(bytes);
  }
  return bytes;
}

/** The best MB/s of each client, and in an untimed run, the most that the heap grew with Flyball. */
export async function download(rounds) {
  const clients = { bare: fetch.bind(globalThis), flyball: (await govern()).fetch };
  const best = { bare: 0, flyball: 0, grownMB: 0 };
  for (let round = 0; round < rounds; round++) {
    for (const name of round % 2 ? ["flyball", "bare"] : ["bare", "flyball"]) {
      await heapBytes();
      await sleep(20);
      const start = performance.now();
      best[name] = Math.max(best[name], (await drain(clients[name])) / 1000 / (performance.now() - start));
    }
  }
  const before = await heapBytes();
  let sampleAt = 0;
  await drain(clients.flyball, async (bytes) => {
    if (bytes < sampleAt) return;
    sampleAt += 25 * MB;
    best.grownMB = Math.max(best.grownMB, ((await heapBytes()) - before) / MB);
  });
  return best;
}
