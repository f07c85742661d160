export { between, equal, matches, ok, same, waited } from "./assert.js";
export { test } from "./cases.js";
export { clock, idle, real, sleep, until } from "./clock.js";
export * from "./observe.js";
export { HOLD, otherServer, refusal, server } from "./server.js";
