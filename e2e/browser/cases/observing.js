import {
  between,
  clock,
  counts,
  equal,
  govern,
  HOLD,
  idle,
  inWebKit,
  logged,
  matches,
  ok,
  otherServer,
  refusal,
  server,
  sleep,
  test,
  until,
  watch,
} from "../kit/index.js";

const ownScope = (governor) => governor.snapshot().scopes.find((scope) => scope.name === location.origin);

test("a snapshot shows the backlog, the pause and its reach", async () => {
  clock.freeze();
  const governor = await govern({ concurrency: 2 });
  equal(governor.snapshot().core, "ready");
  server.answer(({ path }) => (path.startsWith("/search") ? refusal(10) : HOLD));
  watch(governor.fetch("/search?q=secret"));
  await clock.to(0);
  for (let i = 0; i < 3; i++) watch(governor.fetch(`/held/${i}`));
  watch(governor.run(() => new Promise(() => {})));
  await clock.to(1000);

  const scope = ownScope(governor);
  equal(counts(governor), { queued: 2, inFlight: 3 });
  equal(
    [scope.limit, scope.queued, scope.inFlight, scope.oldestWaitMs, scope.level, scope.drainMs],
    [2, 2, 2, 1000, null, null],
  );
  between(scope.pauseMs, 9000, 12_400, "pauseMs");
  ok(scope.inPerSecond > 0, "inPerSecond");
  const reach = scope.reaches.find(({ path }) => path === "/search");
  equal([reach.pauseMs, reach.breaker], [scope.pauseMs, "closed"]);
  equal(governor.snapshot().scopes.find(({ name }) => name === "tasks").inFlight, 1);
});

test("a snapshot shows the quota left, the rate out and the time to drain", async () => {
  clock.freeze();
  let left = 10_000;
  const answer = () => new Response(null, { headers: { RateLimit: `limit=10000, remaining=${--left}, reset=1` } });
  const governor = await govern({ concurrency: 1, fetch: () => sleep(200).then(answer) });
  for (let i = 0; i < 200; i++) watch(governor.fetch("/items"));
  await clock.to(20_100);
  const scope = ownScope(governor);
  between(scope.outPerSecond, 4, 6, "outPerSecond");
  between(scope.drainMs, 14_000, 40_000, "drainMs");
  between(scope.reaches[0].remaining, left - 1, left, "remaining");
});

test("subscribe reports changes at most once a task, until stopped", async () => {
  const governor = await govern({ concurrency: 1 });
  await idle();
  server.script(HOLD);
  const seen = [];
  const stop = governor.subscribe(({ queued, inFlight }) => seen.push([queued, inFlight]));
  const calls = [];
  for (let i = 0; i < 3; i++) {
    calls.push(governor.fetch(`/${i}`).then((response) => response.text()));
    await undefined;
  }
  await until(() => seen.length);
  equal(seen, [[2, 1]]);
  server.release();
  await until(() => `${seen.at(-1)}` === "0,0");
  await Promise.all(calls);
  stop();
  const reports = seen.length;
  await governor.fetch("/unseen");
  await idle();
  equal(seen.length, reports);
});

test("a listener that throws harms neither calls nor other listeners", async () => {
  const governor = await govern();
  const thrower = () => {
    throw new Error("a listener's bug");
  };
  let heard = 0;
  governor.subscribe(thrower);
  governor.trace(thrower);
  governor.subscribe(() => heard++);
  equal(await (await governor.fetch("/a")).text(), "/a");
  await until(() => heard && counts(governor).inFlight === 0);
  governor.close();
  await idle();
  matches(logged.uncaught.splice(0)[0], inWebKit ? /Script error/ : /a listener's bug/);
});

test("trace reports the end of a body only to a listener that asks", async () => {
  const governor = await govern();
  const [plain, asking] = [[], []];
  governor.trace((event) => plain.push(event));
  governor.trace((event) => asking.push(event), { ended: true });
  await (await governor.fetch("/a")).text();
  equal([plain.at(-1), asking.slice(-2)], ["resolved", ["resolved", "ended"]]);
});

test("trace reports each step of a call, with one object", async () => {
  clock.freeze();
  const governor = await govern();
  const events = [];
  const objects = new Set();
  const stop = governor.trace((event, call, detail) => {
    objects.add(call);
    events.push([event, call.attempts, event === "answered" ? detail : detail?.code].join(" ").trim());
  });
  server.script(503, 200);
  await clock.run(governor.fetch("/a?b", { method: "put" }));
  equal(events.splice(0), ["called 0", "sent 1", "answered 1 503", "sent 2", "answered 2 200", "resolved 2"]);
  equal(
    [...objects].map(({ method, url }) => [method, url]),
    [["PUT", `${location.origin}/a?b`]],
  );

  watch(governor.run(() => 1, { latest: "key", debounce: 100 }));
  governor.cancel("key");
  await idle();
  equal(events.splice(0), ["called 0", "rejected 0 cancelled"]);
  stop();
  await governor.fetch("/unseen");
  equal(events, []);
});

test("trace starts with the calls under way, and says why each waits", async () => {
  clock.freeze();
  const governor = await govern({ concurrency: 1 });
  const answers = {
    "/pause": refusal(60),
    "/quota": { headers: { RateLimit: "limit=5, remaining=0, reset=60" } },
    "/backoff": 502,
  };
  for (const [path, answer] of Object.entries(answers)) {
    const other = await otherServer();
    other.script(answer);
    watch(governor.fetch(`${other.origin}${path}`, { retry: path === "/backoff" }));
    await clock.advance(0);
    if (path !== "/backoff") watch(governor.fetch(`${other.origin}${path}`));
  }
  server.script(HOLD);
  const first = { serial: "key", share: true };
  for (const [path, init] of [
    ["/sent", first],
    ["/order", { serial: "key" }],
    ["/slot"],
    ["/debounce", { latest: "search", debounce: 100 }],
  ]) {
    watch(governor.fetch(path, init));
  }
  await idle();
  const calls = new Set();
  governor.trace((_, call) => calls.add(call));
  await idle();
  const reasons = [...calls].map((call) => `${new URL(call.url).pathname} ${call.reason()}`).sort();
  equal(reasons, [
    "/backoff backoff",
    "/debounce debounce",
    "/order order",
    "/pause pause",
    "/quota quota",
    "/sent undefined",
    "/slot slot",
  ]);
});
