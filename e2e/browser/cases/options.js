import { createGovernor } from "flyball";
import {
  clock,
  counts,
  equal,
  govern,
  HOLD,
  matches,
  ok,
  outcomes,
  rejection,
  sent,
  server,
  spy,
  test,
  watch,
} from "../kit/index.js";

/** A message must name the option, say what it may be, and show the value given. */
function checkMessage(error, name, shown) {
  ok(error instanceof TypeError, `${name}: ${shown} gives a TypeError, not ${error}`);
  ok(error.message.includes(name) && error.message.includes(shown), `"${error.message}" names ${name} and ${shown}`);
  matches(error.message, /must be|expected/i);
}

test("a bad governor option throws a TypeError that explains it", () => {
  for (const [options, name, shown] of [
    [{ concurrency: 0 }, "concurrency", "0"],
    [{ concurrency: 1.5 }, "concurrency", "1.5"],
    [{ concurrency: "6" }, "concurrency", '"6"'],
    [{ concurrency: Number.NaN }, "concurrency", "NaN"],
    [{ maxQueue: -1 }, "maxQueue", "-1"],
    [{ rate: 10 }, "rate", "10"],
    [{ rate: { limit: 0, intervalMs: 1000 } }, "rate.limit", "0"],
    [{ rate: { limit: 5 } }, "intervalMs", '{"limit":5}'],
    [{ retry: 3 }, "retry", "3"],
    [{ retry: { limit: -2 } }, "retry.limit", "-2"],
    [{ retry: { baseDelayMs: "1s" } }, "retry.baseDelayMs", "1s"],
    [{ retry: { maxWaitMs: -1 } }, "retry.maxWaitMs", "-1"],
    [{ retry: { when: true } }, "retry.when", "true"],
    [{ scope: "origin" }, "scope", "origin"],
    [{ tabs: "no" }, "tabs", "no"],
    [{ confirmLeave: 0 }, "confirmLeave", "0"],
    [{ announce: "yes" }, "announce", "yes"],
    [{ fetch: "fetch" }, "fetch", "fetch"],
    [{ wasm: 42 }, "wasm", "42"],
  ]) {
    let thrown;
    try {
      createGovernor(options).close();
    } catch (error) {
      thrown = error;
    }
    checkMessage(thrown, name, shown);
  }
});

const callOptions = [
  [{ latest: 7 }, "latest", "7"],
  [{ latest: "key", debounce: -1 }, "debounce", "-1"],
  [{ latest: "key", debounce: "fast" }, "debounce", "fast"],
  [{ latest: "key", maxWait: Number.NaN }, "maxWait", "NaN"],
  [{ serial: true }, "serial", "true"],
  [{ priority: "urgent" }, "priority", "urgent"],
  [{ timeout: -5 }, "timeout", "-5"],
  [{ timeout: "500" }, "timeout", '"500"'],
  [{ attemptTimeout: Number.NaN }, "attemptTimeout", "NaN"],
  [{ retry: { limit: 1.5 } }, "retry.limit", "1.5"],
];

test("a bad call option rejects with a TypeError that explains it", async () => {
  const governor = await govern();
  for (const [options, name, shown] of callOptions) {
    checkMessage(await rejection(governor.fetch("/a", options)), name, shown);
    checkMessage(await rejection(governor.run(() => 1, options)), name, shown);
  }
  for (const [options, name, shown] of [
    [{ share: "yes" }, "share", "yes"],
    [{ readOnly: 1 }, "readOnly", "1"],
    [{ collapse: "no" }, "collapse", "no"],
    [{ durable: "yes" }, "durable", "yes"],
    [{ idempotencyKey: 7 }, "idempotencyKey", "7"],
    [{ idempotencyKey: "São" }, "idempotencyKey", "São"],
  ]) {
    checkMessage(await rejection(governor.fetch("/a", { method: "POST", ...options })), name, shown);
  }
  checkMessage(await rejection(governor.run("work")), "task", "work");
  checkMessage(
    await rejection((async () => governor.map([1], () => 1, { highWaterMark: 0 }).next())()),
    "highWaterMark",
    "0",
  );
  equal(sent.length, 0);
  equal(counts(governor), { queued: 0, inFlight: 0 });
});

test("a debounce with no key to act on is refused, not ignored", async () => {
  const { fetch } = await govern();
  matches((await rejection(fetch("/a", { debounce: 100 }))).message, /latest/);
});

test("undefined options, and very long times, are accepted", async () => {
  clock.freeze();
  const { fetch } = await govern({ concurrency: undefined, retry: undefined, rate: undefined });
  server.script(HOLD);
  const calls = [2 ** 31 + 5, Number.POSITIVE_INFINITY, undefined].map((timeout, i) =>
    watch(fetch(`/${i}`, { timeout, latest: undefined })),
  );
  await clock.to(60_000);
  server.release();
  equal(await outcomes(calls), [200, 200, 200]);
});

test("keys are any text", async () => {
  const { fetch } = await govern();
  const keys = [
    "__proto__",
    "constructor",
    "é",
    "e\u0301",
    "\u{1F600}",
    "k".repeat(4096),
    "",
    "two\nlines",
    "\ud800",
    "\ud801",
  ];
  equal(
    await outcomes(keys.map((latest, i) => watch(fetch(`/${i}`, { latest, debounce: 1 })))),
    keys.map(() => 200),
  );
});

test("a URL of 100 KB is governed, and one past the bound is refused clearly", async () => {
  const { fetch } = await govern({ fetch: spy(async () => new Response(null)) });
  const path = `/${"é/".repeat(14_000)}`;
  equal((await fetch(path, { method: "PUT" })).status, 200);
  equal(sent[0].url, new URL(path, location.href).href);
  matches((await rejection(fetch(`/${"a".repeat(500_000)}`))).message, /URL must be at most \d+/);
});
