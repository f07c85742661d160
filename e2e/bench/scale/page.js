export { growth } from "./growth.js";
export { download, idleTimers, million } from "./memory.js";
export { reads } from "./reads.js";
export { workload } from "./workloads.js";
