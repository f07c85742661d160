function attempt<T>(use: () => T): T | undefined {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/** JSON in localStorage. Where that is blocked or full, or a value is no JSON, the value is simply missing. */
export const storage = {
  get: <T>(key: string) => attempt<T | undefined>(() => JSON.parse(localStorage[key]) ?? undefined),
  set: (key: string, value: unknown) => attempt(() => localStorage.setItem(key, JSON.stringify(value))),
  remove: (key: string) => attempt(() => localStorage.removeItem(key)),

  /** The keys that start with `prefix`, and their values. */
  list<T>(prefix: string): [key: string, value: T][] {
    return (attempt(() => Object.keys(localStorage)) ?? []).flatMap((key) => {
      const value = key.startsWith(prefix) ? storage.get<T>(key) : undefined;
      return value === undefined ? [] : [[key, value]];
    });
  },
};
