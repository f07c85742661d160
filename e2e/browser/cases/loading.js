// The fallback that governs while the core is late or absent, and its hand-over.
import {
  between,
  clock,
  counts,
  equal,
  govern,
  governNow,
  HOLD,
  idle,
  logged,
  matches,
  outboxChecked,
  outcomes,
  put,
  refusal,
  rejection,
  sent,
  server,
  states,
  test,
  times,
  until,
  waited,
  watch,
} from "../kit/index.js";

const core = { core: true, body: "", headers: { "Content-Type": "application/wasm" } };

/** A governor whose core is held back until `arrive` is called. `handler` answers the other requests. */
function late(options, handler = () => HOLD) {
  server.answer((request) => (request.path === "/core.wasm" ? HOLD : handler(request)));
  const governor = governNow({ wasm: "/core.wasm", ...options });
  const arrive = async () => {
    (await server.received("/core.wasm")).reply(core);
    await until(() => governor.snapshot().core === "ready");
  };
  return { ...governor, arrive };
}

/** Passes the exports of every module that is instantiated through `change`. */
function tamper(change) {
  const { instantiate, instantiateStreaming } = WebAssembly;
  const wrap =
    (make) =>
    async (...args) => {
      const made = await make(...args);
      const instance = { exports: change({ ...(made.instance ?? made).exports }) };
      return made.instance ? { module: made.module, instance } : instance;
    };
  Object.assign(WebAssembly, { instantiate: wrap(instantiate), instantiateStreaming: wrap(instantiateStreaming) });
}

/** Checks what an app still gets once the core has failed. */
async function checkFallback(governor, cause) {
  equal(governor.snapshot().core, "failed");
  const errors = logged.errors.splice(0);
  equal(errors.length, 1, "console errors");
  matches(errors[0], cause);
  server.script(refusal(1), 200);
  equal((await clock.run(governor.fetch("/refused"))).status, 429, "a refusal goes to the caller");
  const searches = ["a", "ab"].map((q) => watch(governor.fetch(`/search?q=${q}`, { latest: "search", debounce: 100 })));
  equal(await clock.run(outcomes(searches)), ["superseded", 200]);
  equal(await governor.run(() => "ran"), "ran");
  await until(() => counts(governor).inFlight === 0);
}

test("requests start before the core, up to the limit", async () => {
  clock.freeze();
  const governor = late();
  const calls = times(8, (i) => watch(governor.fetch(`/items/${i}`)));
  await undefined;
  equal(sent.length, 6, "sent in the task of the call");
  equal(governor.snapshot(), { queued: 2, inFlight: 6, core: "loading", scopes: [] });
  server.answer(({ path }) => (path === "/core.wasm" ? HOLD : 200));
  for (const request of server.requests) if (request.held && request.path !== "/core.wasm") request.reply();
  equal(
    await outcomes(calls),
    times(8, () => 200),
  );
  equal(governor.snapshot().core, "loading");
});

test("the fallback never delivers a stale read, and keeps writes in order", async () => {
  clock.freeze();
  const { fetch } = late({}, () => 200);
  await outboxChecked();
  const searches = ["a", "ab", "abc"].map((q) => watch(fetch(`/search?q=${q}`, { latest: "search" })));
  equal(await outcomes(searches), ["superseded", "superseded", 200]);
  for (const [options, url] of [
    [{}, () => "/note"],
    [{ serial: "key" }, (i) => `/notes/${i}`],
    [{ latest: "key" }, (i) => `/notes/${i}`],
  ]) {
    const before = sent.length;
    const writes = times(3, (i) => fetch(url(i), put(`${i}`, options)));
    await undefined;
    equal(sent.length - before, 1, "writes in flight");
    await Promise.all(writes);
    equal(server.bodies.filter(Boolean).slice(-3), ["0", "1", "2"]);
  }
});

test("timeouts, cancel and maxQueue work before the core", async () => {
  clock.freeze();
  const { fetch, cancel } = late({ concurrency: 1, maxQueue: 2 });
  const calls = [
    fetch("/sent", { timeout: 300 }),
    fetch("/queued", { timeout: 100 }),
    fetch("/keyed", { latest: "key" }),
    fetch("/over"),
  ].map(watch);
  await clock.to(99);
  equal(states(calls), ["pending", "pending", "pending", "queue-full"]);
  cancel("key");
  await clock.to(301);
  equal(states(calls), ["timeout", "timeout", "cancelled", "queue-full"]);
});

