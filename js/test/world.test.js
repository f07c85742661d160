// What a governor must leave as it was in its caller's world: context, globals, timers and users.
import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { engines, fakeTime, govern, sleep, times, turn } from "./kit.js";

const collect = async (results) => {
  const all = [];
  for await (const result of results) all.push(result);
  return all;
};

for (const [engine, start] of engines) {
  test(`${engine}: each attempt runs in its own caller's context`, async (t) => {
    const user = new AsyncLocalStorage();
    const seen = new Set();
    const { fetch, run } = await start(t, {
      concurrency: 2,
      retry: {
        baseDelayMs: 1,
        when: ({ error, response }) => void (error ?? assert.equal(response.headers.get("user"), user.getStore())),
      },
      async fetch(url) {
        const first = !seen.has(url) && seen.add(url) && engine === "core";
        await (first && url.endsWith("7") ? new Promise(() => {}) : sleep(1));
        return new Response(user.getStore(), {
          status: first && url.endsWith("3") ? 503 : 200,
          headers: { user: user.getStore() },
        });
      },
    });
    const both = async (i) => {
      const init = i % 10 === 7 ? { attemptTimeout: engine === "core" ? 200 : 600_000 } : {};
      return Promise.all([
        fetch(`/me/${i}`, init).then((r) => r.text()),
        run(() => sleep(1).then(() => user.getStore())),
      ]);
    };
    assert.deepEqual(
      await Promise.all(times(20, (i) => user.run(`${i}`, both, i))),
      times(20, (i) => [`${i}`, `${i}`]),
    );
  });

  test(`${engine}: one user's read supersedes no other's`, async (t) => {
    const { fetch } = await start(t, { fetch: () => sleep(5).then(() => new Response()) });
    const search = (headers) =>
      fetch("/search", { latest: "q", debounce: 0, headers }).then(
        () => "ok",
        (error) => error.code,
      );
    const calls = [{ Authorization: "ann" }, { Cookie: "bob" }, { "X-Api-Key": "cy" }, { authorization: "ann" }].map(
      search,
    );
    assert.deepEqual(await Promise.all(calls), ["superseded", "ok", "ok", "ok"]);
  });

  for (const concurrency of [undefined, 2, 1]) {
    test(`${engine}: maps nest at concurrency ${concurrency}`, async (t) => {
      const { map } = await start(t, { concurrency });
      const inner = async (i) => {
        await turn();
        return collect(map([0, 1], (j) => collect(map([j], (k) => 2 * i + k))));
      };
      assert.deepEqual(
        (await collect(map(times(30, Number).keys(), inner))).flat(2),
        times(60, (i) => i),
      );
    });
  }

  test(`${engine}: a wrapped fetch may refresh its token through the governor`, async (t) => {
    let token;
    let refreshing;
    const { fetch } = await start(t, {
      concurrency: 4,
      async fetch(url) {
        await sleep(1);
        if (url === "/token") token = "fresh";
        else if (!token) {
          refreshing ??= fetch("/token", { method: "POST" });
          await refreshing;
        }
        return new Response(token);
      },
    });
    assert.deepEqual(
      await Promise.all(times(20, (i) => fetch(`/items/${i}`).then((r) => r.text()))),
      times(20, () => "fresh"),
    );
  });
}

test("maps side by side share the slots, however long their tasks take", async (t) => {
  const { map } = await govern(t, { concurrency: 2 });
  const time = fakeTime(t);
  let [running, peak] = [0, 0];
  const task = async () => {
    peak = Math.max(peak, ++running);
    await sleep(5000);
    running--;
  };
  collect(map([1, 2, 3], task));
  await time.advance(100);
  collect(map([1, 2, 3], task));
  await time.advance(20_000);
  time.restore();
  assert.deepEqual([running, peak], [0, 2]);
});

test("a wrapped fetch shares only reads that show equal credentials, or that `scope` puts together", async (t) => {
  for (const [options, init, requests] of [
    [{}, {}, 2],
    [{}, { headers: { Authorization: "ann" } }, 1],
    [{ scope: (_, { method, headers }) => method + headers.get("tenant") }, { headers: { tenant: "a" } }, 1],
  ]) {
    const wrapped = t.mock.fn(() => sleep(5).then(() => new Response()));
    const { fetch } = await govern(t, { fetch: wrapped, ...options });
    await Promise.all(times(2, () => fetch("/me", { share: true, ...init })));
    assert.equal(wrapped.mock.callCount(), requests);
  }
});

