import { createGovernor } from "/dist/index.js";
import { PQueue, pLimit } from "/peers.js";

const times = (length, make) => Array.from({ length }, (_, i) => make(i));
const never = () => new Promise(() => {});

async function drain(sending) {
  const response = await sending;
  for await (const _ of response.body);
  return response.ok;
}

async function governed(options) {
  const governor = createGovernor(options);
  await governor.ready;
  return (...request) => drain(governor.fetch(...request));
}

const clients = {
  fetch: () => (url) => drain(fetch(url)),
  default: () => governed({}),
  five: () => governed({ concurrency: 5 }),
  limited() {
    const limit = pLimit(5);
    return (...request) => limit(() => drain(fetch(...request)));
  },
};

export async function chat(client, path, calls) {
  const send = await clients[client]();
  const began = performance.now();
  const outcomes = await Promise.all(
    times(calls, () => send(path, { method: "POST", body: "hello" }).catch(() => false)),
  );
  return { Done: outcomes.filter(Boolean).length, Seconds: (performance.now() - began) / 1000 };
}

export async function download(client) {
  const send = await clients[client]();
  const began = performance.now();
  await send("/download");
  return performance.now() - began;
}

/** The least microseconds for an order, over rounds of at least 50 ms. */
async function micros(order) {
  let least = Infinity;
  for (let round = 0; round < 20; round++) {
    const began = performance.now();
    let count = 0;
    for (; count % 2 || performance.now() - began < 50; count++) await order(count % 2);
    least = Math.min(least, (1000 * (performance.now() - began)) / count);
  }
  return least;
}

export async function steer(group, waiting) {
  const governor = createGovernor({ concurrency: 1, maxQueue: waiting, fetch: never });
  const peer = new PQueue({ concurrency: 1 });
  await governor.ready;
  const from = (waiting - group) >> 1;
  for (let i = 0; i < waiting; i++) {
    governor.fetch(`/tiles/${i}`, { group: i >= from && i < from + group ? "view" : `${i}` });
    peer.add(never, { id: `${i}` });
  }
  return {
    Prioritize: await micros((back) => governor.prioritize("view", back ? "auto" : "high")),
    Pause: await micros((back) => governor[back ? "resume" : "pause"]("view")),
    Peer: await micros((back) => times(group, (i) => peer.setPriority(`${from + i}`, 1 - back))),
  };
}
