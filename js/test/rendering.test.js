import assert from "node:assert/strict";
import { test } from "node:test";
import { createGovernor } from "flyball";
import { defineDevtools } from "flyball/devtools";
import { useSearch, useSnapshot } from "flyball/react";
import { createElement } from "react";
import { renderToString } from "react-dom/server";

function Page({ governor }) {
  const { pending, data } = useSearch("oslo", { governor, url: (q) => `/search?q=${q}` });
  const { inFlight, core } = useSnapshot(governor);
  return `${pending} ${data} ${inFlight} ${core}`;
}

test("server rendering sends nothing, and shows none of the server's own calls", async (t) => {
  const fetch = t.mock.fn(async () => new Response("[]"));
  const governor = createGovernor({ fetch });
  t.after(governor.close);
  await governor.ready;
  governor.run(() => new Promise(() => {})).catch(() => {});

  assert.equal(renderToString(createElement(Page, { governor })), "true undefined 0 loading");
  await new Promise(setImmediate);
  assert.deepEqual([fetch.mock.callCount(), governor.snapshot().queued], [0, 0]);
});

test("defineDevtools does nothing where there is no DOM", () => {
  assert.doesNotThrow(defineDevtools);
});
