import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { brotliCompressSync, constants } from "node:zlib";
import { joinSegments } from "./join-segments.mjs";

/**
 * Compiles and links a Go package as a WebAssembly reactor, from the repository's root.
 * The flags are explained in wasm/doc.go.
 */
export function linkCore(version, output, pkg = "./wasm") {
  const flags = [
    "-buildmode=c-shared",
    "-trimpath",
    "-buildvcs=false",
    "-gcflags=all=-l -B -d=disablenil",
    "-gcflags=./wasm/...=-l -d=disablenil",
    "-gcflags=./wasm/internal/limit=-l -B -d=disablenil",
    "-gcflags=./wasm/governor=-l -B -d=disablenil",
  ];
  execFileSync("go", ["build", ...flags, `-ldflags=-s -w -buildid= -X main.version=${version}`, "-o", output, pkg], {
    stdio: "inherit",
    env: { ...process.env, GOOS: "wasip1", GOARCH: "wasm", GOEXPERIMENT: "nogreenteagc,norandomizedheapbase64" },
  });
}

/** Builds the module as it is shipped. */
export function buildCore(version, output, pkg) {
  linkCore(version, output, pkg);
  writeFileSync(output, joinSegments(readFileSync(output)));
}

/** Above this, Brotli adds seconds to every build, for a file that no browser downloads. */
const PACKING_QUALITY = 9;

/** The module as text, for js/src/server/node.ts to carry. */
export function packCore(file) {
  const params = { [constants.BROTLI_PARAM_QUALITY]: PACKING_QUALITY };
  return brotliCompressSync(readFileSync(file), { params }).toString("base64");
}
