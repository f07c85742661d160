import {
  between,
  clock,
  counts,
  equal,
  govern,
  HOLD,
  idle,
  ok,
  otherServer,
  outcomes,
  refusal,
  rejection,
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
  waited,
  watch,
} from "../kit/index.js";

/** Attempts that one call makes when the first answer is this and the second is 200. */
async function attemptsAfter(answer, init) {
  const { fetch, close } = await govern();
  const before = sent.length;
  server.script(answer, 200);
  await clock.run(watch(fetch("/resource", init)).done);
  close();
  return sent.length - before;
}

/** A fetch that ends only when it is aborted. */
const hang = (_, { signal }) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

const kinds = {
  GET: {},
  PUT: { method: "PUT", body: "x" },
  DELETE: { method: "delete" },
  query: { method: "POST", body: "x", readOnly: true },
  keyed: { method: "POST", body: "x", idempotencyKey: true },
  POST: { method: "POST", body: "x" },
  PATCH: { method: "PATCH", body: "x" },
};
const all = Object.keys(kinds);
const repeatable = ["GET", "PUT", "DELETE", "query", "keyed"];

for (const [outcome, answer, retried] of [
  ["429", 429, all],
  ["403 with a wait", { status: 403, headers: { "Retry-After": 1 } }, all],
  ["403 with a spent quota", { status: 403, headers: { "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 2 } }, all],
  ["403 with quota left", { status: 403, headers: { "X-RateLimit-Remaining": 9, "X-RateLimit-Reset": 2 } }, []],
  ["502", 502, repeatable],
  ["503", 503, repeatable],
  ["503 with a wait", { status: 503, headers: { "Retry-After": 1 } }, repeatable],
  ["504", 504, repeatable],
  ["409 with a wait", { status: 409, headers: { "Retry-After": 1 } }, ["keyed"]],
  ["409", 409, ["keyed"]],
  ["404", 404, []],
  ["500", 500, []],
]) {
  test(`${outcome} is retried for ${retried.join(", ") || "nothing"}`, async () => {
    clock.freeze();
    const got = [];
    for (const [kind, init] of Object.entries(kinds)) if ((await attemptsAfter(answer, init)) > 1) got.push(kind);
    equal(got, retried);
  });
}

// A browser may itself repeat a request that meets either of these, so they come from a stub.
for (const [outcome, fail] of Object.entries({
  408: async () => new Response(null, { status: 408 }),
  "a TypeError of any wording": () => Promise.reject(new TypeError("Die Verbindung wurde unterbrochen")),
})) {
  test(`${outcome} is retried unless the write may have been applied`, async () => {
    clock.freeze();
    const got = [];
    for (const [kind, init] of Object.entries(kinds)) {
      let attempts = 0;
      const { fetch } = await govern({ fetch: async () => (attempts++ ? new Response("ok") : fail()) });
      await clock.run(watch(fetch("/resource", init)).done);
      if (attempts > 1) got.push(kind);
    }
    equal(got, repeatable);
  });
}

test("three retries back off from 300 ms, and the caller gets the last response", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.answer((_, i) => ({ status: 502, body: `attempt ${i + 1}` }));
  equal(await (await clock.run(fetch("/down"))).text(), "attempt 4");
  const at = sentTimes();
  for (const [i, backoff] of [300, 600, 1200].entries())
    between(at[i + 1] - at[i], backoff, backoff * 1.5 + 1, `retry ${i + 1}`);
});

test("Retry-After 0 for ever backs off, and ends", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(refusal(0));
  equal((await clock.run(fetch("/never"))).status, 429);
  equal(sent.length, 4);
  ok(sent[1].at >= 300 && sent[3].at >= 2100, "backoff");
});

for (const seconds of [3600, 2147484]) {
  test(`Retry-After ${seconds} goes to the caller, and nothing is sent early`, async () => {
    clock.freeze();
    const { fetch } = await govern();
    server.script(refusal(seconds), 200);
    equal((await fetch("/locked")).status, 429);
    await clock.to(seconds * 1000 - 200_000);
    const error = await rejection(fetch("/locked"));
    equal(error.code, "paused");
    waited(error.retryAt - clock.frozenDate, seconds * 1000, "retryAt");
    equal(sent.length, 1);
    between(clock.fired, 0, 20, "timers fired");
    await clock.to(error.retryAt - clock.frozenDate + 1);
    equal((await clock.run(fetch("/locked"))).status, 200);
  });
}

test("a wait past the timeout or maxWaitMs hands the refusal over at once", async () => {
  clock.freeze();
  server.script(refusal(5));
  for (const init of [{ timeout: 4000 }, { retry: { maxWaitMs: 4000 } }]) {
    equal(await (await (await govern()).fetch("/busy", init)).text(), "/busy");
  }
  equal(sent.length, 2);
});

test("a shorter wait does not cut a pause short, and the release is spread", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(HOLD);
  const calls = times(2, (i) => watch(fetch(`/search?q=${i}`)));
  await server.received(2);
  server.requests[0].reply(refusal(5));
  await clock.to(10);
  server.requests[1].reply(refusal(1));
  await clock.to(20);
  calls.push(...times(6, (i) => watch(fetch(`/search?q=later${i}`))));
  while (sent.length < 3) await clock.advance(100);
  waited(sent[2].at, 5000, "the first after the pause");
  equal(sentTimes().filter((at) => at === sent[2].at).length, 1, "one goes first, not all six slots");
  server.release();
  equal(
    await clock.run(outcomes(calls)),
    times(8, () => 200),
  );
});

