import {
  clock,
  counts,
  equal,
  govern,
  HOLD,
  idle,
  ok,
  outcomes,
  sent,
  server,
  spy,
  test,
  times,
  until,
  watch,
} from "../kit/index.js";

const share = { share: true, cache: "no-store" };

test("identical reads use one request, and each caller has its own body", async () => {
  const { fetch } = await govern();
  const responses = await Promise.all(times(5, () => fetch("/profile", share)));
  await responses[0].body.cancel();
  equal(
    await Promise.all(responses.slice(1).map((response) => response.text())),
    times(4, () => "/profile"),
  );
  equal(
    responses.map((response) => response.url),
    times(5, () => `${location.origin}/profile`),
  );
  equal(sent.length, 1);
  await fetch("/profile", share);
  equal(sent.length, 2, "a finished read is not a cache");
});

test("reads that differ in any way are not shared", async () => {
  const { fetch } = await govern({ concurrency: 20, fetch: spy(async () => new Response("x")) });
  const query = { ...share, method: "POST", readOnly: true };
  const calls = [
    ["/a", share],
    ["/a", { cache: "no-store" }],
    ["/a?b", share],
    ["/a", { ...share, method: "HEAD" }],
    ["/a", { ...share, headers: { Authorization: "one" } }],
    ["/a", { ...share, headers: { Authorization: "two" } }],
    [new Request("/a", { headers: { Authorization: "three" } }), share],
    ["/a", { ...share, credentials: "omit" }],
    ["/a", { ...share, redirect: "manual" }],
    ["/a", { ...share, integrity: "sha256-x" }],
    ["/a", { ...query, body: "one" }],
    ["/a", { ...query, body: "two" }],
    ["/a", { ...query, body: new Blob(["one"]) }],
    ["/a", { ...query, body: new Blob(["two"]) }],
  ];
  await Promise.all(calls.map((args) => fetch(...args)));
  equal(sent.length, calls.length);
});

test("headers match in any letter case and order", async () => {
  const { fetch } = await govern();
  await Promise.all(
    [{ A: "1", B: "2" }, new Headers({ b: "2", a: "1" })].map((headers) => fetch("/a", { ...share, headers })),
  );
  equal(sent.length, 1);
});

test("writes are never shared", async () => {
  const { fetch } = await govern();
  await outcomes(times(2, () => watch(fetch("/orders", { ...share, method: "POST", body: "x" }))));
  ok(sent.length !== 1);
});

for (const when of ["began during it", "was in flight when it began"]) {
  test(`a read is not joined after a write that ${when}`, async () => {
    const { fetch } = await govern();
    server.script(HOLD);
    const write = () => fetch("/elsewhere", { method: "POST" });
    const earlier = when === "began during it" ? undefined : write();
    const older = fetch("/profile", share);
    await server.received("/profile");
    const written = earlier ?? write();
    (await server.received("/elsewhere")).reply();
    await written;
    const newer = fetch("/profile", share);
    await idle();
    server.release();
    await Promise.all([older, newer]);
    equal(sent.length, 3);
  });
}

test("the request is aborted only when the last caller leaves", async () => {
  const governor = await govern();
  server.script(HOLD);
  const controllers = times(4, () => new AbortController());
  const read = (path, i) =>
    watch(governor.fetch(path, { ...share, signal: controllers[i].signal }).then((r) => r.text()));
  const calls = [read("/kept", 0), read("/kept", 1), read("/left", 2), read("/left", 3)];
  const [kept, left] = [await server.received("/kept"), await server.received("/left")];
  for (const i of [0, 2, 3]) controllers[i].abort();
  await until(() => left.gone);
  kept.reply();
  equal(await outcomes(calls), ["AbortError", "resolved", "AbortError", "AbortError"]);
  equal(sent.length, 2);
  await until(() => counts(governor).inFlight === 0);
});

test("one caller's abort after the headers leaves the other's body whole", async () => {
  const { fetch } = await govern();
  server.script(HOLD);
  const controller = new AbortController();
  const calls = [controller.signal, undefined].map((signal) =>
    watch(fetch("/a", { ...share, signal }).then((r) => r.json())),
  );
  (await server.received(1)).begin();
  await until(() => sent[0].status);
  await idle();
  controller.abort();
  server.requests[0].end();
  equal((await calls[1].done).value, { half: true });
  equal((await calls[0].done).state, "AbortError");
});

test("callers share retries, and keep their own timeouts", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(HOLD, 200);
  const calls = [watch(fetch("/a", { ...share, timeout: 100 })), ...times(2, () => watch(fetch("/a", share)))];
  await clock.to(200);
  server.requests[0].reply(502);
  equal(await clock.run(outcomes(calls)), ["timeout", 200, 200]);
  equal(sent.length, 2);
});

test("a body past the size limit still reaches every caller", async () => {
  const { fetch } = await govern();
  server.script({ body: "", filler: 9 << 20 });
  const sizes = await Promise.all(times(2, async () => (await (await fetch("/big", share)).blob()).size));
  equal(sizes, [9 << 20, 9 << 20]);
});
