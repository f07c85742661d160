// One table for both engines, so that the fallback cannot drift from the core.
import assert from "node:assert/strict";
import { test } from "node:test";
import { engines, fakeTime, sleep, times } from "./kit.js";

// `calls` are [when, how many, how long each takes, status]. `sent` is [when, how many have been sent by then].
const cases = {
  "six go first, and the rest on the first answer": {
    calls: [[0, 50, 40]],
    sent: [
      [39, 6],
      [40, 50],
    ],
  },
  "or after 100 ms with no answer": {
    calls: [[0, 64, 500]],
    sent: [
      [99, 6],
      [100, 64],
    ],
  },
  "one failure does not undo that": {
    calls: [
      [0, 1, 10, 503],
      [0, 40, 40],
    ],
    sent: [[40, 41]],
  },
  "nor does one bare refusal hold a click": {
    calls: [
      [0, 1, 10, 429],
      [100, 1, 40],
    ],
    sent: [[100, 2]],
  },
  "a job starts with six, then 24, and doubles each round trip": {
    calls: [[0, 500, 200]],
    sent: [
      [199, 6],
      [200, 30],
      [400, 78],
      [600, 174],
    ],
  },
  "a job with no answers doubles once it has stalled": {
    calls: [[0, 500, 60_000]],
    sent: [
      [899, 6],
      [900, 12],
      [1800, 24],
      [9000, 64],
    ],
  },
  "a click does not wait for reports": {
    calls: [
      [0, 20, 10_000],
      [300, 1, 500],
    ],
    sent: [[300, 21]],
  },
  "a click does not wait for a job": {
    calls: [
      [0, 500, 800],
      [300, 1, 500],
    ],
    sent: [
      [299, 6],
      [300, 7],
    ],
  },
  "an explicit limit is kept": {
    options: { concurrency: 3 },
    calls: [[0, 10, 2000]],
    sent: [
      [1999, 3],
      [2000, 6],
    ],
  },
  "a browser keeps to six over HTTP/1.1": {
    page: "http://app.test",
    calls: [[0, 50, 500]],
    sent: [
      [499, 6],
      [500, 12],
    ],
  },
  "but lets a click, and one more call, past long polls within a second": {
    page: "http://app.test",
    calls: [
      [0, 9, 60_000],
      [200, 1, 50],
    ],
    sent: [
      [899, 6],
      [1099, 7],
      [1100, 8],
    ],
  },
  "an unknown protocol is not taken for HTTP/1.1": {
    page: "https://app.test",
    calls: [[0, 50, 500]],
    sent: [[100, 50]],
  },
};

for (const [engine, start] of engines) {
  test(`${engine}: a job stops when its first calls all fail`, async (t) => {
    const failing = t.mock.fn(() => sleep(10).then(() => new Response(null, { status: 502 })));
    const { fetch } = await start(t, { fetch: failing });
    const time = fakeTime(t);
    times(500, (i) => fetch(`/items/${i}`).catch(() => {}));
    await time.advance(150);
    time.restore();
    assert.ok(failing.mock.callCount() <= 12);
  });

  for (const [name, { options, page, calls, sent }] of Object.entries(cases)) {
    test(`${engine}: ${name}`, async (t) => {
      let count = 0;
      t.mock.method(globalThis, "fetch", async (_, { ms, status }) => {
        count++;
        await sleep(ms);
        return new Response(null, { status });
      });
      const { fetch } = await start(t, options);
      if (page) {
        globalThis.location = new URL(page);
        t.after(() => delete globalThis.location);
      }
      const time = fakeTime(t);
      let id = 0;
      for (const [at, size, ms, status] of calls) {
        const call = () =>
          fetch(`${page ?? "https://api.test"}/items/${id++}`, { ms, status }).then(
            (r) => r.text(),
            () => {},
          );
        setTimeout(() => times(size, call), at);
      }
      const seen = [];
      for (const [at] of sent) {
        await time.advance(at - time.now());
        seen.push([at, count]);
      }
      time.restore();
      assert.deepEqual(seen, sent);
    });
  }
}
