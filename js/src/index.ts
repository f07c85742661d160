export { GovernorError, type GovernorErrorCode } from "./errors.js";
export { createGovernor } from "./governor.js";
export type * from "./outbox/types.js";
export { bindSearch, SearchError, warmUp } from "./search.js";
export type * from "./types.js";
