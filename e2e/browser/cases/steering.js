// group, pause, resume, prioritize, cancel and install.
import {
  engines,
  equal,
  govern,
  HOLD,
  idle,
  matches,
  outcomes,
  refusal,
  same,
  sent,
  sentPaths,
  server,
  states,
  test,
  times,
  until,
  watch,
} from "../kit/index.js";

for (const [engine, make] of engines) {
  test(`of 500 tiles, the 20 that come into view are the next to go, with the ${engine}`, async () => {
    const { fetch, prioritize, cancel } = await make({ concurrency: 4 });
    server.script(HOLD);
    for (let i = 0; i < 500; i++) watch(fetch(`/tiles/${i}`, { group: `tile ${i}` }).then((tile) => tile.blob()));
    await server.received(4);
    const inView = times(20, (i) => 300 + i);
    for (const i of inView) prioritize(`tile ${i}`, "high");
    server.release();
    await until(() => sent.length >= 24);
    cancel();
    equal(
      sentPaths().slice(4, 24).sort(),
      inView.map((i) => `/tiles/${i}`),
    );
  });

  test(`a pause holds calls, present and to come, until it is resumed, with the ${engine}`, async () => {
    const governor = await make({ concurrency: 1 });
    const { fetch, run, pause, resume } = governor;
    const reasons = [];
    governor.trace((event, call) => event === "called" && reasons.push(() => call.reason()));
    pause("photos");
    const calls = [fetch("/photo", { group: "photos" }), run(() => 1, { group: "photos" })].map(watch);
    await (await fetch("/other")).text();
    equal([states(calls), reasons[0]()], [["pending", "pending"], "suspended"]);
    pause();
    calls.push(watch(fetch("/later")));
    resume("photos");
    await idle();
    equal(sentPaths(), ["/other"]);
    resume();
    equal(await outcomes(calls), [200, "resolved", 200]);
  });

  test(`cancel() rejects what is unsent, and a group's cancel its upload too, with the ${engine}`, async () => {
    const { fetch, cancel } = await make({ concurrency: 2 });
    server.script(HOLD);
    const upload = { method: "PUT", body: new Blob([new Uint8Array(1 << 20)]), group: "uploads" };
    const calls = [
      fetch("/read"),
      fetch("/upload", upload),
      fetch("/waiting"),
      fetch("/order", { method: "POST" }),
    ].map(watch);
    const request = await server.received("/upload");
    cancel();
    await idle();
    equal(states(calls), ["pending", "pending", "cancelled", "cancelled"]);
    cancel("uploads");
    equal((await calls[1].done).state, "cancelled");
    await until(() => request.gone);
  });
}

test("bad orders name their fault", async () => {
  const { pause, prioritize } = await govern();
  for (const [order, message] of [
    [() => pause(7), /the key must be a string/],
    [() => prioritize(undefined, "high"), /the key must be a string/],
    [() => prioritize("tiles", "urgent"), /priority must be "high", "auto" or "low"/],
  ])
    matches(`${await Promise.resolve().then(order).catch(String)}`, message);
});

test("install governs the global fetch, under a later wrapper too, and can be undone", async () => {
  const before = globalThis.fetch;
  const governor = await govern({ retry: { baseDelayMs: 1 } });
  const undo = governor.install();
  governor.install();
  server.script(refusal(0), 200);
  equal((await fetch("/a")).status, 200);
  undo();
  same(globalThis.fetch, before);

  governor.install();
  const inner = globalThis.fetch;
  let wrapped = 0;
  globalThis.fetch = (...args) => inner(...args, wrapped++);
  server.script(refusal(0), 200);
  equal([(await fetch("/b")).status, wrapped], [200, 1], "the wrapper sees the call, and not each attempt");
  governor.close();
  equal(sentPaths(), ["/a", "/a", "/b", "/b"]);
});

test("install works with a wrapped fetch that awaits a token, and close undoes it", async () => {
  const before = globalThis.fetch;
  const governor = await govern({
    async fetch(input, init) {
      const request = new Request(input, init);
      request.headers.set("Authorization", await Promise.resolve("token"));
      return fetch(request);
    },
  });
  governor.install();
  await Promise.all(times(20, () => fetch("/same").then((response) => response.text())));
  equal(
    server.requests.map(({ headers }) => headers.authorization),
    times(20, () => "token"),
  );
  governor.close();
  same(globalThis.fetch, before);
});
