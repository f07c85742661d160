// What the governor does with a server's level, and what it tells the server.
import { between, clock, equal, govern, otherServer, sent, sentTimes, server, test, watch } from "../kit/index.js";

const level = (value) => ({ headers: { Backpressure: `level=${value}` } });

/** Types six keys 150 ms apart, and returns when each of their requests left, from the first key. */
async function type(fetch, options) {
  const began = clock.now();
  const before = sent.length;
  for (let i = 0; i < 6; i++) {
    await clock.to(began + i * 150);
    watch(fetch("/search", { latest: "search", ...options }));
  }
  await clock.advance(5000);
  return sentTimes()
    .slice(before)
    .map((at) => at - began);
}

test("a read goes at once while the server says it is idle", async () => {
  clock.freeze();
  const { fetch, snapshot } = await govern();
  server.script(level(0.05));
  await fetch("/search");
  between(snapshot().scopes.find((scope) => scope.name === location.origin).level, 0.049, 0.051, "level");
  equal(await type(fetch), [0, 150, 300, 450, 600, 750]);
});

const debounced = {
  "the server says nothing": [200],
  "the server is nearly full": [level(0.95)],
  "the level may have come from a cache": [
    { headers: { Backpressure: "level=0", "Cache-Control": "max-age=600", Age: "300" } },
    { cache: "reload" },
  ],
  "it is a write, however idle the server": [level(0), { method: "PUT" }],
};

for (const [when, [answer, options]] of Object.entries(debounced)) {
  test(`a word makes one request when ${when}`, async () => {
    clock.freeze();
    const { fetch } = await govern();
    server.script(answer);
    await fetch("/search");
    const at = await type(fetch, options);
    equal(at.length, 1);
    between(at[0], 751, 2500, "after the last key");
  });
}

test("an old level lets one key go as a probe, and is not trusted further", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(level(0), 200);
  await fetch("/search");
  await clock.to(600_000);
  const at = await type(fetch);
  equal([at.length, at[0]], [2, 0]);
});

test("no header is added by default, so nothing costs a preflight", async () => {
  const other = await otherServer();
  const { fetch } = await govern();
  await globalThis.fetch(`${other.origin}/bare`);
  await fetch(`${other.origin}/governed`, { timeout: 60_000, latest: "key", debounce: 0 });
  equal(other.preflights.length, 0);
  equal(Object.keys(other.requests[1].headers), Object.keys(other.requests[0].headers));
});

test("announce sends the priority and what is left of the timeout", async () => {
  clock.freeze();
  const { fetch } = await govern({ announce: true });
  await clock.run(fetch("/a", { priority: "low", timeout: 1000, latest: "key", debounce: 200 }));
  await fetch("/b", { priority: "low", announce: false });
  equal(
    server.requests.map((request) => request.headers.backpressure),
    ["priority=low, budget=800", undefined],
  );
});
