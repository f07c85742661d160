import { GovernorError } from "flyball";
import {
  between,
  clock,
  counts,
  equal,
  govern,
  governNow,
  HOLD,
  idle,
  inWebKit,
  ok,
  otherServer,
  outcomes,
  refusal,
  same,
  sent,
  sentPaths,
  sentTimes,
  server,
  sleep,
  spy,
  states,
  test,
  times,
  until,
  watch,
} from "../kit/index.js";

test("five calls on one key make one request", async () => {
  clock.freeze();
  const { fetch } = await govern();
  const calls = [];
  for (let i = 0; i < 5; i++) {
    await clock.to(i * 20);
    calls.push(watch(fetch(`/search?q=${i}`, { latest: "search", debounce: 200 })));
  }
  await clock.to(1000);
  equal(await outcomes(calls), ["superseded", "superseded", "superseded", "superseded", 200]);
  equal(server.paths, ["/search?q=4"]);
  equal(sentTimes(), [280]);
  equal(calls[0].at, 20, "superseded at the next call");
  ok(calls[0].error instanceof GovernorError && calls[0].error instanceof Error);
  equal(calls[0].error.name, "AbortError");
});

test("a newer call ends the body read of an older one", async () => {
  const { fetch } = await govern();
  server.script(HOLD, 200);
  const older = fetch("/search?q=a", { latest: "search", debounce: 0 });
  const request = await server.received(1);
  request.begin();
  const body = watch((await older).json());
  const newer = fetch("/search?q=ab", { latest: "search", debounce: 50 });
  equal((await body.done).error?.name, "AbortError");
  await until(() => request.gone);
  equal(await (await newer).text(), "/search?q=ab");
});

test("a stale body is not delivered though all of it had arrived", async () => {
  const { fetch } = await govern();
  const older = await fetch("/search?q=a", { latest: "search", debounce: 0 });
  const body = watch(older.text());
  const newer = fetch("/search?q=ab", { latest: "search", debounce: 0 });
  equal((await body.done).error?.name, "AbortError");
  await newer;
});

test("a stale answer is not delivered by a fetch that ignores its signal", async () => {
  clock.freeze();
  const { fetch } = await govern({ fetch: spy(() => sleep(100).then(() => new Response("late"))) });
  const older = watch(fetch("/a", { latest: "search", debounce: 0 }));
  await clock.to(50);
  const newer = watch(fetch("/ab", { latest: "search", debounce: 0 }));
  await clock.to(500);
  equal(states([older, newer]), ["superseded", 200]);
});

for (const method of ["GET", "PUT"]) {
  test(`the end of one ${method} does not erase the debounce of the next`, async () => {
    clock.freeze();
    const { fetch } = await govern({ fetch: spy(() => sleep(100).then(() => new Response("done"))) });
    const options = { method, latest: "key", debounce: 100 };
    const a = watch(fetch("/a", options));
    await clock.to(150);
    const b = watch(fetch("/a", options));
    await clock.to(1000);
    equal(sentTimes(), [100, 250]);
    equal(states([a, b]), [method === "GET" ? "superseded" : 200, 200]);
  });
}

test("cancel delivers nothing of a read in flight", async () => {
  const governor = await govern();
  server.script(HOLD);
  const call = watch(governor.fetch("/search?q=ab", { latest: "search", debounce: 0 }));
  const request = await server.received(1);
  governor.cancel("search");
  equal([(await call.done).state, call.error.name], ["cancelled", "AbortError"]);
  await until(() => request.gone);
  equal(counts(governor), { queued: 0, inFlight: 0 });
});

test("cancel ends a debounce and a body read, and only on its key", async () => {
  clock.freeze();
  const { fetch, cancel } = await govern();
  server.script({ body: "{", more: true }, 200);
  const body = watch((await fetch("/reading", { latest: "reading", debounce: 0 })).json());
  const calls = ["a", "b"].map((latest) => watch(fetch(`/${latest}`, { latest, debounce: 100 })));
  for (const key of ["a", "reading", "never used"]) cancel(key);
  await clock.to(500);
  equal(await outcomes(calls), ["cancelled", 200]);
  equal((await body.done).error?.name, "AbortError");
});

test("aborting the running and the waiting call in one tick frees the slot", async () => {
  const governor = await govern({ concurrency: 1 });
  server.script(HOLD, 200);
  const controllers = times(2, () => new AbortController());
  const calls = controllers.map(({ signal }, i) => watch(governor.fetch(`/${"ab"[i]}`, { signal })));
  await server.received(1);
  for (const controller of controllers) controller.abort();
  equal(await (await governor.fetch("/c")).text(), "/c");
  await idle();
  equal(states(calls), ["AbortError", "AbortError"]);
  equal(counts(governor), { queued: 0, inFlight: 0 });
});

const obstacles = {
  async "every slot is stuck"() {
    server.script(HOLD);
    const governor = await govern({ concurrency: 1 });
    watch(governor.fetch("/x"));
    return governor;
  },
  async "the core is loading"() {
    server.script(HOLD);
    const governor = governNow({ concurrency: 1, wasm: "/held.wasm" });
    watch(governor.fetch("/x"));
    return governor;
  },
  async "the path is paused"() {
    server.script(refusal(30));
    const governor = await govern();
    watch(governor.fetch("/x"));
    return governor;
  },
  async "an earlier call on its key backs off"() {
    server.script(503);
    const governor = await govern();
    watch(governor.fetch("/x", { serial: "key" }));
    return governor;
  },
};

