import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { brotliCompressSync } from "node:zlib";
import { build } from "esbuild";

const pathOf = (specifier) => fileURLToPath(import.meta.resolve(specifier));

function assertFits(t, files, budget) {
  const size = files.reduce((sum, file) => sum + brotliCompressSync(readFileSync(file)).length, 0);
  t.diagnostic(`${size} of ${budget} bytes with Brotli, in ${files.length} file(s)`);
  assert.ok(size <= budget, `${size} bytes with Brotli is over the budget of ${budget}`);
}

// These stop further growth. The targets, which `make bench PART=load` reports on, are lower.
test("the core fits its budget", (t) => assertFits(t, [pathOf("flyball/flyball.wasm")], 430_000));

test("the JavaScript that every page loads fits its budget", async (t) => {
  const entryPoints = [pathOf("flyball")];
  const { metafile } = await build({ entryPoints, bundle: true, format: "esm", write: false, metafile: true });
  const files = new Set(Object.values(metafile.outputs).map((output) => output.entryPoint));
  for (const file of files) {
    for (const { kind, path } of metafile.inputs[file].imports) if (kind === "import-statement") files.add(path);
  }
  assertFits(t, [...files], 15_100);
});

test("an app that uses nothing from the package bundles none of it", async () => {
  const contents = ["flyball", "flyball/react", "flyball/devtools"].map((entry) => `import "${entry}";`).join("");
  const stdin = { contents, resolveDir: import.meta.dirname };
  const { outputFiles } = await build({ stdin, bundle: true, format: "esm", write: false, logLevel: "error" });
  assert.equal(outputFiles[0].text, "");
});
