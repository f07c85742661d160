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
  rejection,
  same,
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

/** A fetch that answers after `ms` on the page's clock. */
const taking = (ms) => spy(() => sleep(ms).then(() => new Response(null)));

test("responses whose bodies are never read give up their slots", async () => {
  const governor = await govern({ concurrency: 2 });
  const responses = await Promise.all(times(100, (i) => governor.fetch(`/items/${i}`)));
  await until(() => counts(governor).inFlight === 0);
  equal(await responses[0].text(), "/items/0", "a late read still works");
});

for (const read of ["text", "json", "blob", "arrayBuffer", "bytes"]) {
  test(`a slot is held while ${read}() reads`, async () => {
    clock.freeze();
    const governor = await govern({ concurrency: 2 });
    server.script({ body: '{"half":', more: true });
    const calls = times(3, (i) => watch(governor.fetch(`/files/${i}`).then((response) => response[read]())));
    await clock.to(10_000);
    equal(counts(governor), { queued: 1, inFlight: 2 });
    server.requests[0].end();
    await server.received(3);
    for (const request of server.requests.slice(1)) request.end();
    equal(await outcomes(calls), ["resolved", "resolved", "resolved"]);
    equal(server.peak, 2);
  });
}

test("a slot is freed when a stream is left unread for 30 s, or a read fails", async () => {
  clock.freeze();
  const { fetch } = await govern({ concurrency: 1 });
  server.script({ body: "event", more: true }, { body: "not json" }, 200);
  const reader = (await fetch("/events")).body.getReader();
  const broken = rejection(fetch("/broken").then((response) => response.json()));
  equal((await clock.run(broken)).name, "SyntaxError");
  equal((await fetch("/next")).status, 200);
  equal(sentTimes(), [0, 30_000, 30_000]);
  equal(new TextDecoder().decode((await reader.read()).value), "event");
});

test("a seventh call passes six long polls over HTTP/2", async () => {
  clock.freeze();
  const other = await otherServer({ h2: true });
  other.answer(({ path }) => (path.startsWith("/poll") ? HOLD : 200));
  const { fetch } = await govern();
  for (let i = 0; i < 6; i++) watch(fetch(`${other.origin}/poll/${i}`));
  equal((await other.received(6)).proto, "HTTP/2.0");
  const seventh = watch(fetch(`${other.origin}/seventh`));
  await clock.to(1500);
  equal(seventh.state, 200);
});

test("an explicit concurrency is never passed, and is for each origin", async () => {
  clock.freeze();
  const other = await otherServer();
  server.script(HOLD);
  const { fetch } = await govern({ concurrency: 2 });
  for (let i = 0; i < 2; i++) watch(fetch(`/poll/${i}`));
  watch(fetch("/urgent", { priority: "high" }));
  equal((await fetch(`${other.origin}/elsewhere`)).status, 200);
  await clock.to(600_000);
  equal(server.requests.length, 2);
});

test("scope names the requests that share slots", async () => {
  clock.freeze();
  const scope = (url) => url.pathname.split("/")[1];
  const governor = await govern({ concurrency: 1, scope, fetch: taking(100) });
  const calls = ["/a/1", "http://elsewhere.test/a/2", "/b/1"].map((url) => watch(governor.fetch(url)));
  await idle();
  equal(sentPaths(), ["/a/1", "/b/1"]);
  equal(
    governor
      .snapshot()
      .scopes.filter((s) => s.inFlight)
      .map((s) => s.name)
      .sort(),
    ["a", "b"],
  );
  await clock.to(500);
  equal(states(calls), [200, 200, 200]);
});

test("a scope that throws rejects only that call", async () => {
  const problem = new Error("mine");
  const { fetch } = await govern({
    scope: (url) => {
      if (url.pathname === "/bad") throw problem;
      return "all";
    },
  });
  same(await rejection(fetch("/bad")), problem);
  equal((await fetch("/good")).status, 200);
});

test("priority orders the queue", async () => {
  clock.freeze();
  const { fetch } = await govern({ concurrency: 1, fetch: taking(10) });
  const calls = [fetch("/first")];
  await idle();
  calls.push(
    fetch("/low", { priority: "low" }),
    fetch("/auto/1"),
    fetch("/auto/2"),
    fetch("/high", { priority: "high" }),
    fetch("/search", { latest: "search", debounce: 0 }),
  );
  await clock.run(Promise.all(calls));
  equal(sentPaths(), ["/first", "/high", "/search", "/auto/1", "/auto/2", "/low"]);
});

test("a stream of high calls does not starve a low one", async () => {
  clock.freeze();
  const { fetch } = await govern({ concurrency: 1, fetch: taking(500) });
  const high = times(100, (i) => watch(fetch(`/high/${i}`, { priority: "high" })));
  await clock.run(fetch("/low", { priority: "low" }));
  ok(states(high).includes("pending"), "it went before the last high call");
});

test("a full queue drops a lower read, never a write, and else refuses", async () => {
  const { fetch } = await govern({ concurrency: 1, maxQueue: 2 });
  server.script(HOLD);
  const running = watch(fetch("/running"));
  await server.received(1);
  const calls = [
    fetch("/write", { method: "POST", priority: "low" }),
    fetch("/read", { priority: "low" }),
    fetch("/equal", { priority: "low" }),
    fetch("/higher"),
    fetch("/no-room"),
  ].map(watch);
  await idle();
  equal(states(calls), ["pending", "queue-full", "queue-full", "pending", "queue-full"]);
  server.release();
  equal(await outcomes([running, calls[0], calls[3]]), [200, 200, 200]);
});

test("rate is a sliding window", async () => {
  clock.freeze();
  const { fetch } = await govern({ rate: { limit: 3, intervalMs: 1000 }, fetch: taking(5) });
  const calls = [fetch("/items/first")];
  await clock.to(900);
  calls.push(...times(9, (i) => fetch(`/items/${i}`)));
  await clock.run(Promise.all(calls));
  const at = sentTimes();
  for (let i = 3; i < at.length; i++) ok(at[i] - at[i - 3] >= 1000, `sends ${i - 3} and ${i}`);
  between(at[9], 3000, 3300, "the last send");
});

test("maxWait sends during unbroken calls, and flush ends a debounce", async () => {
  clock.freeze();
  const { fetch, flush } = await govern({ fetch: taking(5) });
  for (let i = 0; i < 5; i++) {
    await clock.to(i * 80);
    watch(fetch(`/search?q=${i}`, { latest: "search", debounce: 100, maxWait: 250 }));
  }
  await clock.to(330);
  flush("search");
  flush("never used");
  await clock.to(1000);
  equal(sentPaths(), ["/search?q=3", "/search?q=4"]);
  equal(sentTimes(), [250, 330]);
});

test("a task may call fetch at concurrency 1", async () => {
  const { run, fetch } = await govern({ concurrency: 1 });
  const texts = await Promise.all(
    times(3, (i) => run(async ({ signal }) => (await fetch(`/items/${i}`, { signal })).text())),
  );
  equal(texts, ["/items/0", "/items/1", "/items/2"]);
});

test("an idle governor keeps no timer", async () => {
  clock.freeze();
  const { fetch, run } = await govern({ tabs: true });
  server.script(503, 200);
  const response = await clock.run(fetch("/a", { latest: "key", timeout: 60_000, attemptTimeout: 30_000 }));
  await response.text();
  await clock.run(run(() => 1, { timeout: 60_000 }));
  await idle();
  equal(clock.pending, 0);
});