test("the global fetch of the moment is used, and may lead to the governor", async (t) => {
  const first = t.mock.method(globalThis, "fetch", async (url) => new Response(`first ${url}`));
  const { fetch: governed } = await govern(t);
  const through = async (replacement) => {
    globalThis.fetch = replacement;
    const text = await (await governed("https://api.test/a")).text();
    globalThis.fetch = first;
    return text;
  };
  assert.equal(await through(async () => new Response("mocked")), "mocked");
  assert.equal(await through(governed), "first https://api.test/a");
  assert.equal(await through((...args) => governed(...args)), "first https://api.test/a");
  assert.equal(await through((url, init) => turn().then(() => governed(url, { ...init }))), "first https://api.test/a");
  assert.match(await through((url, init) => governed(`${url}?`, init)), /^first/);
});

test("a live governor follows fake timers as they come and go", async (t) => {
  const wrapped = t.mock.fn(async () => new Response());
  const { fetch } = await govern(t, { fetch: wrapped });
  const search = () => fetch("/search", { latest: "q", debounce: 300 });
  await search();
  for (const round of [2, 4]) {
    const time = fakeTime(t);
    search();
    await time.advance(299);
    assert.equal(wrapped.mock.callCount(), round - 1);
    await time.advance(3_600_000);
    assert.equal(wrapped.mock.callCount(), round);
    time.restore();
    const from = performance.now();
    await search();
    assert.ok(performance.now() - from >= 295);
  }
});

test("it follows fake timers that leave the clock alone", async (t) => {
  const { run } = await govern(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const call = run(() => "ran", { latest: "q", debounce: 600_000 });
  t.mock.timers.tick(600_001);
  assert.equal(await call, "ran");
});

test("a pause ends by the wall clock too", async (t) => {
  const answers = [new Response(null, { status: 429, headers: { "retry-after": "900" } }), new Response()];
  const { fetch } = await govern(t, { fetch: async () => answers.shift() });
  const time = fakeTime(t);
  await fetch("/a");
  await assert.rejects(fetch("/a"), { code: "paused" });
  time.slept = 8 * 3_600_000;
  assert.equal((await fetch("/a")).status, 200);
  time.restore();
});

test("header names keep their case, and bad arguments come before an abort", async (t) => {
  const { fetch } = await govern(t, { fetch: async (_, { headers }) => Response.json([...headers]) });
  const sent = await (await fetch("/a", { headers: { "X-MiXed": "1" }, idempotencyKey: "k" })).json();
  assert.deepEqual(sent, [
    ["idempotency-key", '"k"'],
    ["X-MiXed", "1"],
  ]);
  await assert.rejects(fetch("/a", { signal: AbortSignal.abort(), method: "TRACE" }), TypeError);
  await assert.rejects(fetch("/a", { signal: AbortSignal.abort() }), { name: "AbortError" });
});

test("`cost` is a call's own, or the governor's for it", async (t) => {
  const headers = {
    "x-ratelimit-limit-tokens": 1000,
    "x-ratelimit-remaining-tokens": 100,
    "x-ratelimit-reset-tokens": "15m",
  };
  const cost = ({ url, method, body }) => (url.pathname + method === "/chatPOST" ? body.length : Number.NaN);
  const { fetch } = await govern(t, { cost, fetch: async () => new Response(null, { headers }) });
  const chat = (size, init) =>
    fetch("/chat", { method: "POST", body: "x".repeat(size), ...init }).then(
      () => "sent",
      (error) => error.code,
    );
  assert.deepEqual([await chat(10), await chat(500), await chat(500, { cost: 10 })], ["sent", "paused", "sent"]);
  await assert.rejects(fetch("/other"), /the result of cost must be a finite number/);
});

test("under an explicit concurrency, a stream holds its slot until it ends, is cancelled or is abandoned", async (t) => {
  for (const end of [
    (_, source) => source.close(),
    (reader) => reader.cancel(),
    (_, source, time) => {
      source.enqueue(new Uint8Array(1));
      return time.advance(30_000);
    },
  ]) {
    const sources = [];
    const stream = () => new ReadableStream({ start: (source) => sources.push(source) });
    const { fetch } = await govern(t, { concurrency: 1, fetch: async () => new Response(stream()) });
    const time = fakeTime(t);
    const [first] = times(2, () => fetch("https://api.test/events"));
    const reader = (await first).body.getReader();
    reader.read();
    await time.advance(60_000);
    assert.equal(sources.length, 1);
    await end(reader, sources[0], time);
    await time.advance(0);
    time.restore();
    assert.equal(sources.length, 2);
  }
});

test("the wall clock is not read in the caller's context, where Next.js would fail a prerender", async (t) => {
  const prerender = new AsyncLocalStorage();
  const governor = await govern(t, {
    fetch: async () => new Response("", { headers: { "X-RateLimit-Remaining": "9" } }),
  });
  const { now } = Date;
  const inside = [];
  t.mock.method(Date, "now", () => {
    inside.push(prerender.getStore() ?? false);
    return now();
  });
  await prerender.run(true, () => governor.fetch("http://api.test/items"));
  assert.deepEqual([...new Set(inside)], [false]);
});
