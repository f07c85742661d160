import assert from "node:assert/strict";
import { test } from "node:test";
import { fakeTime, govern, sleep, times } from "./kit.js";

const POST = { method: "POST", body: "order" };

/** How many attempts a call makes, and what its caller gets. */
async function outcome(t, answer, init, when) {
  let attempts = 0;
  const { fetch } = await govern(t, {
    fetch: async (_, { signal }) => answer(++attempts, signal),
    retry: { when, baseDelayMs: 1 },
  });
  const got = await fetch("/a", init).then(
    (response) => response.text(),
    (error) => error.name,
  );
  return [attempts, got];
}

test("a write that succeeded is placed once, whatever `when` says short of a refusal", async (t) => {
  const created = () => new Response("placed", { status: 201 });
  for (const when of [async () => false, async () => true, ({ attempt }) => attempt < 3, async () => {}])
    assert.deepEqual(await outcome(t, created, POST, when), [1, "placed"]);
});

test("`false` holds after attemptTimeout, and `undefined` leaves it to the defaults", async (t) => {
  const hangOnce = (attempt, signal) =>
    attempt > 1
      ? new Response("late")
      : new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  assert.deepEqual(await outcome(t, hangOnce, { attemptTimeout: 20 }, async () => false), [1, "TimeoutError"]);
  assert.equal((await outcome(t, hangOnce, { attemptTimeout: 20 }, () => {}))[1], "late");
});

test("`when` reads a copy of the body, and may call a 200 a refusal", async (t) => {
  const graphql = (attempt) => Response.json(attempt < 3 ? "THROTTLED" : "done");
  const when = async ({ response }) => ((await response.json()) === "THROTTLED" ? { refused: true } : undefined);
  assert.deepEqual(await outcome(t, graphql, POST, when), [3, '"done"']);
});

test("any other value is logged once, and nothing is retried", async (t) => {
  const logged = t.mock.method(console, "error", () => {});
  for (const value of ["yes", 1, null, { refused: false }])
    assert.deepEqual(
      await outcome(
        t,
        () => new Response("down", { status: 503 }),
        {},
        () => value,
      ),
      [1, "down"],
    );
  assert.equal(logged.mock.callCount(), 1);
});

test("an error in `when` is the call's", async (t) => {
  assert.deepEqual(
    await outcome(
      t,
      () => new Response(),
      {},
      () => Promise.reject(new RangeError()),
    ),
    [1, "RangeError"],
  );
});

test("a limit that is told in the body is learned, and its wait obeyed", async (t) => {
  let refusals = 0;
  let [endsAt, used] = [0, 0];
  const { fetch } = await govern(t, {
    async fetch() {
      await sleep(10);
      if (performance.now() >= endsAt) [endsAt, used] = [performance.now() + 5000, 0];
      if (++used > 30) refusals++;
      return Response.json({ waitMs: used > 30 ? endsAt - performance.now() : 0 });
    },
    retry: {
      async when({ response }) {
        const { waitMs } = await response.json();
        return waitMs ? { refused: true, waitMs } : undefined;
      },
    },
  });
  const time = fakeTime(t);
  const job = Promise.all(times(150, () => fetch("/graphql", POST).then((response) => response.json())));
  await time.advance(30_000);
  time.restore();
  assert.deepEqual(
    await job,
    times(150, () => ({ waitMs: 0 })),
  );
  assert.ok(refusals < 40, `${refusals} refusals`);
});

test("a limit that only an error's body names is waited for, and another 403 is not", async (t) => {
  const sentAt = [];
  const { fetch } = await govern(t, {
    fetch: async (url) =>
      url === "/private" || sentAt.push(performance.now()) === 1
        ? Response.json(
            { message: url === "/private" ? "Forbidden" : "You have exceeded a secondary rate limit." },
            { status: 403 },
          )
        : new Response(),
  });
  assert.deepEqual(await (await fetch("/private")).json(), { message: "Forbidden" });
  const time = fakeTime(t);
  const call = fetch("/repos");
  await time.advance(90_000);
  time.restore();
  assert.equal((await call).status, 200);
  assert.ok(sentAt[1] - sentAt[0] >= 60_000);
});

test("a leap second is on time", async (t) => {
  const headers = { date: "Sat, 31 Dec 2016 23:50:00 GMT", "retry-after": "Sat, 31 Dec 2016 23:59:60 GMT" };
  const { fetch, snapshot } = await govern(t, { fetch: async () => new Response(null, { status: 429, headers }) });
  const time = fakeTime(t);
  await fetch("/a");
  const { retryAt } = await fetch("/a").catch((error) => error);
  assert.ok(snapshot().scopes[0].pauseMs > 0);
  assert.ok(Math.abs(retryAt - Date.now() - 600_000) <= 1);
  time.restore();
});
