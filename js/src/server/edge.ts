// What "flyball" is in Next.js's edge runtime, which compiles no WebAssembly but what a script imports.
import core from "../flyball.wasm?module";
import { createWith } from "./create.js";

export * from "../index.js";

// Next.js compiles it outside the sandbox, where `instanceof` would not know it for a module.
export const createGovernor = /* @__PURE__ */ createWith(() =>
  Object.setPrototypeOf(core, WebAssembly.Module.prototype),
);
