export { GovernorError, type GovernorErrorCode } from "./call/errors.js";
export type * from "./call/types.js";
export { createGovernor } from "./governor.js";
export type * from "./outbox/types.js";
export { bindSearch, SearchError, warmUp } from "./search.js";
export type * from "./types.js";