for (const [obstacle, arrange] of Object.entries(obstacles)) {
  test(`an abort rejects at once while ${obstacle}`, async () => {
    clock.freeze();
    const { fetch } = await arrange();
    await clock.to(1);
    const reason = new Error("mine");
    const controller = new AbortController();
    const before = watch(fetch("/x", { serial: "key", signal: AbortSignal.abort(reason) }));
    const after = watch(fetch("/x", { serial: "key", signal: controller.signal }));
    await idle();
    same(before.error, reason);
    equal(after.state, "pending");
    controller.abort(reason);
    await idle();
    same(after.error, reason);
    equal(sent.length, 1);
  });
}

test("a call that is already aborted supersedes nothing", async () => {
  const { fetch } = await govern();
  const wanted = watch(fetch("/a", { latest: "key", debounce: 20 }));
  const aborted = watch(fetch("/b", { latest: "key", signal: AbortSignal.abort() }));
  equal(await outcomes([wanted, aborted]), [200, "AbortError"]);
});

test("a long-lived signal gathers no listeners, yet aborts a body read", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const listeners = new Set();
  signal.addEventListener = (type, listener, options) => {
    listeners.add(listener);
    EventTarget.prototype.addEventListener.call(signal, type, listener, options);
  };
  signal.removeEventListener = (type, listener) => {
    listeners.delete(listener);
    EventTarget.prototype.removeEventListener.call(signal, type, listener);
  };
  const governor = await govern({
    fetch: async (input, init) => (`${input.url ?? input}`.endsWith("/slow") ? fetch(input, init) : new Response("{}")),
  });
  const variants = [{}, { timeout: 600_000 }, { attemptTimeout: 600_000 }];
  await Promise.all(
    times(1000, async (i) => {
      const response = await governor.fetch(`/items/${i}`, { signal, ...variants[i % 3] });
      if (i % 2) await response.json();
    }),
  );
  await idle();
  between(listeners.size, 0, 1, "listeners");

  server.script({ body: "{", more: true });
  const responses = await Promise.all(
    variants.map((variant) => governor.fetch("/slow", { signal, ...variant, cache: "no-store" })),
  );
  await idle(); // the slots are given up before the reads begin
  const bodies = responses.map((response) => watch(response.json()));
  controller.abort();
  equal(await outcomes(bodies), ["AbortError", "AbortError", "AbortError"]);
});

test("timeout covers a body that stalls", async () => {
  clock.freeze();
  const governor = await govern();
  server.script({ body: '{"half":', more: true });
  const body = watch((await governor.fetch("/stalls", { timeout: 500 })).json());
  await clock.to(499);
  equal(body.state, "pending");
  await clock.to(501);
  equal((await body.done).error?.name, "TimeoutError");
  await until(() => server.requests[0].gone);
  equal(counts(governor), { queued: 0, inFlight: 0 });
});

test("timeout covers a body whose read starts late, or is a stream", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script({ body: '{"half":', more: true });
  const [late, streamed] = await Promise.all(["/late", "/streamed"].map((path) => fetch(path, { timeout: 500 })));
  const bodies = [watch(streamed.body.pipeTo(new WritableStream()))];
  await clock.to(100);
  bodies.push(watch(late.json()));
  await clock.to(501);
  equal(
    (await bodies[0].done).error?.name,
    inWebKit ? "AbortError" : "TimeoutError",
    "WebKit's streams drop the reason",
  );
  equal((await bodies[1].done).error?.name, "TimeoutError");
});

test("timeout runs on the real clock, in the queue and in flight", async () => {
  const { fetch } = await govern({ concurrency: 1 });
  server.script(HOLD);
  for (const path of ["/sent", "/queued"]) {
    const began = clock.now();
    const { state, error, at } = await watch(fetch(path, { timeout: 300 })).done;
    equal([state, error.name], ["timeout", "TimeoutError"]);
    ok(at - began >= 298, "not early");
    watch(fetch("/stuck"));
  }
  equal(sentPaths(), ["/sent", "/stuck"]);
});

test("close settles calls in every state and leaves no timer", async () => {
  clock.freeze();
  const governor = await govern({ concurrency: 3, tabs: true });
  const { fetch, run } = governor;
  const other = await otherServer();
  other.answer(({ path }) => (path === "/paused" ? refusal(30) : 503));
  server.answer(({ path }) => (path === "/reading" ? { body: "{", more: true } : HOLD));
  const closed = [watch(fetch(`${other.origin}/paused`)), watch(fetch(`${other.origin}/backoff`))];
  await clock.to(200);
  const body = watch((await fetch("/reading")).json());
  const write = watch(fetch("/note", { method: "PUT", body: "sent" }));
  let taskSignal;
  closed.push(
    ...[
      fetch("/in-flight", { timeout: 60_000, share: true }),
      fetch("/in-flight", { share: true }),
      fetch("/queued"),
      fetch("/debouncing", { latest: "search", debounce: 5000 }),
      fetch("/note", { method: "PUT", body: "unsent" }),
      run(({ signal }) => {
        taskSignal = signal;
        return new Promise(() => {});
      }),
    ].map(watch),
  );
  await clock.advance(1);
  const sentWrite = await server.received("/note");
  const attempts = sent.length;

  governor.close();
  governor.close();
  closed.push(watch(fetch("/after")), watch(run(() => 1)));
  await idle();
  equal(
    states(closed),
    times(closed.length, () => "closed"),
  );
  ok(taskSignal.aborted, "the task's signal");
  ok((await body.done).error, "the body read rejects");
  await until(() => server.requests.find(({ path }) => path === "/in-flight").gone);
  ok(!sentWrite.gone, "the sent write is not aborted");
  sentWrite.reply();
  equal((await write.done).state, 200);
  await idle();
  equal(clock.pending, 0, "timers");
  equal(counts(governor), { queued: 0, inFlight: 0 });
  equal(sent.length, attempts);
});
