import { createGovernor } from "/dist/index.js";
import { pLimit } from "/peers.js";

const times = (length, make) => Array.from({ length }, (_, i) => make(i));
const read = (response) => response.text().then(() => response.status);

const clients = {
  fetch: () => (url) => fetch(url).then(read),
  async flyball() {
    const governor = createGovernor();
    await governor.ready;
    return (url) => governor.fetch(url).then(read);
  },
  fallback(api) {
    const governor = createGovernor({ wasm: `${api}/flyball.wasm?ms=60000` });
    return (url) => governor.fetch(url).then(read);
  },
  limited() {
    const limit = pLimit(6);
    return (url) => limit(() => fetch(url).then(read));
  },
};

export async function load(client, api, { Calls, Ms, Reports, BrokenEvery }) {
  await fetch(`${api}/connect`).then(read);
  const get = await clients[client](api);
  times(Reports, (i) => get(`${api}/reports/${i}?ms=3000`).catch(() => {}));
  await new Promise((resolve) => setTimeout(resolve, 300));
  const began = performance.now();
  const calls = times(Calls, (i) =>
    (i + 1) % BrokenEvery === 0
      ? void get(`${api}/items/${i}?broken`).catch(() => {})
      : get(`${api}/items/${i}?ms=${Ms}`),
  );
  if ((await Promise.all(calls)).some((status) => status && status !== 200)) throw new Error("a good call failed");
  return performance.now() - began;
}