test("clients told the same wait come back spread over a quarter of it", async () => {
  clock.freeze();
  const refuseOnce = (attempts = 0) =>
    spy(async () =>
      attempts++ ? new Response(null) : new Response(null, { status: 429, headers: { "Retry-After": "4" } }),
    );
  const governors = [];
  for (let i = 0; i < 12; i++) governors.push(await govern({ fetch: refuseOnce() }));
  await clock.run(Promise.all(governors.map(({ fetch }) => fetch("/busy"))));
  const back = sentTimes().slice(12);
  for (const at of back) waited(at, 4000);
  ok(new Set(back).size >= 8, `each draws its own jitter: ${back}`);
});

test("a pause holds on the real clock", async () => {
  const { fetch } = await govern();
  server.script({ status: 429, headers: { "Retry-After-Ms": 700 } }, 200);
  equal((await fetch("/busy")).status, 200);
  ok(server.requests[1].at - server.requests[0].at >= 698);
});

test("a Request's body arrives with each attempt", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(503, 200);
  const request = new Request("/note", { method: "PUT", body: "twice", headers: { "X-Mine": "1" } });
  equal((await clock.run(fetch(request))).status, 200);
  equal(
    server.requests.map(({ text, headers }) => [text, headers["x-mine"]]),
    [
      ["twice", "1"],
      ["twice", "1"],
    ],
  );
});

test("each attempt has its own signal and attemptTimeout", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(HOLD, { body: "sec", more: true });
  const response = await clock.run(fetch("/slow-once", { attemptTimeout: 100 }));
  await until(() => server.requests[0].gone);
  const body = response.text();
  await clock.advance(1000); // attemptTimeout ends at the headers
  server.requests[1].end("ond");
  equal(await body, "second");
});

test("a call whose every attempt times out rejects as timeout", async () => {
  clock.freeze();
  const { fetch } = await govern({ fetch: spy(hang) });
  const calls = [
    fetch("/read", { attemptTimeout: 100, retry: { limit: 1 } }),
    fetch("/write", { method: "POST", attemptTimeout: 100 }),
  ].map(watch);
  equal(await clock.run(outcomes(calls)), ["timeout", "timeout"]);
  equal(sentPaths(), ["/read", "/write", "/read"]);
});

test("an abort during a backoff sends no more and marks nothing", async () => {
  clock.freeze();
  const governor = await govern();
  server.script(502, 200);
  const controller = new AbortController();
  const call = watch(governor.fetch("/flaky", { signal: controller.signal }));
  await clock.to(100);
  controller.abort("my reason");
  await idle();
  equal(call.error, "my reason");
  await clock.to(60_000);
  equal(sent.length, 1);
  equal((await governor.fetch("/flaky")).status, 200);
});

test("aborts are not held against the server", async () => {
  clock.freeze();
  const { fetch } = await govern({ fetch: spy(hang) });
  for (let i = 1; i <= 50; i++) {
    const controller = new AbortController();
    watch(fetch("/slow", { signal: controller.signal }));
    await idle();
    equal(sent.length, i);
    controller.abort(new TypeError("looks like a network error"));
  }
});

