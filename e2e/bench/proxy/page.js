import { createGovernor } from "/dist/index.js";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const KEYS = 6;
const GAP_MS = 180;

/** Types one word after a first search, and returns the level, the keys sent, and the last key's wait. */
export async function type(url) {
  const sentAt = new Map();
  let level = 0;
  const governor = createGovernor({
    tabs: false,
    remember: false,
    fetch: async (input, init) => {
      const key = new URL(input.url ?? input).searchParams.get("key");
      if (key && !sentAt.has(key)) sentAt.set(key, performance.now());
      const response = await fetch(input, init);
      level = Number(response.headers.get("Backpressure").replace("level=", ""));
      return response;
    },
  });
  await governor.ready;
  await governor.fetch(url, { cache: "no-store" });
  let pressedAt;
  let last;
  for (let key = 1; key <= KEYS; key++) {
    await sleep(GAP_MS);
    pressedAt = performance.now();
    last = governor.fetch(`${url}&key=${key}`, { latest: "search", cache: "no-store" }).catch(() => {});
  }
  await last;
  return { level, sent: sentAt.size, waitMs: sentAt.get(String(KEYS)) - pressedAt };
}

/** Makes this many calls at once, and returns how many were served, and in what time. */
export async function job(url, calls) {
  const governor = createGovernor();
  await governor.ready;
  const began = performance.now();
  const answers = await Promise.allSettled(Array.from({ length: calls }, (_, i) => governor.fetch(`${url}/${i}`)));
  return { served: answers.filter(({ value }) => value?.ok).length, seconds: (performance.now() - began) / 1000 };
}
