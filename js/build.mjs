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
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildCore, packCore } from "./build-core.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const run = (command, args) => execFileSync(command, args, { stdio: ["ignore", "pipe", "inherit"], encoding: "utf8" });

const filesIn = (directory) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();

const CONSTANTS = join("js/src/call", "constants.ts");
const OUTBOX = "./outbox/index.js";
/** Records what js/dist was built from, and what it holds. */
const STAMP = join("js/dist", ".stamp");

function digest(files, ...texts) {
  const hash = createHash("sha256");
  for (const part of [...files.map((file) => readFileSync(file)), ...texts]) hash.update(part);
  return hash.digest("hex");
}

const stampOf = (inputs) => `${inputs} ${digest(filesIn("js/dist").filter((file) => file !== STAMP))}\n`;

/** Identifies the core's source, so that a shim refuses a module from any other build. */
const coreVersion = () =>
  digest(filesIn("wasm").filter((file) => /(?<!_test)\.go$/.test(file) && !/^wasm.sim/.test(file))).slice(0, 12);

/** Members that only the shim's own classes have: no user, platform or stored format knows them by these names. */
const PRIVATE_NAMES = new RegExp(
  `^(${[
    "host|engine|flags|failure|phase|outcome|facts|credential|variant|madeAt|sentAt|unfollow|stepAtHome|stepSoon|step",
    "report|discard|forget|deliver|fail|enter|lose|emit|unwatch|retryAs|hurried|timeOut",
    "entryHooks|outboxHooks|isStored|factsOf|judged|holds|swap|hear|post|waited|args",
    "firstFetch|governed|subscribers|tracers|writes|calls|nextTask|dropHandle|abortable|options|timer|shared|given|depth",
    "overheard|jobThrough|newest|arrivedAt|stopped|failures|fields|active|waiting|place|kept|copy|count|slots|ahead|alone|runnerFor|oneShot|prepare|handle|took",
  ].join("|")})$`,
);

/** Terser takes a further 4% off the file that every page loads. */
async function squeeze(file) {
  const { minify } = await import("terser");
  const sourceMap = { content: readFileSync(`${file}.map`, "utf8"), url: "index.js.map", includeSources: true };
  const { code, map } = await minify(readFileSync(file, "utf8"), {
    module: true,
    ecma: 2020,
    compress: { passes: 3 },
    sourceMap,
  });
  writeFileSync(file, code);
  writeFileSync(`${file}.map`, map);
}

async function buildShim(outdir) {
  const { build } = await import("esbuild");
  const options = {
    outdir,
    bundle: true,
    format: "esm",
    target: "es2022",
    minify: true,
    sourcemap: true,
    logLevel: "warning",
  };
  // Each part is built by itself, so that none splits a chunk off what every page loads. The shim and the outbox
  // must agree on their short names, of which the shim has first pick.
  const shim = { ...options, entryPoints: ["js/src/index.ts"], mangleProps: PRIVATE_NAMES };
  const { mangleCache } = await build({ ...shim, external: [OUTBOX], mangleCache: {}, write: false });
  const chunk = { entryPoints: { outbox: join("js/src", OUTBOX.replace(/js$/, "ts")) }, entryNames: "[name]-[hash]" };
  const { metafile } = await build({ ...shim, ...chunk, mangleCache, metafile: true });
  const path = `./${basename(Object.keys(metafile.outputs).find((file) => file.endsWith(".js")))}`;
  const setup = (build) => build.onResolve({ filter: /\/outbox\/index\.js$/ }, () => ({ path, external: true }));
  const plugins = [{ name: "outbox", setup }];
  await Promise.all([
    build({ ...shim, mangleCache, plugins }),
    build({ ...options, entryPoints: ["js/src/outbox.ts"], external: ["./index.js"], plugins }),
    build({ ...options, entryPoints: { devtools: "js/src/devtools/index.ts", xhr: "js/src/xhr.ts" } }),
    build({
      ...options,
      entryPoints: ["js/src/server/node.ts", "js/src/server/edge.ts"],
      outdir: join(outdir, "server"),
      external: ["../index.js", "../flyball.wasm?module"],
      define: { PACKED_CORE: JSON.stringify(packCore(join(outdir, "flyball.wasm"))) },
    }),
    build({
      ...options,
      entryPoints: ["js/src/react.ts"],
      external: ["react", "./index.js"],
      banner: { js: '"use client";' },
    }),
  ]);
  await squeeze(join(outdir, "index.js"));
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

/** Files are built beside js/dist and moved in one by one, so that nothing reading it sees a part of one. */
async function buildAll(version) {
  const staging = mkdtempSync("js/.build-");
  try {
    writeFileSync(
      join(staging, "constants"),
      `${run("go", ["run", "./wasm/constants"])}export const VERSION = "${version}";\n`,
    );
    renameSync(join(staging, "constants"), CONSTANTS);
    buildCore(version, join(staging, "flyball.wasm"));
    await buildShim(staging);
    cpSync("js/LICENSE.go.txt", join(staging, "LICENSE.go.txt"));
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
}

if (spawnSync("go", ["version"]).error) {
  console.error("flyball: building from source needs Go 1.26 or later (https://go.dev/dl/), and `go` is not on PATH.");
  console.error("Install Go, or install a tarball made with `npm pack`, which needs none.");
  process.exit(1);
}

const version = coreVersion();
const sources = filesIn("js/src").filter((file) => file !== CONSTANTS);
const scripts = ["js/build.mjs", "js/build-core.mjs", "js/join-segments.mjs"];
const settings = [...scripts, "js/LICENSE.go.txt", "package.json", "tsconfig.json", "go.mod"];
const inputs = digest([...sources, ...settings], version, run("go", ["env", "GOVERSION"]));
if (!existsSync(STAMP) || !existsSync(CONSTANTS) || readFileSync(STAMP, "utf8") !== stampOf(inputs)) {
  await buildAll(version);
  writeFileSync(STAMP, stampOf(inputs));
}
