import { createGovernor } from "/dist/index.js";

export const ignore = () => {};
export const times = (length, make) => Array.from({ length }, (_, i) => make(i));
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Resolves in a task of its own, as a response does. */
export const nextTask = () => scheduler.postTask(ignore);

export async function govern(options) {
  const governor = createGovernor(options);
  await governor.ready;
  return governor;
}