test("an explicit debounce or rate waits for the core", async () => {
  clock.freeze();
  const { fetch, arrive } = late({}, () => 200);
  const calls = [watch(fetch("/debounced", { latest: "key", debounce: 3000 }))];
  const rated = governNow({ wasm: "/core.wasm", rate: { limit: 1, intervalMs: 1000 } });
  calls.push(...times(2, (i) => watch(rated.fetch(`/rated/${i}`))));
  await clock.to(2000);
  equal(sent.length, 0);
  await arrive();
  await rated.ready;
  equal(await clock.run(outcomes(calls)), [200, 200, 200]);
  const at = Object.fromEntries(sent.map(({ path, at }) => [path, at]));
  equal([at["/debounced"], at["/rated/0"]], [3000, 2000]);
  between(at["/rated/1"], 3000, 3100);
});

test("a refusal before the core holds what follows, and its wait is honoured afterwards", async () => {
  clock.freeze();
  let refusals = 1;
  const { fetch, arrive } = late({}, () => (refusals-- > 0 ? refusal(5) : 200));
  const calls = [watch(fetch("/search?q=1"))];
  await clock.to(1000);
  calls.push(watch(fetch("/search?q=2")));
  await clock.to(2000);
  await arrive();
  equal(await clock.run(outcomes(calls)), [200, 200]);
  waited(sent[1].at, 5000);
});

test("the core takes over calls in flight, reading and queued, each once", async () => {
  clock.freeze();
  const governor = late({ concurrency: 3 }, ({ path }) => (path === "/reading" ? { body: "[", more: true } : HOLD));
  const { fetch } = governor;
  await outboxChecked();
  const calls = [
    fetch("/reading").then((response) => response.json()),
    fetch("/note", put("v1")),
    fetch("/search?q=a", { latest: "search" }),
    fetch("/note", put("v2")),
    fetch("/queued"),
    fetch("/expires", { timeout: 3000, priority: "low" }),
  ].map(watch);
  await clock.to(2000);
  await governor.arrive();
  await governor.ready;
  equal(counts(governor), { queued: 3, inFlight: 3 });
  await clock.to(3001);
  equal([sent.length, calls[5].state], [3, "timeout"]);

  calls.push(watch(fetch("/search?q=ab", { latest: "search" })));
  (await server.received("/note")).reply(503);
  (await server.received("/reading")).end("]");
  server.release();
  equal(await clock.run(outcomes(calls)), ["resolved", 200, "superseded", 200, 200, "timeout", 200]);
  equal(server.bodies.filter(Boolean), ["v1", "v1", "v2"]);
  await until(() => counts(governor).inFlight === 0);
});

test("after 10 s the app goes on without the core, which still takes over when it comes", async () => {
  clock.freeze();
  const governor = late({}, ({ path }) => (path === "/first" ? refusal(1) : 200));
  const waiting = [
    watch(governor.fetch("/debounced", { latest: "key", debounce: 100 })),
    watch(governor.fetch("/first")),
  ];
  const held = await server.received("/core.wasm");
  await clock.to(10_001);
  equal(await outcomes(waiting), [200, 429]);
  await rejection(governor.ready);
  await checkFallback(governor, /10 s/);
  held.reply(core);
  await until(() => governor.snapshot().core === "ready");
  server.script(refusal(1), 200);
  equal((await clock.run(governor.fetch("/retried"))).status, 200);
});

for (const [problem, answer, cause] of [
  ["is missing", 404, /core\.wasm.*404|404.*core\.wasm/s],
  [
    "is an app's HTML fallback",
    { body: "<!doctype html>", headers: { "Content-Type": "text/html" } },
    /pass its URL as `wasm`/,
  ],
]) {
  test(`the app goes on when the module ${problem}`, async () => {
    clock.freeze();
    server.script(answer);
    const governor = governNow({ wasm: "/core.wasm" });
    await until(() => governor.snapshot().core === "failed");
    await checkFallback(governor, cause); // nothing has touched `ready`, and its rejection is not uncaught
    await rejection(governor.ready);
  });
}

