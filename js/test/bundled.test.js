// The package in a server's bundle, which has no flyball.wasm beside it. e2e/apps has the frameworks themselves.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { basename } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";

const bundle = (contents, options) =>
  build({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    format: "esm",
    write: false,
    logLevel: "error",
    ...options,
  });

/** Bundles and runs `main`, which gets the package, and returns what it printed. */
async function output(main) {
  const { outputFiles } = await bundle(`import * as flyball from "flyball"; (${main})(flyball)`, { platform: "node" });
  return execFileSync(process.execPath, ["--input-type=module"], {
    input: outputFiles[0].text,
    encoding: "utf8",
  }).trim();
}

test("governors in a server's bundle have the core, compiled once", async () => {
  const printed = await output(async ({ createGovernor }) => {
    const { compile } = WebAssembly;
    let compilations = 0;
    WebAssembly.compile = (bytes) => ++compilations && compile(bytes);
    const governors = [createGovernor(), createGovernor({ wasm: undefined })];
    await Promise.all(governors.map((governor) => governor.ready));
    console.log(governors.map((governor) => governor.snapshot().core).join(), compilations);
  });
  assert.equal(printed, "ready,ready 1");
});

test("a server's bundle keeps the app's options, its own wasm among them", async () => {
  const printed = await output(async ({ createGovernor, GovernorError }) => {
    console.error = () => {};
    await createGovernor({ wasm: new Uint8Array(8) }).ready.catch((error) => console.log(error.cause.name));
    const governor = createGovernor({ fetch: async () => new Response("wrapped") });
    console.log(await (await governor.fetch("/a")).text());
    governor.close();
    await governor.fetch("/a").catch((error) => console.log(error instanceof GovernorError));
  });
  assert.equal(printed, "CompileError\nwrapped\ntrue");
});

for (const [target, options, extra] of [
  ["a browser", {}, []],
  ["a page that also has Node, as in Electron", { conditions: ["node", "module"] }, []],
  ["Node", { platform: "node" }, ["node.js"]],
  ["the edge runtime", { conditions: ["edge-light"] }, ["edge.js"]],
]) {
  test(`a bundle for ${target} has one copy of the shim, and ${extra[0] ?? "no server's entry"}`, async () => {
    const contents = `export * from "flyball"; export * from "flyball/react"; import "flyball/outbox";`;
    const { metafile } = await bundle(contents, { ...options, metafile: true, external: ["react", "*?module"] });
    const files = Object.keys(metafile.inputs).map((file) => basename(file));
    assert.deepEqual(files.filter((file) => /^(index|node|edge)\./.test(file)).sort(), ["index.js", ...extra].sort());
  });
}
