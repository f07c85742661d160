import { createGovernor, type GovernorOptions } from "../index.js";

/** `createGovernor` with another default for `wasm`. The work is done by the one copy that every entry imports. */
export const createWith = (core: () => GovernorOptions["wasm"]) => (given?: GovernorOptions) =>
  createGovernor(given?.wasm === undefined ? { ...given, wasm: core() } : given);
