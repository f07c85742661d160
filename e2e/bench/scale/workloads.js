// Work whose main-thread tasks are traced, between the marks "begin" and "end".
import { createGovernor } from "/dist/index.js";
import { govern, ignore, nextTask, sleep, times } from "./support.js";

/** The app makes this many calls in a task, so that its own loop is not the long one. */
const CALLS_A_TASK = 50;

async function enqueue(governor, count) {
  const calls = [];
  while (calls.length < count) {
    for (let i = 0; i < CALLS_A_TASK; i++)
      calls.push(governor.fetch(`/items/${calls.length}`).then((r) => r.text(), ignore));
    await nextTask();
  }
  return calls;
}

/** A fetch whose answers wait for `release`, and then come each in its own task. */
function held(answer) {
  const { promise, resolve } = Promise.withResolvers();
  return { fetch: () => promise.then(nextTask).then(answer), release: resolve };
}

async function begin() {
  performance.mark("begin");
  await nextTask();
}

async function backlog(size, drained) {
  const { fetch, release } = held(() => new Response("{}"));
  const governor = await govern({ fetch, maxQueue: size, concurrency: 6 });
  await begin();
  const calls = await enqueue(governor, size);
  release();
  await calls[drained - 1];
}

async function rejectAll(how) {
  const { fetch, release } = held(() => new Response(null, { status: 429, headers: { "Retry-After": "3600" } }));
  const governor = await govern({ fetch, concurrency: 6 });
  const all = Promise.all(await enqueue(governor, 10_000));
  await begin();
  if (how === "close") governor.close();
  else release();
  await all;
}

/** The usual way to write a job: all at once, as the page starts, and so before the core has come. */
async function atStart() {
  await begin();
  const governor = createGovernor({ fetch: () => sleep(20).then(() => new Response("{}")) });
  await Promise.all(times(1000, (i) => governor.fetch(`/items/${i}`).then((response) => response.text())));
}

async function replay(count) {
  const outbox = { owner: () => "" };
  const offline = await govern({ outbox, fetch: () => Promise.reject(new TypeError("offline")) });
  for (let i = 0; i < count; i++)
    offline.fetch("/orders", { method: "POST", body: `${i}`, durable: true }).catch(ignore);
  while ((await (await offline.outbox()).list()).length < count) await sleep(200);
  offline.close();
  await sleep(500);
  const { promise, resolve } = Promise.withResolvers();
  let sent = 0;
  await begin();
  await govern({ outbox, fetch: () => sleep(20).then(() => new Response(++sent === 300 ? resolve() : "")) });
  await promise;
}

const workloads = {
  atStart,
  stored: () => replay(1000),
  brimming: () => replay(9000),
  async app() {
    let answers = 0;
    const refusal = { status: 429, headers: { "Retry-After-Ms": "50" } };
    const governor = await govern({
      fetch: () => sleep(2).then(() => new Response("{}", ++answers === 500 ? refusal : {})),
    });
    await begin();
    governor.subscribe(ignore);
    const job = enqueue(governor, 1000);
    for (let key = 0; key < 20; key++) {
      governor.fetch(`/search?q=${key}`, { latest: "search" }).catch(ignore);
      governor.fetch("/note", { method: "PUT", body: `${key}`, latest: "note" }).catch(ignore);
      await sleep(50);
    }
    await (await job).at(-1);
  },
  full: () => backlog(10_000, 3000),
  huge: () => backlog(100_000, 3000),
  refused: () => rejectAll("refusal"),
  closed: () => rejectAll("close"),
};

export async function workload(name) {
  await workloads[name]();
  performance.mark("end");
}
