import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { linkCore } from "../build-core.mjs";
import { joinSegments } from "../join-segments.mjs";

async function startingMemory(bytes) {
  const imports = { wasi_snapshot_preview1: new Proxy({}, { get: () => () => 0 }) };
  return Buffer.from((await WebAssembly.instantiate(bytes, imports)).instance.exports.memory.buffer);
}

test("the module's memory starts out as Go's linker laid it", async (t) => {
  const directory = mkdtempSync(join(tmpdir(), "flyball-"));
  t.after(() => rmSync(directory, { recursive: true }));
  process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
  linkCore("test", join(directory, "linked.wasm"));
  const linked = readFileSync(join(directory, "linked.wasm"));
  const joined = joinSegments(linked);
  const [before, after] = [await startingMemory(linked), await startingMemory(joined)];
  assert.ok(before.some((byte) => byte > 0));
  assert.ok(!joined.equals(linked));
  assert.ok(after.equals(before));
});
