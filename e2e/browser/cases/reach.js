// A pause, a quota, a learned rate or an open breaker covers no more than the evidence supports.
import {
  between,
  clock,
  equal,
  govern,
  ok,
  otherServer,
  outcomes,
  refusal,
  rejection,
  sent,
  server,
  states,
  test,
  times,
  watch,
} from "../kit/index.js";

/** Checks that reads of these paths leave with no time passing. */
async function goAtOnce(fetch, paths) {
  const calls = paths.map((path) => watch(fetch(path)));
  await clock.advance(0);
  equal(
    states(calls),
    paths.map(() => 200),
    `${paths}`,
  );
}

for (const prefix of ["", "/api/v1"]) {
  const [login, signup] = [`${prefix}/login`, `${prefix}/signup`];
  const feed = times(3, (i) => `${prefix}/feed?page=${i}`);

  test(`a lock on ${login} and ${signup} leaves the feed alone`, async () => {
    clock.freeze();
    const { fetch } = await govern();
    server.answer(({ path }) => (path.includes("/feed") ? 200 : refusal(900)));
    equal((await fetch(login, { method: "POST" })).status, 429);
    await goAtOnce(fetch, feed);
    equal((await fetch(signup, { method: "POST" })).status, 429);
    await goAtOnce(fetch, feed);
    equal((await rejection(fetch(login, { method: "POST" }))).code, "paused");
  });

  test(`a lock on ${login} and ${signup} leaves a feed never seen before alone`, async () => {
    clock.freeze();
    const { fetch } = await govern();
    server.answer(({ path }) => (path.includes("/feed") ? 200 : refusal(900)));
    for (const path of [login, signup]) await fetch(path, { method: "POST" });
    await goAtOnce(fetch, feed);
    equal((await rejection(fetch(signup, { method: "POST" }))).code, "paused");
  });

  test(`a quota shared by ${login} and ${signup} leaves the feed alone`, async () => {
    clock.freeze();
    const { fetch } = await govern();
    let left = 5;
    server.answer(({ path }) =>
      path.includes("/feed") ? 200 : { headers: { RateLimit: `limit=5, remaining=${--left}, reset=900` } },
    );
    for (const path of [login, signup, login, signup, login]) await clock.run(fetch(path, { method: "POST" }));
    await goAtOnce(fetch, feed);
    equal((await rejection(fetch(login, { method: "POST" }))).code, "paused");
  });
}

test("a broken path leaves the feed alone", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.answer(({ path }) => (path.startsWith("/broken") ? 502 : 200));
  const broken = times(200, (i) => watch(fetch(`/broken?page=${i}`)));
  await clock.run(outcomes(broken));
  ok(states(broken).includes("circuit-open"), "its breaker opened");
  await goAtOnce(fetch, ["/feed?page=1", "/feed?page=2", "/profile"]);
});

test("a paused path holds its siblings, and does not block the queue behind it", async () => {
  clock.freeze();
  const { fetch } = await govern({ concurrency: 1 });
  server.script(refusal(10), 200);
  const searches = times(4, (i) => watch(fetch(`/search?q=${i}`)));
  await clock.to(100);
  await goAtOnce(fetch, ["/feed"]);
  await clock.to(9999);
  equal(sent.length, 2);
  equal(await clock.run(outcomes(searches)), [200, 200, 200, 200]);
});

for (const seconds of [1, 3600]) {
  test(`a job over 5,000 items stops after a handful of refusals of ${seconds} s`, async () => {
    clock.freeze();
    const { fetch } = await govern();
    server.answer(({ path }) => (path.startsWith("/items") ? refusal(seconds) : 200));
    const job = times(5000, (i) => watch(fetch(`/items/${i + 1}`)));
    await clock.to(999);
    between(server.requests.length, 1, 10, "refusals");
    if (seconds > 120) equal([...new Set(states(job))].sort(), [429, "paused"]);
    await goAtOnce(fetch, ["/feed"]);
  });
}

test("a job over nested paths stops as well", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script(refusal(60));
  for (let i = 0; i < 300; i++) watch(fetch(`/users/${i}/repos/${i % 7}/stats`));
  await clock.to(59_000);
  between(server.requests.length, 1, 12, "refusals");
});

test("a pause on one origin leaves another alone", async () => {
  clock.freeze();
  const other = await otherServer();
  other.script(refusal(900));
  const { fetch } = await govern();
  await fetch(`${other.origin}/api`);
  await goAtOnce(fetch, ["/api"]);
});

test("a named scope shares a pause across its paths", async () => {
  clock.freeze();
  const { fetch } = await govern({ scope: () => "one account" });
  server.script(refusal(900), 200);
  await fetch("/login");
  equal((await rejection(fetch("/feed"))).code, "paused");
});
