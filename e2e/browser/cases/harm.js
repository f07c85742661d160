// What must be no worse than with bare fetch, where only a browser can show it.
import {
  clock,
  collect,
  equal,
  govern,
  inWebKit,
  ok,
  otherServer,
  rejection,
  sent,
  server,
  sleep,
  test,
  times,
} from "../kit/index.js";

test("errors of the request's own making are fetch's, at once, and no mark against the server", async () => {
  clock.freeze();
  const { fetch, snapshot } = await govern();
  const other = await otherServer();
  server.answer(({ path }) => (path === "/moved" ? { status: 302, headers: { Location: "/here" } } : 200));
  for (const [url, init] of [
    ...(inWebKit ? [] : [["/uncached", { cache: "only-if-cached", mode: "same-origin" }]]),
    ["/altered", { integrity: "sha256-AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=" }],
    ["/moved", { redirect: "error" }],
    [`${other.origin}/foreign`, { mode: "same-origin" }],
    ["about:config", {}],
  ]) {
    const before = sent.length;
    for (let i = 0; i < 8; i++) equal((await rejection(fetch(url, init))).name, "TypeError", url);
    equal(sent.length - before, 8, url);
  }
  equal(
    snapshot().scopes.flatMap((scope) => scope.reaches),
    [],
  );
});

for (const concurrency of [undefined, 2]) {
  test(`a map begun after an await inside a map finishes, at concurrency ${concurrency}`, async () => {
    clock.freeze();
    const { map } = await govern({ concurrency });
    const inner = (i) => sleep(10).then(() => collect(map([0, 1], (j) => sleep(10).then(() => 2 * i + j))));
    const results = await clock.run(collect(map(Array(30).keys(), inner)));
    equal(
      results.flat(),
      times(60, (i) => i),
    );
    ok(clock.now() < 3000, `it took ${clock.now()} ms`);
  });
}

test("a wrapped fetch that refreshes its token through the governor finishes", async () => {
  for (const concurrency of [undefined, 4]) {
    clock.freeze();
    let token;
    let refreshing;
    const { fetch } = await govern({
      concurrency,
      async fetch(url) {
        await sleep(10);
        if (url === "/token") token = "fresh";
        if (!token) refreshing ??= fetch("/token", { method: "POST" });
        if (!token) await refreshing;
        return new Response(token);
      },
    });
    const texts = await clock.run(Promise.all(times(20, (i) => fetch(`/items/${i}`).then((r) => r.text()))));
    equal(
      texts,
      times(20, () => "fresh"),
    );
    ok(clock.now() < 2000, `it took ${clock.now()} ms`);
  }
});
