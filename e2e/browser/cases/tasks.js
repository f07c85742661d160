import {
  between,
  clock,
  collect,
  counts,
  equal,
  govern,
  idle,
  ok,
  rejection,
  same,
  sleep,
  states,
  test,
  times,
  watch,
} from "../kit/index.js";

const forever = () => new Promise(() => {});

test("run gives a task's value or error, and does not retry", async () => {
  const { run } = await govern();
  const error = new TypeError("mine");
  let attempts = 0;
  equal(await Promise.all([run(() => 1), run(async () => 2)]), [1, 2]);
  const thrower = () => {
    attempts++;
    throw error;
  };
  same(await rejection(run(thrower)), error);
  equal(attempts, 1);
});

test("run retries when asked", async () => {
  clock.freeze();
  const { run } = await govern();
  let attempts = 0;
  const task = async () => (++attempts < 3 ? Promise.reject(new Error("again")) : attempts);
  equal(await clock.run(run(task, { retry: true })), 3);
  ok(clock.now() >= 900, "with backoff");
});

test("six tasks run at once by default, however long they take", async () => {
  clock.freeze();
  const governor = await govern();
  for (let i = 0; i < 10; i++) watch(governor.run(forever));
  await clock.to(60_000);
  equal(counts(governor), { queued: 4, inFlight: 6 });
});

test("a task's signal aborts when it is superseded, cancelled, aborted or out of time", async () => {
  clock.freeze();
  const { run, cancel } = await govern();
  const controller = new AbortController();
  const contexts = [];
  const task = (context) => forever(contexts.push(context));
  const calls = [{ latest: "a", debounce: 0 }, { serial: "b" }, { signal: controller.signal }, { timeout: 100 }].map(
    (options) => watch(run(task, options)),
  );
  await idle();
  watch(run(() => 1, { latest: "a" }));
  cancel("b");
  controller.abort();
  await clock.to(101);
  equal(states(calls), ["superseded", "cancelled", "AbortError", "timeout"]);
  for (const [i, { signal }] of contexts.entries()) same(signal.reason, calls[i].error);
});

test("a task may use its governor while it starts", async () => {
  const { run, cancel, snapshot } = await govern({ concurrency: 2 });
  const inner = [];
  const results = await Promise.all(
    times(50, (i) =>
      run(() => {
        inner.push(run(() => -i));
        cancel("nothing");
        return snapshot().inFlight <= 2 && i;
      }),
    ),
  );
  equal(
    results,
    times(50, (i) => i),
  );
  equal(
    await Promise.all(inner),
    times(50, (i) => -i),
  );
});

test("map yields in input order, or as tasks finish", async () => {
  clock.freeze();
  const { map } = await govern();
  const task = (ms, { index }) => sleep(ms).then(() => `${index}:${ms}`);
  async function* slowly() {
    yield* [30, 10, 20];
  }
  equal(await clock.run(collect(map([30, 10, 20], task))), ["0:30", "1:10", "2:20"]);
  equal(await clock.run(collect(map(slowly(), task, { ordered: false }))), ["1:10", "2:20", "0:30"]);
  equal(await collect(map([], task)), []);
});

test("map takes items only as results are consumed, and closes its input when left", async () => {
  const governor = await govern();
  let taken = 0;
  let closed = false;
  function* endless() {
    try {
      for (;;) yield taken++;
    } finally {
      closed = true;
    }
  }
  const signals = [];
  const task = (item, { signal }) =>
    item < 3 ? item : new Promise((_, reject) => signals.push(signal) && signal.addEventListener("abort", reject));
  for await (const item of governor.map(endless(), task, { highWaterMark: 4 })) {
    await idle();
    between(taken, item + 1, item + 5, "items taken");
    if (item === 2) break;
  }
  await idle();
  ok(closed, "the input is closed");
  ok(signals.length > 0 && signals.every((signal) => signal.aborted), "tasks under way are aborted");
  equal(counts(governor), { queued: 0, inFlight: 0 });
});

test("map yields a result while its input is waiting", async () => {
  const { map } = await govern();
  async function* stalls() {
    yield 1;
    await forever();
  }
  const results = map(stalls(), (item) => item * 2);
  equal((await results.next()).value, 2);
  equal((await results.return()).done, true);
});

test("map ends at the first failure of a task or of its input, or at an abort", async () => {
  const { map } = await govern();
  const error = new Error("mine");
  let started = 0;
  const failing = async (item) => {
    started++;
    if (item >= 2) throw error;
  };
  same(
    await rejection(
      collect(
        map(
          times(1000, (i) => i),
          failing,
        ),
      ),
    ),
    error,
  );
  between(started, 3, 20, "tasks started");

  function* broken() {
    yield 1;
    throw error;
  }
  same(await rejection(collect(map(broken(), (item) => item))), error);

  const controller = new AbortController();
  const aborted = rejection(collect(map([1, 2], forever, { signal: controller.signal })));
  await idle();
  controller.abort(error);
  same(await aborted, error);
});

test("map runs more items than the queue holds, through fetch", async () => {
  const { map, fetch } = await govern({ maxQueue: 20, fetch: async (url) => new Response(`${url}`.split("/").pop()) });
  const results = await collect(
    map(
      times(500, (i) => i),
      async (i, { signal }) => (await fetch(`/items/${i}`, { signal })).json(),
    ),
  );
  equal(
    results,
    times(500, (i) => i),
  );
});
