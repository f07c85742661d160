// What a case can see of the governor from outside: attempts, promises and the console.
import { createGovernor } from "flyball";
import { changed, clock, idle } from "./clock.js";
import { seen } from "./server.js";

/** Every attempt, as it left: `url`, `path`, `method`, `init`, `at`, and once answered `status` (0 if it failed). */
export const sent = [];
export const sentPaths = () => sent.map((attempt) => attempt.path);
export const sentTimes = () => sent.map((attempt) => attempt.at);

/** What reached the console. A case that expects errors, caught or not, takes them out. */
export const logged = { errors: [], warnings: [], uncaught: [] };
export const governors = [];

/** Wraps a fetch so that its attempts show in `sent`. The page's own fetch is wrapped already. */
export function spy(fetch, { network = false } = {}) {
  return function (input, init) {
    const url = URL.parse(input?.url ?? input, location.href);
    const result = fetch.call(this, input, init);
    if (!url || url.pathname.endsWith(".wasm")) return result;
    const method = (init?.method ?? input.method ?? "GET").toUpperCase();
    const attempt = { url: url.href, path: url.pathname + url.search, method, input, init, network, at: clock.now() };
    sent.push(Object.assign(attempt, { seenBefore: seen.length }));
    const finish = (status) => {
      attempt.status = status;
      changed();
    };
    Promise.resolve(result).then(
      (response) => finish(response.status),
      () => finish(0),
    );
    return result;
  };
}

/** Requests that the servers had seen before an attempt left are other attempts', though their URL be the same. */
const isHeld = ({ url, seenBefore }) => seen.slice(seenBefore).some((request) => request.held && request.url === url);
clock.waitsFor(() => sent.every((attempt) => !attempt.network || attempt.status !== undefined || isHeld(attempt)));

/** A governor that shares nothing with others, without waiting for its core. */
export function governNow(options) {
  const governor = createGovernor({ tabs: false, ...options });
  governors.push(governor);
  return governor;
}

/** A new governor holds ordered writes until it has looked for an outbox that they could overtake. */
export async function outboxChecked() {
  await indexedDB.databases();
  await idle();
}

let compiling;

/** The core, compiled beforehand so that a loaded machine cannot run a case into the 10 s limit on loading. */
function compiled() {
  compiling ??= WebAssembly.compileStreaming(fetch(new URL("flyball.wasm", import.meta.resolve("flyball"))));
  return compiling;
}

/** Like `governNow`, once its core has taken over. */
export async function govern(options) {
  const governor = governNow({ wasm: options?.wasm ?? (await compiled()), ...options });
  await governor.ready;
  await outboxChecked();
  return governor;
}

/** Like `govern`, with a core that never comes. The clock is frozen, or a slow case would reach the limit on loading. */
async function governWithoutCore(options) {
  clock.freeze();
  const { compile } = WebAssembly;
  WebAssembly.compile = () => new Promise(() => {});
  const governor = governNow({ wasm: new Uint8Array(1), ...options });
  await outboxChecked();
  WebAssembly.compile = compile;
  return governor;
}

/** For the cases that both engines must pass: each one's name, and what makes a governor with it. */
export const engines = Object.entries({ core: govern, fallback: governWithoutCore });

/** A ready governor on its defaults, from a copy of the package of its own, as another tab would have. */
export async function governAsTab(options) {
  const copy = await import(`${import.meta.resolve("flyball")}?tab=${governors.length}`);
  const governor = copy.createGovernor({ wasm: await compiled(), ...options });
  governors.push(governor);
  await governor.ready;
  return governor;
}

/**
 * Follows a promise. Its `state` is "pending", then a response's status, "resolved", or an error's code or name.
 * `done` resolves with this object however the promise settles.
 */
export function watch(promise) {
  const call = { state: "pending" };
  const finish = (outcome) => Object.assign(call, outcome, { at: clock.now() });
  call.done = promise.then(
    (value) => finish({ value, state: value instanceof Response ? value.status : "resolved" }),
    (error) => finish({ error, state: typeof error?.code === "string" ? error.code : (error?.name ?? "rejected") }),
  );
  return call;
}

export const states = (calls) => calls.map((call) => call.state);

/** Waits for watched calls, and returns their states. */
export const outcomes = async (calls) => states(await Promise.all(calls.map((call) => call.done)));

/** The error that a promise rejects with. */
export async function rejection(promise) {
  const call = await watch(promise).done;
  if (!("error" in call)) throw new Error(`expected a rejection, got ${call.state}`);
  return call.error;
}

export function counts(governor) {
  const { queued, inFlight } = governor.snapshot();
  return { queued, inFlight };
}

export const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

export const put = (body, options) => ({ method: "PUT", body, ...options });

export async function collect(results) {
  const all = [];
  for await (const result of results) all.push(result);
  return all;
}

/** For the few things that its own fetch does differently. */
export const inWebKit = navigator.vendor.startsWith("Apple");
