// Writes that keep failing, are never answered, or could undo a later one.
import {
  between,
  clock,
  engines,
  equal,
  govern,
  governAsTab,
  HOLD,
  idle,
  outboxChecked,
  outcomes,
  put,
  sent,
  server,
  test,
  until,
  watch,
} from "../kit/index.js";

test("a retry does not undo another tab's later write, and its caller gets the answer that it had", async () => {
  const [first, second] = [await governAsTab({ retry: { baseDelayMs: 600_000, maxWaitMs: 0 } }), await governAsTab()];
  await outboxChecked();
  server.answer(({ text }) => (text === "old" ? { status: 502, body: "bad gateway" } : 200));
  const [old, behind] = ["old", "behind"].map((body) => watch(first.fetch("/note", put(body))));
  await until(() => sent[0]?.status);
  await idle();
  equal((await second.fetch("/note", put("new"))).status, 200);
  equal(await outcomes([old, behind]), [502, "overtaken"]);
  equal(await old.value.text(), "bad gateway");
  equal(server.bodies, ["old", "new"]);
});

test("a correction overtakes a PUT that keeps failing", async () => {
  clock.freeze();
  const { fetch } = await govern({ retry: { limit: 50 } });
  server.answer(({ text }) => (text === "bad" ? 502 : 200));
  equal(await clock.run(outcomes(["bad", "good"].map((body) => watch(fetch("/note", put(body)))))), [502, 200]);
  equal(server.bodies, ["bad", "bad", "good"]);
});

test("writes go 30 s after one that is never answered", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(HOLD, 200);
  equal(await clock.run(outcomes(["v1", "v2"].map((body) => watch(fetch("/note", put(body)))))), ["overtaken", 200]);
  between(sent[1].at, 30_000, 30_100);
});

test("a conditional PUT that was applied but answered 504 is no conflict", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script({ status: 504, body: "gateway timeout" }, 412);
  const response = await clock.run(fetch("/note", put("v2", { headers: { "If-Match": '"v1"' } })));
  equal([response.status, await response.text(), sent.length], [504, "gateway timeout", 2]);
});

for (const [engine, make] of engines) {
  test(`PUTs of different ranges go in parallel unless they are serial, with the ${engine}`, async () => {
    const { fetch } = await make();
    server.script(HOLD);
    for (const serial of [undefined, "upload"])
      for (const range of ["0-9", "10-19", "20-29"])
        watch(fetch(`/${serial ?? "file"}`, put(range, { serial, headers: { "Content-Range": `bytes ${range}/30` } })));
    await server.received(4);
    await idle();
    equal(server.paths.sort(), ["/file", "/file", "/file", "/upload"]);
  });

  test(`aborting an upload stops it, on a key too, with the ${engine}`, async () => {
    const { fetch } = await make();
    server.script(HOLD);
    const stop = new AbortController();
    const upload = put(new Blob([new Uint8Array(1 << 20)]), { serial: "uploads", signal: stop.signal });
    const call = watch(fetch("/upload", upload));
    const request = await server.received(1);
    stop.abort();
    equal((await call.done).state, "AbortError");
    await until(() => request.gone);
  });
}
