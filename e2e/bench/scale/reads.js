import { createGovernor } from "/dist/index.js";
import { pLimit } from "/peers.js";
import { times } from "./support.js";

/** Seconds for 300 reads of 100 ms each. Flyball's time includes loading its core. */
export async function reads(client, origin) {
  const start = performance.now();
  const text = (fetch) => (url) => fetch(url).then((response) => response.text());
  const read = {
    bare: () => text(fetch),
    flyball: () => text(createGovernor().fetch),
    peer:
      (limit = pLimit(6)) =>
      (url) =>
        limit(text(fetch), url),
  }[client]();
  await Promise.all(times(300, (i) => read(`${origin}/slow/${i}`)));
  return (performance.now() - start) / 1000;
}
