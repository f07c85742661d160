import { createGovernor } from "/dist/index.js";
import { debounce, ky, PQueue, pLimit } from "/peers.js";

const CALLS = 2000;
const BODY = JSON.stringify({ id: 7, name: "São Paulo" });
const stub = async () => new Response(BODY);
const task = async () => 1;
const ignore = () => {};
const range = Array.from({ length: CALLS }, (_, i) => i);

async function governor(prepare) {
  const made = createGovernor({ fetch: stub });
  await made.ready;
  prepare?.(made);
  return made;
}

const [plain, subscribed, traced] = [
  await governor(),
  await governor((g) => g.subscribe(ignore)),
  await governor((g) => g.trace(ignore)),
];
const queue = new PQueue({ concurrency: 6 });
const limit = pLimit(6);
const api = ky.create({ fetch: stub });
const leanApi = ky.create({ fetch: stub, timeout: false, retry: 0 });

const atOnce = (call) => () => Promise.all(range.map(call));
const inTurn = (call) => async () => {
  for (const i of range) await call(i);
};

/** Every client, making calls that end with `finish(response)`. The peers finish inside their slot, as Flyball does. */
function clients(shape, finish, init = () => undefined) {
  const through = (fetch) => (i) => fetch(`/api/items/${i}`, init(i)).then(finish);
  const queued = (call) => (i) => queue.add(() => call(i));
  return {
    alone: shape(through(stub)),
    flyball: shape(through(plain.fetch)),
    peer: shape(queued(through(api))),
    best: shape(queued(through(leanApi))),
  };
}

function runners(shape) {
  return {
    alone: shape(task),
    flyball: shape(() => plain.run(task)),
    peer: shape(() => queue.add(task)),
    best: shape(() => limit(task)),
  };
}

/** What `latest` gives, written by hand: each key aborts the last call and rejects its promise. */
function handwrittenLatest() {
  const send = debounce((url, signal, resolve) => resolve(api(url, { signal })), 300);
  let last;
  const search = (url) =>
    new Promise((resolve, reject) => {
      last?.abort();
      last = new AbortController();
      const { signal } = last;
      signal.addEventListener("abort", () => reject(signal.reason));
      send(url, signal, resolve);
    });
  return { search, flush: send.flush };
}

function typing({ search, flush }) {
  return () => {
    const calls = range.map((i) => search(`/api/search?q=${i}`).then(json, ignore));
    flush();
    return Promise.all(calls);
  };
}

const json = (response) => response.json();
const post = () => ({
  method: "POST",
  body: BODY,
  headers: { "Content-Type": "application/json" },
  signal: new AbortController().signal,
  timeout: 10_000,
});

const rows = {
  read: clients(atOnce, json),
  readInTurn: clients(inTurn, json),
  unread: clients(atOnce, ignore),
  post: clients(atOnce, json, post),
  run: runners(atOnce),
  runInTurn: runners(inTurn),
  map: {
    flyball: async () => {
      for await (const _ of plain.map(range, task));
    },
    peer: () => queue.addAll(range.map(() => task)),
    best: () => limit.map(range, task),
  },
  latest: {
    flyball: typing({ search: (url) => plain.fetch(url, { latest: "search" }), flush: () => plain.flush("search") }),
    peer: typing(handwrittenLatest()),
  },
  snapshot: { flyball: async () => range.map(() => plain.snapshot().queued) },
  subscribe: { flyball: atOnce((i) => subscribed.fetch(`/api/items/${i}`).then(json)) },
  trace: { flyball: atOnce((i) => traced.fetch(`/api/items/${i}`).then(json)) },
};

/** Microseconds a call for each contender of a row: the least over rounds in which they take turns. */
export async function measure(row, budgetMs) {
  const least = {};
  const contenders = Object.entries(rows[row]);
  for (let round = 0, began = performance.now(); round < 4 || performance.now() - began < budgetMs; round++) {
    for (const [name, work] of round % 2 ? contenders.toReversed() : contenders) {
      await new Promise((resolve) => setTimeout(resolve));
      const start = performance.now();
      await work();
      least[name] = Math.min(least[name] ?? Number.POSITIVE_INFINITY, ((performance.now() - start) * 1000) / CALLS);
    }
  }
  return least;
}
