const KEY_GAP_MS = 240;

/** A visit to either app: it fetches its first data, and then the visitor types a word at once. */
export function visit({ get, search, ready }) {
  const readyAt = ready?.then(() => performance.now());
  globalThis.visited = (async () => {
    await get("/api/search?q=");
    const firstMs = performance.now();
    for (const query of ["o", "os", "osl"]) {
      search(`/api/search?q=${query}`).catch(() => {});
      await new Promise((resolve) => setTimeout(resolve, KEY_GAP_MS));
    }
    const lastKeyAt = performance.now();
    await search("/api/search?q=oslo");
    return { firstMs, typedMs: performance.now() - lastKeyAt, readyMs: await readyAt };
  })();
}
