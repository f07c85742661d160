// Every way that servers state a wait or a quota, from the socket to the time of the next request.
import {
  between,
  clock,
  equal,
  govern,
  inWebKit,
  logged,
  matches,
  ok,
  otherServer,
  refusal,
  rejection,
  sent,
  server,
  test,
  times,
  waited,
  watch,
} from "../kit/index.js";

/** The three date forms of RFC 9110, for a time that many seconds ahead on the server. */
function dates(seconds) {
  const date = new Date(clock.date() + seconds * 1000);
  const [weekday, day, month, year, time] = date.toUTCString().replace(",", "").split(" ");
  const longWeekday = date.toLocaleDateString("en-US", { weekday: "long", timeZone: "UTC" });
  return {
    imf: date.toUTCString(),
    rfc850: `${longWeekday}, ${day}-${month}-${year.slice(2)} ${time} GMT`,
    asctime: `${weekday} ${month} ${day.replace(/^0/, " ")} ${time} ${year}`,
  };
}
const epoch = (seconds) => clock.date() / 1000 + seconds;

/** Time from a first answer to the next request: a retry if it was a refusal, else a further call. */
async function gapAfter(answer, on = server) {
  const { fetch, close } = await govern();
  const before = sent.length;
  on.script(answer, 200);
  equal((await clock.run(fetch(`${on.origin}/api`))).status, 200);
  if (sent.length === before + 1) await clock.run(fetch(`${on.origin}/api`, { cache: "no-store" }));
  close();
  const gap = sent[before + 1].at - sent[before].at;
  await clock.to(Math.ceil(clock.now() / 1000) * 1000); // dates have whole seconds
  return gap;
}

const waits = () => [
  [{ "Retry-After": "2" }, 2000],
  [{ "retry-after": "2.0" }, 2000],
  [{ "RETRY-AFTER": "1.5" }, 1500],
  [{ "Retry-After": ["7", "7"] }, 7000],
  [{ "Retry-After": ["2", "7"] }, 7000],
  [{ "Retry-After": dates(20).imf }, 20_000],
  [{ "Retry-After": dates(20).imf.toLowerCase() }, 20_000],
  [{ "Retry-After": [dates(20).imf, dates(20).imf] }, 20_000],
  [{ "Retry-After": dates(20).rfc850 }, 20_000],
  [{ "Retry-After": dates(20).asctime }, 20_000],
  [{ "Retry-After-Ms": "1250", "Retry-After": "9" }, 1250],
  [{ "x-ms-retry-after-ms": "1250", "Retry-After": "9" }, 1250],
  [{ "Retry-After-Ms": "soon", "Retry-After": "9" }, 9000],
  [{ "Retry-After": "2", RateLimit: "limit=20, remaining=0, reset=60" }, 2000],
  [{ "Retry-After": "2", "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": epoch(60) }, 2000],
];

