import { createGovernor } from "/dist/index.js";
import { ky, PQueue, pLimit } from "/peers.js";

/** A job that has not ended by then is reported with what it has completed. */
const GIVE_UP_MS = 50_000;
const TUNED = { limit: 10, jitter: true };

const times = (length, make) => Array.from({ length }, (_, i) => make(i));
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const seen = { requests: 0, refusals: 0 };

async function counted(input, init) {
  seen.requests++;
  let response;
  try {
    response = await fetch(input, init);
    return response;
  } finally {
    if (!response?.ok) seen.refusals++;
  }
}

async function completes(call) {
  const response = await call;
  if (!response.ok) throw new Error(`status ${response.status}`);
  await response.json();
}

/** Each client gives `get(url, priority)`, which resolves once a successful body is read. */
const clients = {
  async flyball({ cold }) {
    let governor;
    if (!cold) {
      governor = createGovernor({ fetch: counted });
      await governor.ready;
    }
    return (url, priority) => {
      governor ??= createGovernor({ fetch: counted });
      return completes(governor.fetch(url, { priority }));
    };
  },
  defaults: (options) => peer({ fetch: counted }, options),
  tuned: (options) => peer({ fetch: counted, retry: TUNED }, options),
};

function peer(settings, { interactive }) {
  const api = ky.create(settings);
  const [limit, queue] = [pLimit(6), new PQueue({ concurrency: 6 })];
  // p-limit has no priorities.
  if (interactive) return (url, priority) => queue.add(() => completes(api(url)), { priority: priority ? 1 : 0 });
  return (url) => limit(() => completes(api(url)));
}

let get;

export async function prepare(client, options) {
  get = await clients[client](options);
}

/** Makes all of a job's calls at once. With `interactive`, a high-priority call follows each second until it ends. */
export async function job(origin, first, count, { interactive }) {
  const start = performance.now();
  const result = { completed: 0, highMs: [] };
  const search = async (i) => {
    const called = performance.now();
    await get(`${origin}/api/search?q=${i}`, "high").catch(() => {});
    result.highMs.push(performance.now() - called);
  };
  const searches = [];
  const typist = interactive && setInterval(() => searches.push(search(searches.length)), 1000);
  const calls = times(count, (i) => get(`${origin}/api/items/${first + i}`).then(() => result.completed++));
  await Promise.race([Promise.allSettled(calls), sleep(GIVE_UP_MS)]);
  const seconds = (performance.now() - start) / 1000;
  clearInterval(typist);
  await Promise.all(searches);
  return { ...result, ...seen, seconds };
}

/** 1,000 calls at once to a server that never answers. */
export async function outage(client, url) {
  const call = client === "flyball" ? createGovernor({ fetch: counted }).fetch : ky.create({ fetch: counted });
  const start = performance.now();
  let settled = 0;
  const calls = times(1000, (i) => call(`${url}/${i}`).finally(() => settled++));
  await Promise.race([Promise.allSettled(calls), sleep(GIVE_UP_MS)]);
  return { settled, requests: seen.requests, seconds: (performance.now() - start) / 1000 };
}

/** Milliseconds from each of 50 independent clients' refusal to its retry. */
export async function herd(client, url) {
  const waits = [];
  const timed = (refusedAt) => async (input, init) => {
    if (refusedAt) waits.push(performance.now() - refusedAt);
    const response = await fetch(input, init);
    refusedAt = performance.now();
    return response;
  };
  const calls = [];
  for (let i = 0; i < 50; i++) {
    const governor = client === "flyball" && createGovernor({ fetch: timed(), tabs: false });
    await governor.ready;
    calls.push(governor ? governor.fetch : ky.create({ fetch: timed(), retry: TUNED }));
  }
  await Promise.all(calls.map((call, i) => call(`${url}/${client}/${i}`)));
  return waits;
}
