// Importing these values would split a shared chunk off the default bundle. The types keep the copies true.
import type * as Call from "../call/call.js";
import type * as Core from "../call/constants.js";

export const WRITE: typeof Core.WRITE = 1;
export const ORDERED: typeof Core.ORDERED = 4;
export const COLLAPSIBLE: typeof Core.COLLAPSIBLE = 8;
export const ONE_SHOT: typeof Core.ONE_SHOT = 32;
export const HELD: typeof Core.HELD = 128;
export const SENT: typeof Core.SENT = 256;
export const WAITING: typeof Call.WAITING = 0;
