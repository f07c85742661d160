// Plays one crowd against one server. Reads the job as JSON on stdin, and prints, for each typist and finished
// search, the milliseconds from the last key to its result, or null; and the share of keys that were late.
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import ky from "ky";
import debounce from "lodash.debounce";
import { createGovernor } from "../../../js/dist/index.js";

const { origin, scripts, debounceMs, warm, patienceMs, lengthMs } = await json(process.stdin);
/** How long before the first key the box gets the focus. */
const FOCUS_MS = 400;
/** A key this far behind its script shows that the machine was short of CPU. */
const LATE_MS = 50;
let keysPressed = 0;
let keysLate = 0;
const ignore = () => {};

async function flyball(show) {
  const governor = createGovernor({ tabs: false });
  await governor.ready;
  const ask = (path, init) => governor.fetch(origin + path, init).then((response) => response.text());
  return {
    focus: () => warm && ask("/", { cache: "no-store", retry: false }).catch(ignore),
    key: (query) => ask(`/?q=${query}`, { latest: "search" }).then(show, ignore),
  };
}

/** Aborts at the key and not when the timer fires, which spares the server most. */
function peer(show) {
  let controller;
  const send = (query) => {
    controller = new AbortController();
    ky(`${origin}/?q=${query}`, { signal: controller.signal }).text().then(show, ignore);
  };
  const later = debounceMs > 0 ? debounce(send, debounceMs) : send;
  return {
    focus: ignore,
    key: (query) => {
      controller?.abort();
      later(query);
    },
  };
}

async function prepare(script, typist) {
  const answeredAt = new Map();
  const box = await (debounceMs < 0 ? flyball : peer)((text) => answeredAt.set(text, performance.now()));
  return async (began) => {
    const until = (ms) => sleep(Math.max(0, began + ms - performance.now()));
    await until(script[0][0] - FOCUS_MS);
    box.focus();
    for (const [search, keys] of script.entries()) {
      let query;
      let pressedAt;
      for (const [key, at] of keys.entries()) {
        await until(at);
        query = `${search}-${key}`;
        pressedAt = performance.now();
        keysPressed++;
        if (pressedAt - began - at > LATE_MS) keysLate++;
        box.key(query);
      }
      await until(keys.at(-1) + patienceMs);
      times[typist].push(answeredAt.has(query) ? answeredAt.get(query) - pressedAt : null);
    }
  };
}

const times = scripts.map(() => []);
const typists = [];
for (const [typist, script] of scripts.entries()) typists.push(await prepare(script, typist));
await fetch(`${origin}/`).then((response) => response.text()); // Node loads its fetch at first use.
const began = performance.now() + FOCUS_MS;
for (const play of typists) play(began);
await sleep(FOCUS_MS + lengthMs + patienceMs);
process.stdout.write(JSON.stringify({ times, late: keysLate / keysPressed }), () => process.exit());
