import {
  between,
  clock,
  equal,
  govern,
  governNow,
  HOLD,
  matches,
  ok,
  otherServer,
  outcomes,
  put,
  refusal,
  sent,
  sentPaths,
  server,
  states,
  test,
  watch,
} from "../kit/index.js";

const save = (body, options) => put(body, { latest: "note", debounce: 0, ...options });

test("saves during a slow save collapse, and never overlap it", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(HOLD, { status: 201, body: "saved v3" });
  const saves = [fetch("/note", save("v1"))];
  await clock.to(300);
  saves.push(fetch("/note", save("v2")), fetch("/note", save("v3")));
  await clock.to(1000);
  ok(!server.requests[0].gone, "v1 is not aborted");
  server.requests[0].reply({ body: "saved v1" });
  const texts = await clock.run(Promise.all(saves.map(async (response) => (await response).text())));
  equal(texts, ["saved v1", "saved v3", "saved v3"], "each caller can read a body");
  equal(server.bodies, ["v1", "v3"]);
  equal(server.peak, 1);
});

for (const [how, options] of Object.entries({ "with a key": save, "without a key": put })) {
  test(`a save during a backoff wins, ${how}`, async () => {
    clock.freeze();
    const { fetch } = await govern();
    server.script(refusal(1), 200);
    const saves = [watch(fetch("/note", options("v1")))];
    await clock.to(500);
    saves.push(watch(fetch("/note", options("v2"))));
    equal(await clock.run(outcomes(saves)), [200, 200]);
    await clock.advance(60_000);
    equal(server.bodies, options === save ? ["v1", "v2"] : ["v1", "v1", "v2"]);
    ok(sent[1].at >= 1000, "after the pause");
  });
}

test("saves to two URLs, and PATCHes, all arrive in order under one key", async () => {
  clock.freeze();
  const { fetch } = await govern();
  const patch = { method: "PATCH", debounce: 100 };
  await clock.run(
    Promise.all([
      fetch("/notes/1", save("one", { debounce: 100 })),
      fetch("/notes/2", save("two", { debounce: 100 })),
      fetch("/notes/2", save("title", patch)),
      fetch("/notes/2", save("tags", patch)),
    ]),
  );
  equal(server.bodies, ["one", "two", "title", "tags"]);
  equal(server.peak, 1);
});

test("a save does not collapse across a delete", async () => {
  clock.freeze();
  const { fetch } = await govern();
  const slow = { debounce: 100 };
  await clock.run(
    Promise.all([
      fetch("/note", save("v1", slow)),
      fetch("/note", save("gone", { ...slow, method: "DELETE" })),
      fetch("/note", save("v2", slow)),
    ]),
  );
  equal(server.bodies.slice(-2), ["gone", "v2"]);
});

test("collapse opts a PATCH in and a PUT out", async () => {
  clock.freeze();
  const { fetch } = await govern();
  for (const options of [{ method: "PATCH", collapse: true }, { collapse: false }]) {
    await clock.run(Promise.all(["a", "b"].map((body) => fetch("/note", save(body, { debounce: 100, ...options })))));
  }
  equal(server.bodies, ["b", "a", "b"]);
});

test("aborting the newest save does not lose the one that it replaced", async () => {
  clock.freeze();
  const { fetch } = await govern();
  const controller = new AbortController();
  const saves = [
    fetch("/note", save("v1", { debounce: 100 })),
    fetch("/note", save("v2", { debounce: 100, signal: controller.signal })),
  ].map(watch);
  await clock.to(50);
  controller.abort();
  equal(await clock.run(outcomes(saves)), [200, "AbortError"]);
  equal(server.bodies, ["v1"]);
});

test("a read never supersedes a write", async () => {
  clock.freeze();
  const { fetch } = await govern();
  const calls = [fetch("/note", save("v1", { debounce: 100 })), fetch("/note", { latest: "note", debounce: 0 })].map(
    watch,
  );
  equal(await clock.run(outcomes(calls)), [200, 200]);
  ok(server.bodies.includes("v1"));
});

test("a query sent by POST is superseded like a read", async () => {
  const { fetch } = await govern();
  const query = (body) =>
    watch(fetch("/graphql", { method: "POST", body, readOnly: true, latest: "search", debounce: 0 }));
  server.script(HOLD, 200);
  const older = query("a");
  await server.received(1);
  equal(await outcomes([older, query("ab")]), ["superseded", 200]);
});

test("writes to one URL keep call order whatever their priority; other writes do not wait", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.answer((_, i) => (i === 0 ? HOLD : 200));
  const calls = [fetch("/note", put("1", { priority: "low" }))];
  await server.received(1);
  calls.push(
    fetch(`${location.origin}/note#top`, put("2", { method: "PATCH" })),
    fetch(new Request("/note", { method: "DELETE", body: "3" }), { priority: "high" }),
  );
  await fetch("/other", put("other"));
  await fetch("/note", put("post", { method: "POST" }));
  await clock.to(5000);
  server.release();
  await Promise.all(calls);
  equal(server.bodies, ["1", "other", "post", "2", "3"]);
});

for (const how of ["times out", "is aborted"]) {
  test(`a write that ${how} rejects its caller but holds its turn`, async () => {
    clock.freeze();
    const { fetch } = await govern();
    server.script(HOLD, 200);
    const controller = new AbortController();
    const first = watch(
      fetch("/note", save("v1", how === "times out" ? { timeout: 500 } : { signal: controller.signal })),
    );
    await clock.to(501);
    controller.abort();
    const second = watch(fetch("/note", save("v2")));
    await clock.to(10_000);
    equal(states([first, second]), [how === "times out" ? "timeout" : "AbortError", "pending"]);
    ok(!server.requests[0].gone, "the request goes on");
    server.requests[0].reply(503);
    equal((await clock.run(second.done)).state, 200);
    await clock.advance(60_000);
    equal(server.bodies, ["v1", "v2"]);
  });
}

