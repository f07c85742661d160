// Writes that are waiting when the page is hidden or left. The Go tests close a real tab.
import {
  clock,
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
  test,
  watch,
} from "../kit/index.js";

function hide() {
  Object.defineProperty(document, "visibilityState", { value: "hidden", configurable: true });
  Object.defineProperty(document, "hidden", { value: true, configurable: true });
  document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
}

const asksBeforeLeaving = () => !dispatchEvent(new Event("beforeunload", { cancelable: true }));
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

test("a waiting write passes neither a write in flight nor a pause, and the page asks", async () => {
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
    dispatchEvent(new Event("pagehide"));
    await idle();
    equal(sentPaths().filter((p) => p === path).length, 1);
    close();
  }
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