const spentQuotas = () => [
  [{ RateLimit: '"burst";r=0;t=8', "RateLimit-Policy": '"burst";q=20;w=8;pk=:YWJj:' }, 8000],
  [{ ratelimit: '"burst"; r=0; t=8', "ratelimit-policy": '"burst"; q=20; w=8' }, 8000],
  [
    { RateLimit: '"burst";r=19;t=2, "hour";r=0;t=50', "RateLimit-Policy": '"burst";q=20;w=2, "hour";q=99;w=3600' },
    50_000,
  ],
  [{ RateLimit: ['"hour";r=0;t=50', '"burst";r=0;t=2'] }, 50_000],
  [{ RateLimit: "limit=20, remaining=0, reset=8" }, 8000],
  [{ RateLimit: "Limit = 20 ,Remaining=0,  Reset=8" }, 8000],
  [{ "RateLimit-Limit": 20, "RateLimit-Remaining": 0, "RateLimit-Reset": 8 }, 8000],
  [{ "X-RateLimit-Limit": 20, "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 8 }, 8000],
  [{ "X-RateLimit-Limit": 20, "X-RateLimit-Remaining": 0, "X-RateLimit-Reset": epoch(8) }, 8000],
  [{ "x-ratelimit-limit": 20, "x-ratelimit-remaining": 0, "x-ratelimit-reset": epoch(8) * 1000 }, 8000],
  [{ "X-RateLimit-Remaining": ["0", "0"], "X-RateLimit-Reset": ["8", "8"] }, 8000],
  [{ "X-RateLimit-Remaining": 0, "X-RateLimit-Reset-After": "64.57" }, 64_570],
  [{ "x-ratelimit-remaining-requests": 0, "x-ratelimit-reset-requests": "1m0s" }, 60_000],
  [{ "x-ratelimit-remaining-requests": 0, "x-ratelimit-reset-requests": "1200ms" }, 1200],
];

/** Tries each row of a table, whose dates are made afresh for its turn, and reports all that fail. */
async function checkEach(table, status, on) {
  const wrong = [];
  for (let i = 0; i < table().length; i++) {
    const [headers, ms] = table()[i];
    const gap = await gapAfter({ status, headers }, on);
    if (gap < ms || gap > (ms * 4) / 3 + 5) wrong.push({ headers, ms, gap });
  }
  equal(wrong, []);
}

for (const [clocks, skew] of Object.entries({
  "clocks agree": 0,
  "the client is 5 minutes fast": 300_000,
  "the client is 5 minutes slow": -300_000,
})) {
  test(`a refusal's wait is obeyed when ${clocks}`, async () => {
    clock.freeze();
    clock.skew(skew);
    await checkEach(waits, 429);
  });

  test(`a success's spent quota is obeyed when ${clocks}`, async () => {
    clock.freeze();
    clock.skew(skew);
    await checkEach(spentQuotas, 200);
  });
}

test("a refusal's spent quota is its wait, across origins too", async () => {
  clock.freeze();
  await checkEach(spentQuotas, 429, await otherServer());
});

test("a date that cannot be measured against Date never causes a spin", async () => {
  clock.freeze();
  clock.skew(300_000);
  const other = await otherServer({ hidden: true });
  other.answer(() => refusal(dates(20).imf, { "Access-Control-Expose-Headers": "Retry-After" }));
  const { fetch } = await govern();
  equal((await clock.run(fetch(`${other.origin}/api`))).status, 429);
  ok(sent.length <= 4 && sent.slice(1).every(({ at }, i) => at - sent[i].at >= 300));
});

test("malformed and negative values are ignored", async () => {
  clock.freeze();
  for (const value of ["-5", "soon", "NaN", "Infinity", "", "0x10", "5 5"]) {
    between(await gapAfter(refusal(value)), 300, 1500, `Retry-After: ${value}`);
  }
  for (const headers of [
    { "X-RateLimit-Remaining": "-1", "X-RateLimit-Reset": "30" },
    { "X-RateLimit-Remaining": "none", "X-RateLimit-Reset": "30" },
    { "X-RateLimit-Remaining": "", "X-RateLimit-Reset": "30" },
    { RateLimit: '"burst;r=;t=' },
    { RateLimit: `"${"a".repeat(9000)}";r=0;t=30` },
    { "Retry-After": "30" },
  ]) {
    equal(await gapAfter({ headers }), 0, JSON.stringify(headers).slice(0, 80));
  }
  const spent = { "X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "-30" };
  between(await gapAfter({ headers: spent }), 0, 1000, "a spent quota with no usable reset");
});

test("a spent quota of six minutes rejects further calls as paused", async () => {
  clock.freeze();
  const { fetch } = await govern();
  server.script({ headers: { "x-ratelimit-remaining-requests": 0, "x-ratelimit-reset-requests": "6m0s" } });
  await fetch("/api");
  const error = await rejection(fetch("/api"));
  equal(error.code, "paused");
  waited(error.retryAt - Date.now(), 360_000);
});

test("a quota on a response that may have come from a cache causes no pause", async () => {
  clock.freeze();
  const quota = { RateLimit: "limit=20, remaining=0, reset=60" };
  for (const on of [server, await otherServer()]) {
    equal(await gapAfter({ headers: { ...quota, "Cache-Control": "public, max-age=600", Age: 100 } }, on), 0);
  }

  // The browser's own cache: its hit has no Age, and across origins nothing else shows it.
  const other = await otherServer();
  other.script({ headers: { ...quota, "Cache-Control": "max-age=600" } }, 200);
  await (await globalThis.fetch(`${other.origin}/api`)).text();
  await clock.advance(120_000);
  const { fetch } = await govern();
  await (await fetch(`${other.origin}/api`)).text();
  equal(other.requests.length, inWebKit ? 2 : 1, "a cache hit, except in WebKit, which has none under automation");
  const next = watch(fetch(`${other.origin}/api?fresh`));
  await clock.advance(1);
  equal(next.state, 200);
});

test("a job paced by a quota is never refused", async () => {
  clock.freeze();
  let windowEnds = 0;
  let left = 0;
  server.answer(({ at }) => {
    if (at >= windowEnds) [windowEnds, left] = [at + 60_000, 10];
    const headers = {
      RateLimit: `"minute";r=${Math.max(0, --left)};t=${Math.ceil((windowEnds - at) / 1000)}`,
      "RateLimit-Policy": '"minute";q=10;w=60',
    };
    return { status: left < 0 ? 429 : 200, headers };
  });
  const { fetch } = await govern();
  await clock.run(Promise.all(times(40, (i) => fetch(`/items/${i}`))));
  equal(
    server.requests.map((request) => request.status),
    times(40, () => 200),
  );
  between(clock.now(), 180_000, 180_000 * 1.15, "the job's time");
});

test("hidden headers get one warning that names the server's setting", async () => {
  clock.freeze();
  const other = await otherServer({ hidden: true });
  other.script(refusal(1), refusal(1), 200);
  const { fetch } = await govern();
  equal((await clock.run(fetch(`${other.origin}/api?token=secret`))).status, 200);
  equal(logged.warnings.length, 1);
  matches(logged.warnings[0], /Access-Control-Expose-Headers/);
  ok(!logged.warnings[0].includes("secret"), "no query in the warning");
});

test("headers that are shown, or that nothing hides, get no warning", async () => {
  clock.freeze();
  await gapAfter(429);
  await gapAfter(refusal(1), await otherServer());
  equal(logged.warnings, []);
});