test("the caller gets fetch's own error, and other errors are not retried", async () => {
  clock.freeze();
  for (const [error, attempts] of [
    [new TypeError("Load failed"), 4],
    [new RangeError("a bug"), 1],
  ]) {
    const before = sent.length;
    const { fetch } = await govern({ fetch: spy(() => Promise.reject(error)) });
    same(await clock.run(rejection(fetch("/down"))), error);
    equal(sent.length - before, attempts);
  }
});

test("a wrapped fetch that throws rejects the call and frees its slot", async () => {
  const error = new RangeError("a bug");
  const governor = await govern({
    concurrency: 1,
    fetch() {
      throw error;
    },
  });
  for (const call of times(3, () => rejection(governor.fetch("/a")))) same(await call, error);
  equal(counts(governor), { queued: 0, inFlight: 0 });
});

test("a request is tried although navigator.onLine is false", async () => {
  Object.defineProperty(navigator, "onLine", { value: false });
  const { fetch } = await govern();
  dispatchEvent(new Event("offline"));
  equal((await fetch("/reachable")).status, 200);
});

test("the online event ends a backoff early, but not a stated pause", async () => {
  clock.freeze();
  let online = false;
  const { fetch } = await govern({
    retry: { baseDelayMs: 20_000 },
    fetch: spy((input, init) =>
      online || `${input}`.endsWith("/paused")
        ? globalThis.fetch(input, init)
        : Promise.reject(new TypeError("offline")),
    ),
  });
  const other = await otherServer();
  other.script(refusal(30), 200);
  const calls = [watch(fetch("/offline")), watch(fetch(`${other.origin}/paused`))];
  await clock.to(1000);
  online = true;
  dispatchEvent(new Event("online"));
  await clock.to(5000);
  equal(states(calls), [200, "pending"]);
  equal(other.requests.length, 1);
});

test("the body of a discarded attempt is cancelled", async () => {
  const { fetch } = await govern({ retry: { baseDelayMs: 1 } });
  server.script({ status: 502, body: "endless", more: true }, 200);
  equal((await fetch("/flaky")).status, 200);
  await until(() => server.requests[0].gone);
});

test("retry false, limit and when decide", async () => {
  clock.freeze();
  server.script(500);
  const seen = [];
  const when = ({ response, attempt }) => {
    seen.push([response.status, attempt]);
    return response.status === 500 ? true : undefined;
  };
  const attempts = async (options, init) => {
    const before = sent.length;
    await clock.run((await govern(options)).fetch("/resource", init));
    return sent.length - before;
  };
  equal(await attempts({ retry: { when } }, { retry: { limit: 2 } }), 3, "merged field by field");
  equal(seen.slice(0, 2), [
    [500, 1],
    [500, 2],
  ]);
  server.script(503);
  equal(await attempts({ retry: false }), 1);
  equal(await attempts({}, { retry: false }), 1);
  equal(await attempts({}, { retry: { limit: 0 } }), 1);
  equal(await attempts({ retry: false }, { retry: true }), 4);
  equal(await attempts({ retry: { when: () => false } }), 1);
  equal(await attempts({ retry: { when } }), 4, "undefined leaves it to the defaults");
});

test("a classifier that throws rejects the call and frees its slot", async () => {
  const error = new Error("mine");
  const governor = await govern({
    retry: {
      when() {
        throw error;
      },
    },
  });
  server.script(503);
  same(await rejection(governor.fetch("/a")), error);
  await until(() => counts(governor).inFlight === 0);
});

test("a server that has never answered gets few requests, and is tried again at once", async () => {
  clock.freeze();
  let up = false;
  const { fetch } = await govern({
    fetch: spy(() => sleep(20).then(() => (up ? new Response(null) : Promise.reject(new TypeError("refused"))))),
  });
  const calls = times(1000, (i) => watch(fetch(`/items/${i}`)));
  await clock.run(outcomes(calls));
  between(sent.length, 1, 100, "requests");
  equal(
    [...new Set(states(calls))].filter((state) => state !== "TypeError"),
    ["circuit-open"],
  );

  const { retryAt } = calls.findLast((call) => call.state === "circuit-open").error;
  up = true;
  await clock.to(retryAt - clock.frozenDate + 1);
  const before = sent.length;
  const later = times(20, (i) => watch(fetch(`/items/${i}`)));
  await idle();
  ok(sent.length > before, "a screenful is not held by the failures of others");
  equal(
    await clock.run(outcomes(later)),
    times(20, () => 200),
  );
});
