const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Milliseconds from the app's first line to the return of the browser's own fetch, on a page that has made no call. */
export async function firstRequest(client) {
  const { createGovernor } = await import("/dist/index.js");
  await sleep(50);
  let leftAt;
  const timed = (...args) => {
    const response = fetch(...args);
    leftAt = performance.now();
    return response;
  };
  const start = performance.now();
  const governor = client === "flyball" && createGovernor({ fetch: timed, wasm: "/held.wasm" });
  await (governor ? governor.fetch : timed)("/api/search?q=a");
  if (governor && governor.snapshot().core !== "loading") throw new Error("the core was not held back");
  return leftAt - start;
}

/** Loads the shim and the core, and makes the first calls through it, between two marks. */
export async function loadCore() {
  performance.mark("begin");
  await sleep(0);
  const { createGovernor } = await import("/dist/index.js");
  const governor = createGovernor();
  const search = async () => (await governor.fetch("/api/search?q=a", { latest: "search", debounce: 0 })).json();
  await search();
  await governor.ready;
  await search();
  await sleep(0);
  performance.mark("end");
}
