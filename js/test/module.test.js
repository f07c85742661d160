import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";
import { createGovernor } from "flyball";

const bytes = readFileSync(new URL(import.meta.resolve("flyball/flyball.wasm")));

async function start(t, count, options) {
  const governors = Array.from({ length: count }, () => createGovernor(options));
  for (const governor of governors) t.after(governor.close);
  await Promise.all(governors.map((governor) => governor.ready));
  return governors;
}

for (const [source, wasm, compilations] of [
  ["the default file", undefined, 1],
  ["bytes", bytes, 1],
  ["a compiled module", new WebAssembly.Module(bytes), 0],
]) {
  test(`governors made together, and later, share one module from ${source}`, async (t) => {
    const compile = t.mock.method(WebAssembly, "compile");
    await start(t, 10, { wasm });
    await start(t, 1, { wasm });
    assert.equal(compile.mock.callCount(), compilations);
  });
}

test("governors that share a module do not share keys", async (t) => {
  const governors = await start(t, 2);
  const results = governors.map((governor, i) => governor.run(() => i, { latest: "same", debounce: 10 }));
  assert.deepEqual(await Promise.all(results), [0, 1]);
});

test("Node's own fetch is retried after a 429, with its body", async (t) => {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push((await request.toArray()).join(""));
    response.writeHead(bodies.length === 1 ? 429 : 200, { "Retry-After": "0", Connection: "close" }).end("done");
  }).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  const [governor] = await start(t, 1);
  const request = new Request(`http://127.0.0.1:${server.address().port}/`, { method: "POST", body: "note" });
  const response = await governor.fetch(request);
  assert.deepEqual([response.status, await response.text(), bodies], [200, "done", ["note", "note"]]);
});
