// What the tests have in each page, as globals.
import { createGovernor } from "flyball";

export const owner = { name: "ann" };
/** What `onOutcome` has heard. */
export const outcomes = [];
/** How each call made with `write` has settled, by its body. */
export const told = {};

export const warnings = [];
console.warn = (text) => warnings.push(text);

/** Compiled beforehand, so that a loaded machine cannot run a test into the 10 s limit on loading. */
const wasm = await WebAssembly.compileStreaming(fetch("/dist/flyball.wasm"));

export function open(options = {}) {
  const onOutcome = async ({ entry, accepted, response }) =>
    outcomes.push(`${accepted} ${entry.reason ?? entry.status} ${(await response?.text()) ?? ""}`.trim());
  // The governor's own retries are off unless a test asks, so that each answer ends a round.
  globalThis.governor = createGovernor({
    retry: false,
    wasm,
    ...options,
    outbox: { owner: () => "", onOutcome, ...options.outbox },
  });
  return globalThis.governor;
}

/** A fetch with no network. The browser's own emulation ends just before a tab closes, and lets requests out. */
export const unplugged = () => Promise.reject(new TypeError("Failed to fetch"));

export const describe = (promise) =>
  promise.then(
    async (response) => `${response.status} ${await response.text()}`.trim(),
    (error) => (typeof error.code === "string" ? error.code : error.name),
  );

export function write(body, init = {}, url = "/api/things") {
  told[body] = describe(globalThis.governor.fetch(url, { method: "POST", body, durable: true, ...init }));
}

export const save = (body, init) => write(body, { method: "PUT", latest: "note", debounce: 0, ...init }, "/api/note");

export const outbox = () => globalThis.governor.outbox();

export const listed = async () =>
  (await (await outbox()).list()).map(({ state, status, reason }) => `${state} ${reason ?? status ?? ""}`.trim());

export async function until(condition) {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 10));
}

export const untilListed = (...want) => until(async () => `${await listed()}` === `${want}`);

export const requested = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** The database as JSON, with bytes as arrays. */
export async function dump() {
  const database = await requested(indexedDB.open("flyball-outbox"));
  const transaction = database.transaction(["entries", "requests"]);
  const entries = await requested(transaction.objectStore("entries").getAll());
  const requests = {};
  for (const { id } of entries) requests[id] = await requested(transaction.objectStore("requests").get(id));
  database.close();
  const bytes = (_, value) => (value instanceof ArrayBuffer ? [...new Uint8Array(value)] : value);
  return JSON.stringify({ version: database.version, entries, requests }, bytes);
}

/** Makes a database of version 1 as docs/outbox.md describes it. */
export async function restore({ entries, requests }) {
  const opening = indexedDB.open("flyball-outbox", 1);
  opening.onupgradeneeded = () => {
    const first = opening.result.createObjectStore("entries", { keyPath: "seq", autoIncrement: true });
    first.createIndex("queues", "queues", { multiEntry: true });
    for (const entry of entries) first.add(entry);
    const second = opening.result.createObjectStore("requests");
    for (const [id, { body, ...rest }] of Object.entries(requests))
      second.add({ ...rest, body: Array.isArray(body) ? new Uint8Array(body).buffer : body }, id);
  };
  (await requested(opening)).close();
}
