// docs/remember.md has the format.
import { MAX_REMEMBERED } from "../call/constants.js";
import { inBrowser } from "../call/platform.js";
import type { Settings } from "../call/types.js";

const KEY = "flyball:limits:1";

export type Remembered = [scope: string, path: string, expiresAt: number, savedAt: number, ...numbers: number[]];

export const remembers = (options: Settings) => options.remember ?? inBrowser();

/** The limits that earlier pages left. Storage that is blocked or holds something else counts as empty. */
export function recall(): Remembered[] {
  try {
    return (JSON.parse(localStorage.getItem(KEY) ?? "[]") as Remembered[])
      .filter(([, , expiresAt]) => expiresAt > Date.now())
      .slice(0, MAX_REMEMBERED)
      .map(([scope, path, ...numbers]) => [`${scope}`, `${path}`, ...numbers.map(Number)] as Remembered);
  } catch {
    return [];
  }
}

/** Replaces what is stored for these scopes, and keeps what other governors know of the rest. */
export function remember([scopes, ...limits]: [string[], ...Remembered[]]): void {
  const all = [...limits, ...recall().filter(([scope]) => !scopes.includes(scope))].slice(0, MAX_REMEMBERED);
  try {
    if (all.length) localStorage.setItem(KEY, JSON.stringify(all));
    else localStorage.removeItem(KEY);
  } catch {
    // It is only a head start.
  }
}
