/** A page or a worker, which acts for one user. Elsewhere one governor may serve many. */
export const inBrowser = () => !!globalThis.location;

interface Process {
  version?: string;
  getBuiltinModule?(name: string): unknown;
}

/**
 * One of Node's modules. It is not an import, which bundlers would try to follow. In Next.js's edge runtime `process`
 * has no version, and its functions throw.
 */
export function builtin<T>(name: string): T | undefined {
  const { process } = globalThis as { process?: Process };
  return process?.version ? (process.getBuiltinModule?.(name) as T) : undefined;
}
