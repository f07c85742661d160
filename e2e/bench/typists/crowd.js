// Plays one crowd against one server. Reads the job as JSON on stdin, and prints, for each typist and finished
// search, the milliseconds from the last key to its result, or null; and the share of keys that were late.
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import ky from "ky";
import debounce from "lodash.debounce";
import { createGovernor } from "../../../js/dist/index.js";

const { origin, scripts, debounceMs, newVisitors, patienceMs, lengthMs } = await json(process.stdin);
/** How long before the first key a new visitor asks for the page. */
const LOAD_MS = 1000;
/** A key this far behind its script shows that the machine was short of CPU. */
const LATE_MS = 50;
let keysPressed = 0;
let keysLate = 0;
const ignore = () => {};

/** Node has no navigation entry, so this gives a governor what a browser would make of the page just loaded. */
async function loadPage() {
  const response = await fetch(`${origin}/page`, { headers: { Accept: "text/html" } });
  const [, name, description] = /(\w+);desc="(.*)"/.exec(response.headers.get("Server-Timing")) ?? [];
  await response.text();
  performance.getEntriesByType = () => [{ name: response.url, serverTiming: name ? [{ name, description }] : [] }];
}

async function flyball(show) {
  const governor = createGovernor({ tabs: false });
  await governor.ready;
  const key = (query) =>
    governor
      .fetch(`${origin}/search?q=${query}`, { latest: "search" })
      .then((response) => response.text())
      .then(show, ignore);
  return { key, leave: governor.close };
}

/** Aborts at the key and not when the timer fires, which spares the server most. */
function peer(show) {
  let controller;
  const send = (query) => {
    controller = new AbortController();
    ky(`${origin}/search?q=${query}`, { signal: controller.signal }).text().then(show, ignore);
  };
  const later = debounceMs > 0 ? debounce(send, debounceMs) : send;
  const leave = () => controller?.abort();
  const key = (query) => {
    leave();
    later(query);
  };
  return { key, leave };
}

async function visit() {
  const answeredAt = new Map();
  await loadPage();
  return {
    answeredAt,
    ...(await (debounceMs < 0 ? flyball : peer)((text) => answeredAt.set(text, performance.now()))),
  };
}

async function search(regular, keys, number) {
  const until = (ms) => sleep(Math.max(0, began + ms - performance.now()));
  await until(keys[0] - LOAD_MS);
  const box = regular ?? (await visit());
  let query;
  let pressedAt;
  for (const [key, at] of keys.entries()) {
    await until(at);
    query = `${number}-${key}`;
    pressedAt = performance.now();
    keysPressed++;
    if (pressedAt - began - at > LATE_MS) keysLate++;
    box.key(query);
  }
  await until(keys.at(-1) + patienceMs);
  if (!regular) box.leave();
  return box.answeredAt.has(query) ? box.answeredAt.get(query) - pressedAt : null;
}

const regulars = [];
for (const _ of newVisitors ? [] : scripts) regulars.push(await visit());
(await visit()).leave(); // Node loads its fetch, and compiles the core, at first use.
const began = performance.now() + LOAD_MS;
const times = scripts.map(() => []);
for (const [typist, script] of scripts.entries())
  for (const [number, keys] of script.entries())
    search(regulars[typist], keys, number).then((took) => {
      times[typist][number] = took;
    });
await sleep(LOAD_MS + lengthMs + patienceMs);
process.stdout.write(JSON.stringify({ times, late: keysLate / keysPressed }), () => process.exit());
