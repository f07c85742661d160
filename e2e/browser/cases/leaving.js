// Writes that are waiting when the page is hidden or left. The Go tests close a real tab.
import {
  clock,
  engines,
  equal,
  govern,
  HOLD,
  idle,
  ok,
  outcomes,
  refusal,
  sent,
  sentPaths,
  server,
  states,
  test,
  until,
  watch,
} from "../kit/index.js";

function hide() {
  Object.defineProperty(document, "visibilityState", { value: "hidden", configurable: true });
  Object.defineProperty(document, "hidden", { value: true, configurable: true });
  document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
}

const asksBeforeLeaving = () => !dispatchEvent(new Event("beforeunload", { cancelable: true }));
const leave = () => dispatchEvent(new Event("pagehide"));
const keptAlive = ({ init, input }) => Boolean(init?.keepalive ?? input.keepalive);
const save = (body, latest = "note") => ({ method: "PUT", body, latest, debounce: 60_000 });

test("hiding the page sends waiting writes with keepalive, past the slots, and no reads", async () => {
  clock.freeze();
  const { fetch } = await govern({ concurrency: 1 });
  server.script(HOLD, 200);
  watch(fetch("/stuck"));
  await server.received(1);
  const writes = [watch(fetch("/debouncing", save("v1"))), watch(fetch("/queued", { method: "POST", body: "x" }))];
  watch(fetch("/read", { latest: "search", debounce: 60_000 }));
  await idle();
  hide();
  equal(await outcomes(writes), [200, 200]);
  equal(sentPaths().slice(1).sort(), ["/debouncing", "/queued"]);
  ok(sent.slice(1).every(keptAlive), "keepalive");
});

test("two saves of 40 KB share the keepalive budget, and neither is lost", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(HOLD);
  const saves = ["a", "b"].map((key) => watch(fetch(`/notes/${key}`, save("é".repeat(20_000), key))));
  await idle();
  hide();
  await clock.to(10);
  equal(sent.filter(keptAlive).length, 1);
  server.release();
  equal(await clock.run(outcomes(saves)), [200, 200]);
  equal(
    sent.map((attempt) => attempt.status),
    [200, 200],
    "no attempt failed",
  );
  equal(
    server.requests.map((request) => request.size),
    [40_000, 40_000],
  );
});

test("a write behind one in flight or a pause makes the page ask, and goes when that is too late", async () => {
  clock.freeze();
  for (const [path, answer] of [
    ["/in-flight", HOLD],
    ["/paused", refusal(30)],
  ]) {
    const { fetch, close } = await govern();
    ok(!asksBeforeLeaving(), "nothing is waiting");
    server.script(answer);
    watch(fetch(path, { ...save("v1"), debounce: 0 }));
    await clock.advance(10);
    watch(fetch(path, save("v2")));
    await idle();
    ok(asksBeforeLeaving(), path);
    hide();
    await idle();
    equal(sentPaths().filter((p) => p === path).length, 1);
    leave();
    await idle();
    equal([sent.at(-1).path, sent.at(-1).init.body, keptAlive(sent.at(-1))], [path, "v2", true]);
    close();
  }
});

for (const [engine, make] of engines) {
  test(`a save in pagehide aborts the PUT in flight and goes, but not on a serial key, with the ${engine}`, async () => {
    const { fetch } = await make();
    server.script(HOLD);
    const put = (body, serial) =>
      watch(fetch(`/${serial ?? "note"}`, { method: "PUT", body, serial, keepalive: true }));
    const older = [put("v1"), put("step 1", "steps")];
    await until(() => server.bodies.includes("v1") && server.bodies.includes("step 1"));
    addEventListener("pagehide", () => [put("v2"), put("step 2", "steps")]);
    leave();
    equal(sent.map(({ init }) => init.body).slice(2), ["v2"], "sent within the handler");
    ok(sent[0].init.signal.aborted);
    await idle();
    equal(states(older), ["overtaken", "pending"]);
  });
}

test("a save that the page's own beacon leaves no room for is still sent, and the page asks", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.answer(({ path }) => (path === "/beacon" ? HOLD : 200));
  navigator.sendBeacon("/beacon", "b".repeat(40_000));
  await server.received("/beacon");
  const call = watch(fetch("/note", save("n".repeat(30_000))));
  ok(asksBeforeLeaving());
  equal((await call.done).state, 200, "with no backoff, since the clock stands still");
  equal(server.requests.map(({ size }) => size).slice(1), [30_000]);
});

test("the page asks while a retry is in flight", async () => {
  const { fetch } = await govern({ retry: { baseDelayMs: 1 } });
  server.script(502, HOLD);
  watch(fetch("/note", { method: "PUT", body: "v1" }));
  await server.received(2);
  ok(asksBeforeLeaving());
});

test("the page does not ask when every write could go", async () => {
  const { fetch } = await govern();
  const call = watch(fetch("/note", save("small")));
  await idle();
  ok(!asksBeforeLeaving());
  hide();
  equal((await call.done).state, 200);
});

test("a write too big for keepalive makes the page ask, unless the app turns that off", async () => {
  server.script(HOLD);
  for (const confirmLeave of [false, true]) {
    const { fetch } = await govern({ confirmLeave });
    watch(fetch("/note", save("x".repeat(70_000))));
    await idle();
    equal(asksBeforeLeaving(), confirmLeave);
  }
});
