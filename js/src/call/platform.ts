/** A page or a worker, which acts for one user. Elsewhere one governor may serve many. */
export const inBrowser = () => "location" in globalThis;

/** One of Node's modules. It is not an import, which bundlers would try to follow. */
export const builtin = <T>(name: string) =>
  (globalThis as { process?: { getBuiltinModule?(name: string): T } }).process?.getBuiltinModule?.(name);