test("a write that never ends gives up its turn 30 s after its timeout", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(HOLD, 200);
  watch(fetch("/note", save("v1", { timeout: 500 })));
  await clock.to(600);
  equal((await clock.run(fetch("/note", save("v2")))).status, 200);
  between(sent[1].at, 30_000, 31_000);
});

test("cancel rejects an unsent write and lets a sent one finish", async () => {
  const { fetch, cancel } = await govern();
  server.script(HOLD);
  const saves = [watch(fetch("/note", save("v1")))];
  await server.received(1);
  saves.push(watch(fetch("/note", save("v2"))));
  cancel("note");
  server.release();
  equal(await outcomes(saves), [200, "cancelled"]);
  equal(server.bodies, ["v1"]);
});

test("a write goes although the browser never lists its databases", async () => {
  clock.freeze();
  indexedDB.databases = () => new Promise(() => {});
  const governor = governNow();
  await governor.ready;
  const call = watch(governor.fetch("/note", put("v1")));
  await clock.to(15_000);
  equal(call.state, 200);
});

test("a POST is not repeated when the hop after its redirect refuses", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script({ status: 303, headers: { Location: "/receipt" } }, refusal(1), 200);
  const response = await clock.run(fetch("/orders", { method: "POST", body: "one" }));
  equal([response.status, response.redirected], [429, true]);
  equal(server.paths, ["/orders", "/receipt"]);
});

test("a keyed POST whose socket closes after the commit has one effect", async () => {
  const { fetch } = await govern({ retry: { baseDelayMs: 1 } });
  const effects = new Map();
  server.answer(({ headers }) => {
    const key = headers["idempotency-key"];
    if (!effects.has(key)) effects.set(key, `booking ${effects.size + 1}`);
    // The browser may repeat it too: keep failing until the governor has.
    return sent.length < 2 ? { drop: true } : { status: 201, body: effects.get(key) };
  });
  equal(await (await fetch("/bookings", { method: "POST", body: "{}", idempotencyKey: true })).text(), "booking 1");
  equal(effects.size, 1);
});

test("the idempotency key is quoted, constant over attempts, and new for each call", async () => {
  clock.freeze();
  const { fetch } = await govern();
  const post = (idempotencyKey, headers) => clock.run(fetch("/bookings", { method: "POST", idempotencyKey, headers }));
  server.script({ status: 409, headers: { "Retry-After": 1 } }, 200);
  const mine = { "X-Mine": "1" };
  await post(true, mine);
  await post(true);
  await post('order "7"\\');
  await post(false);
  const keys = server.requests.map((request) => request.headers["idempotency-key"]);
  matches(keys[0], /^"[\w-]{22,}"$/);
  ok(keys[1] === keys[0] && keys[2] !== keys[0]);
  equal(keys.slice(3), ['"order \\"7\\"\\\\"', undefined]);
  equal(mine, { "X-Mine": "1" }, "the caller's headers");
});

test("a keyed form is the same bytes on every attempt", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(503, 200);
  const body = new FormData();
  body.set("photo", new Blob(["pixels"]), "a.png");
  await clock.run(fetch("/upload", { method: "POST", body, idempotencyKey: true }));
  const [first, second] = server.requests;
  equal([second.text, second.headers["content-type"]], [first.text, first.headers["content-type"]]);
  const form = await new Response(first.bytes, {
    headers: { "Content-Type": first.headers["content-type"] },
  }).formData();
  equal(await form.get("photo").text(), "pixels");
});

test("serial runs requests and tasks one at a time, retries and failures included", async () => {
  clock.freeze();
  const { fetch, run } = await govern();
  const other = await otherServer();
  server.script(503, 200, 404, 200);
  const serial = "account";
  const calls = [
    fetch("/a", { serial }),
    fetch("/b", { serial, method: "POST", priority: "high" }),
    run(() => globalThis.fetch("/task"), { serial }),
    fetch(`${other.origin}/c`, { serial }),
    fetch(`${other.origin}/free`, { serial: "another" }),
  ].map(watch);
  equal(await clock.run(outcomes(calls)), [200, 404, 200, 200, 200]);
  equal(sentPaths(), ["/a", "/free", "/a", "/b", "/task", "/c"]);
});

test("serial keeps its order while a body is being prepared", async () => {
  const { fetch } = await govern();
  const form = new FormData();
  form.set("file", new Blob([new Uint8Array(1 << 20)]));
  await Promise.all([
    fetch("/first", { method: "POST", body: form, idempotencyKey: true, serial: "key" }),
    fetch(new Request("/second", { method: "POST", body: "x" }), { serial: "key" }),
    fetch("/third", { method: "POST", serial: "key" }),
  ]);
  equal(server.paths, ["/first", "/second", "/third"]);
});

test("crossed keys do not deadlock", async () => {
  const { fetch, cancel } = await govern({ concurrency: 1 });
  const calls = [
    fetch("/x", put("1", { serial: "a" })),
    fetch("/y", put("2", { serial: "b", latest: "y", debounce: 30 })),
    fetch("/y", put("3", { serial: "a" })),
    fetch("/x", put("4", { serial: "b" })),
    fetch("/z", { serial: "c", latest: "z", debounce: 60_000 }),
  ].map(watch);
  cancel("c");
  equal(await outcomes(calls), [200, 200, 200, 200, "cancelled"]);
});
