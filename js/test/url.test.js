import assert from "node:assert/strict";
import { test } from "node:test";
import { createGovernor } from "flyball";

test("a call's URL is what the URL parser makes of it, however it is written", async (t) => {
  const governor = createGovernor({ fetch: async () => new Response(null) });
  t.after(governor.close);
  let seen;
  governor.trace((_, call) => {
    seen = call.url;
  });
  const pieces = ["/", "/", "a", ".", "..", "%2e", "%2E", "%41", "%", "?", "#", "\\", " ", "é", "'", ":", "@", "&="];
  for (const origin of ["", "http://a.test", "HTTPS://B.Test:443", "http://a.test:81", "http://0x7f.1"]) {
    for (let n = 0; n < pieces.length ** 3; n += 5) {
      const [a, b, c] = [1, pieces.length, pieces.length ** 2].map(
        (unit) => pieces[Math.floor(n / unit) % pieces.length],
      );
      const input = `${origin}/${a}${b}${c}`;
      if (!URL.canParse(input, "http://localhost")) continue;
      await (await governor.fetch(input)).text();
      assert.equal(seen, new URL(input, "http://localhost").href, input);
    }
  }
});
