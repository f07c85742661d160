import assert from "node:assert/strict";
import { test } from "node:test";
import { engines, fakeTime, govern, sleep, times } from "./kit.js";

const KEY = "flyball:limits:1";
const refusal = () => new Response(null, { status: 429, headers: { "retry-after": "600" } });

function storage(t, stored = new Map()) {
  globalThis.localStorage = {
    getItem: (key) => stored.get(key) ?? null,
    setItem: (key, value) => stored.set(key, value),
    removeItem: (key) => stored.delete(key),
  };
  t.after(() => delete globalThis.localStorage);
  return stored;
}

/** How many requests a new page's twenty calls send to a server that refuses them. */
async function requestsOf(t, start, options) {
  const wrapped = t.mock.fn(() => sleep(500).then(refusal));
  const { fetch, close } = await start(t, { remember: true, fetch: wrapped, ...options });
  const time = fakeTime(t);
  times(20, (i) =>
    fetch(`https://api.test/items/${i}?token=SECRET`, { headers: { Authorization: "SECRET" } }).catch(() => {}),
  );
  await time.advance(3000);
  close();
  time.restore();
  return wrapped.mock.callCount();
}

for (const [engine, start] of engines) {
  test(`${engine}: a remembered pause costs one probe`, async (t) => {
    const stored = storage(t);
    assert.equal(await requestsOf(t, govern), 20);
    assert.doesNotMatch(stored.get(KEY), /SECRET|token/);
    assert.equal(await requestsOf(t, start), 1);
  });
}

test("format 1 is read, and what has expired is not", async (t) => {
  const record = (savedAt) =>
    JSON.stringify([
      ["https://api.test", "/items/", savedAt + 600_000, savedAt, 1, 600_000, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    ]);
  const stored = storage(t, new Map([[KEY, record(Date.now() - 1000)]]));
  assert.equal(await requestsOf(t, govern), 1);
  stored.set(KEY, record(Date.now() - 601_000));
  assert.equal(await requestsOf(t, govern), 20);
});

test("`remember: false` stores nothing", async (t) => {
  const stored = storage(t);
  await requestsOf(t, govern, { remember: false });
  assert.equal(stored.size, 0);
});

test("storage that is blocked, full or holds something else changes nothing", async (t) => {
  const stored = storage(t);
  const future = Date.now() + 1e12;
  for (const junk of [
    "{",
    "7",
    "[null]",
    `[[1,{},${future},"x",null,-5,"1e999"]]`,
    `[["https://api.test","/items/",${future}]]`,
  ]) {
    stored.set(KEY, junk);
    assert.equal(await requestsOf(t, govern), 20, junk);
  }
  globalThis.localStorage = new Proxy({}, { get: assert.fail });
  assert.equal(await requestsOf(t, govern), 20);
});
