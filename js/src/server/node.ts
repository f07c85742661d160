// What "flyball" is to a bundler that builds for Node. Each moves scripts away from the files beside them in its own
// way, so this script carries the core. Node itself does not match the "module" condition, and reads the file.
import { builtin } from "../call/platform.js";
import { createWith } from "./create.js";

export * from "../index.js";

/** flyball.wasm, with Brotli and in base64, which the build puts here. */
declare const PACKED_CORE: string;
declare const Buffer: { from(text: string, encoding: "base64"): Uint8Array };

interface Zlib {
  brotliDecompressSync(packed: Uint8Array): BufferSource;
}

let core: BufferSource | undefined;

export const createGovernor = /* @__PURE__ */ createWith(() => {
  core ??= builtin<Zlib>("zlib")?.brotliDecompressSync(Buffer.from(PACKED_CORE, "base64"));
  return core;
});
