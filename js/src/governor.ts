import { CANCEL, FLUSH, NESTED, PAUSE, PRIORITIES, RESUME, SENT } from "./call/constants.js";
import { CALL_RULES, check, checkAll, FUNCTION, GOVERNOR_RULES, KEY, type Rule, refuse } from "./call/options.js";
import type { TraceListener } from "./call/types.js";
import { awaitOutbox } from "./durable.js";
import { parentRequest, RequestCall } from "./fetch/request.js";
import { Host } from "./host.js";
import { map } from "./map.js";
import { Tasks } from "./task.js";
import type { Governor, GovernorOptions } from "./types.js";

/** More keys than an app has on screen, so that only a leak reaches it. */
const MAX_PAUSED_KEYS = 100_000;

/** Whether this is one of the governor's own attempts, come back through a global fetch that leads to the governor. */
function isPassingThrough(host: Host, input: RequestInfo | URL, init?: RequestInit) {
  const { fetch } = host.options;
  if (globalThis.fetch === host.firstFetch || (fetch && !host.replaced && globalThis.fetch !== host.governed))
    return false;
  const urlOf = (given: unknown) => `${(given as Request)?.url ?? given}`;
  const isFor = (call: RequestCall) => [call.url, urlOf(call.given)].includes(urlOf(input));
  // A wrapped fetch that has awaited something, and made a Request of its own, is known only by its URL.
  const own = input instanceof Request && !init && ([...host.wrapped] as RequestCall[]).find(isFor);
  const parent = parentRequest(host, init?.signal) ?? own;
  if (parent) host.wrapped.delete(parent);
  return parent && (parent.flags & NESTED || isFor(parent));
}

/** Returns at once. The core loads in the background, and calls made meanwhile do not wait for it. */
export function createGovernor(given: GovernorOptions = {}): Governor {
  checkAll(given, GOVERNOR_RULES);
  const fetch: Governor["fetch"] = (input, init) => {
    if (isPassingThrough(host, input, init)) return (host.replaced ?? host.firstFetch).call(undefined, input, init);
    return host.submit(() => new RequestCall(host, input, init));
  };
  const host: Host = new Host({ ...given }, fetch);
  const outbox = awaitOutbox(host, Reflect.get(createGovernor, "outbox"));

  const listen = <T>(listeners: Set<T>, listener: T) => {
    check("the listener", listener, FUNCTION);
    listeners.add(listener);
    return () => void listeners.delete(listener);
  };

  const tasks = new Tasks(host);
  const { paused } = host;

  /** Orders given together take effect together. */
  const steer = (order: number, key?: string) => {
    if (key !== undefined) check("the key", key, KEY);
    host.engine.steer(order, key);
    host.stepSoon();
  };

  /** Whatever has wrapped the governor since is left in place. */
  const uninstall = () => {
    if (globalThis.fetch === fetch) globalThis.fetch = host.replaced ?? host.firstFetch;
    host.replaced = undefined;
  };

  return {
    fetch,
    run: tasks.run,
    map: (items, task, options) => map(tasks.runnerFor(task, options?.signal), 2 * tasks.slots, items, task, options),
    cancel(key) {
      steer(CANCEL, key);
      if (key === undefined) host.outboxHooks.cancel?.();
    },
    flush(key) {
      check("the key", key, KEY);
      steer(FLUSH, key);
      host.step();
    },
    pause(key) {
      if (paused.size >= MAX_PAUSED_KEYS) refuse("the keys paused", `at most ${MAX_PAUSED_KEYS}`, key);
      steer(PAUSE, key);
      paused.add(key);
    },
    resume(key) {
      steer(RESUME, key);
      if (key === undefined) paused.clear();
      paused.delete(key);
    },
    prioritize(key, priority) {
      check("the key", key, KEY);
      check("priority", priority, CALL_RULES.priority as Rule);
      steer(PRIORITIES[priority], key);
    },
    install() {
      if (globalThis.fetch !== fetch) host.replaced ??= globalThis.fetch;
      globalThis.fetch = fetch;
      return uninstall;
    },
    snapshot: () => host.snapshot(),
    subscribe: (listener) => listen(host.subscribers, listener),
    trace(listener, options) {
      check("the listener", listener, FUNCTION);
      const heard: TraceListener = (event, ...rest) =>
        (event !== "ended" || options?.ended) && listener(event, ...rest);
      const stop = listen(host.tracers, heard);
      for (const call of host.calls) {
        if (call.resolve) listener("called", call);
        if (call.resolve && call.phase === SENT) listener("sent", call);
      }
      return stop;
    },
    outbox,
    ready: host.ready,
    close() {
      uninstall();
      host.close();
    },
  };
}
