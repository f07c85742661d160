import { NESTED, SENT } from "./call/constants.js";
import { check, checkAll, FUNCTION, GOVERNOR_RULES, KEY } from "./call/options.js";
import { awaitOutbox } from "./durable.js";
import { parentRequest, RequestCall } from "./fetch/request.js";
import { Host } from "./host.js";
import { map } from "./map.js";
import { Tasks } from "./task.js";
import type { Governor, GovernorOptions } from "./types.js";

/** Whether this is one of the governor's own attempts, come back through a global fetch that leads to the governor. */
function isPassingThrough(host: Host, input: RequestInfo | URL, init?: RequestInit) {
  if (globalThis.fetch === host.firstFetch || (host.options.fetch && globalThis.fetch !== host.governed)) return false;
  const parent = parentRequest(host, init?.signal);
  const urlOf = (given: unknown) => `${(given as Request)?.url ?? given}`;
  return parent && (parent.flags & NESTED || [parent.url, urlOf(parent.given)].includes(urlOf(input)));
}

/** Returns at once. The core loads in the background, and calls made meanwhile do not wait for it. */
export function createGovernor(given: GovernorOptions = {}): Governor {
  checkAll(given, GOVERNOR_RULES);
  const fetch: Governor["fetch"] = (input, init) => {
    if (isPassingThrough(host, input, init)) return host.firstFetch.call(undefined, input, init);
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

  return {
    fetch,
    run: tasks.run,
    map: (items, task, options) => map(tasks.runnerFor(task, options?.signal), 2 * tasks.slots, items, task, options),
    cancel(key) {
      check("the key", key, KEY);
      host.engine.cancel(key);
      host.stepSoon();
    },
    flush(key) {
      check("the key", key, KEY);
      host.engine.flush(key);
      host.step();
    },
    snapshot: () => host.snapshot(),
    subscribe: (listener) => listen(host.subscribers, listener),
    trace(listener) {
      const stop = listen(host.tracers, listener);
      for (const call of host.calls) {
        if (call.resolve) listener("called", call);
        if (call.resolve && call.phase === SENT) listener("sent", call);
      }
      return stop;
    },
    outbox,
    ready: host.ready,
    close: () => host.close(),
  };
}