test("the app goes on when the module is of another version", async () => {
  clock.freeze();
  tamper((exports) => ({ ...exports, version: () => exports.version() + 1 }));
  const governor = governNow();
  await rejection(governor.ready);
  await checkFallback(governor, /version/);
});

test(
  "the app goes on when a content security policy blocks WebAssembly",
  async () => {
    clock.freeze();
    const governor = governNow();
    await rejection(governor.ready);
    await checkFallback(governor, /wasm-unsafe-eval/);
  },
  { csp: "script-src 'unsafe-inline' http://127.0.0.1:*" },
);

test(
  "wasm-unsafe-eval is all that a content security policy needs",
  async () => {
    clock.freeze();
    const governor = governNow();
    await governor.ready;
    equal(governor.snapshot().core, "ready");
  },
  { csp: "default-src http://127.0.0.1:*; script-src 'unsafe-inline' 'wasm-unsafe-eval' http://127.0.0.1:*" },
);

test("the app goes on when the core traps, and every call settles once", async () => {
  clock.freeze();
  let broken = false;
  const trapping =
    (fn) =>
    (...args) => {
      if (broken) throw new WebAssembly.RuntimeError("unreachable");
      return fn(...args);
    };
  tamper((exports) =>
    Object.fromEntries(
      Object.entries(exports).map(([name, value]) => [name, value instanceof Function ? trapping(value) : value]),
    ),
  );
  const governor = await govern({ concurrency: 2 });
  const { fetch } = governor;
  server.answer(({ path }) => (path === "/backoff" ? 502 : HOLD));
  const calls = [watch(fetch("/backoff"))];
  await clock.to(10);
  calls.push(
    ...[
      fetch("/note", put("v1", { latest: "note", debounce: 0 })),
      fetch("/shared", { share: true }),
      fetch("/shared", { share: true }),
      fetch("/note", put("v2", { latest: "note" })),
      fetch("/note", put("v3", { latest: "note" })),
      fetch("/queued"),
    ].map(watch),
  );
  await clock.to(20);
  broken = true;
  calls.push(watch(fetch("/trips")));
  await clock.to(30);
  equal(server.bodies.filter(Boolean), ["v1"], "order holds");
  server.release();
  equal(
    (await clock.run(outcomes(calls))).slice(1),
    times(7, () => 200),
  );
  equal(server.bodies.filter(Boolean).at(-1), "v3");
  await checkFallback(governor, /unreachable/);
});

test("the module loads whatever its MIME type, and from bytes or compiled", async () => {
  clock.freeze();
  server.script({ ...core, headers: { "Content-Type": "application/octet-stream" } });
  const bytes = await (await fetch("/core.wasm")).arrayBuffer();
  for (const wasm of [
    "/core.wasm",
    new URL("/core.wasm", location.href),
    bytes,
    new Uint8Array(bytes),
    await WebAssembly.compile(bytes),
  ]) {
    equal((await govern({ wasm })).snapshot().core, "ready");
  }
});

test("governors share one download, and add no globals", async () => {
  clock.freeze();
  const before = Reflect.ownKeys(globalThis);
  server.answer(({ path }) => (path === "/core.wasm" ? core : 200));
  const three = await Promise.all(times(3, () => govern({ wasm: "/core.wasm", tabs: true })));
  await three[0].fetch("/a");
  equal(server.paths, ["/core.wasm", "/a"]);
  equal(
    Reflect.ownKeys(globalThis)
      .filter((key) => !before.includes(key))
      .map(String),
    [],
  );
});

test("close before the core settles everything and leaves no timer", async () => {
  clock.freeze();
  const governor = late({ concurrency: 1 });
  const calls = [governor.fetch("/sent"), governor.fetch("/queued", { timeout: 5000 })].map(watch);
  governor.close();
  equal(await outcomes(calls), ["closed", "closed"]);
  await idle();
  equal(clock.pending, 0);
  (await server.received("/core.wasm")).reply(core);
  await watch(governor.ready).done;
  equal(clock.pending, 0);
});
