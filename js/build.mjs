// Builds js/dist: the WebAssembly core, the constants that it shares with the shim, the shim, and its types.
import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const run = (command, args, env) =>
  execFileSync(command, args, {
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
  });

const filesIn = (directory) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath ?? entry.path, entry.name))
    .sort();

/** Identifies the core's source, so that a shim refuses a module from any other build. */
function coreVersion() {
  const hash = createHash("sha256");
  for (const file of filesIn("wasm").filter((file) => /(?<!_test)\.go$/.test(file))) hash.update(readFileSync(file));
  return hash.digest("hex").slice(0, 12);
}

/** The flags are explained in docs/architecture.md, under "Size". */
function buildCore(version, output) {
  const flags = [
    "-buildmode=c-shared",
    "-trimpath",
    "-buildvcs=false",
    "-gcflags=all=-l -B -d=disablenil",
    "-gcflags=./wasm/...=-l",
  ];
  run("go", ["build", ...flags, `-ldflags=-s -w -buildid= -X main.version=${version}`, "-o", output, "./wasm"], {
    GOOS: "wasip1",
    GOARCH: "wasm",
    GOEXPERIMENT: "nogreenteagc,norandomizedheapbase64",
  });
}

async function buildShim(outdir) {
  const entries = { index: "js/src/index.ts", devtools: "js/src/devtools/index.ts", react: "js/src/react.ts" };
  await build({
    entryPoints: Object.fromEntries(Object.entries(entries).filter(([, file]) => existsSync(file))),
    outdir,
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2022",
    minify: true,
    sourcemap: true,
    external: ["react"],
    logLevel: "warning",
  });
  const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin/tsc");
  run(process.execPath, [
    tsc,
    "--noEmit",
    "false",
    "--noCheck",
    "--declaration",
    "--emitDeclarationOnly",
    "--rootDir",
    "js/src",
    "--outDir",
    outdir,
  ]);
}

if (spawnSync("go", ["version"]).error) {
  console.error("flyball: building from source needs Go 1.26 or later (https://go.dev/dl/), and `go` is not on PATH.");
  console.error("Install Go, or install a tarball made with `npm pack`, which needs none.");
  process.exit(1);
}

// Files are built beside js/dist and moved in one by one, so that nothing reading it sees a part of one.
const staging = mkdtempSync("js/.build-");
try {
  const version = coreVersion();
  writeFileSync(
    join(staging, "constants"),
    `${run("go", ["run", "./wasm/constants"])}export const VERSION = "${version}";\n`,
  );
  renameSync(join(staging, "constants"), "js/src/constants.ts");
  buildCore(version, join(staging, "flyball.wasm"));
  cpSync(join(run("go", ["env", "GOROOT"]).trim(), "LICENSE"), join(staging, "LICENSE.go.txt"));
  await buildShim(staging);
  const built = filesIn(staging).map((file) => {
    const target = join("js/dist", file.slice(staging.length));
    mkdirSync(dirname(target), { recursive: true });
    renameSync(file, target);
    return target;
  });
  for (const file of filesIn("js/dist")) if (!built.includes(file)) rmSync(file, { force: true });
} finally {
  rmSync(staging, { recursive: true, force: true });
}
