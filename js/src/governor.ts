import { DEFAULT_SLOTS, SENT } from "./call/constants.js";
import { check, checkAll, FUNCTION, GOVERNOR_RULES, KEY } from "./call/options.js";
import { Durable } from "./durable.js";
import { RequestCall } from "./fetch/request.js";
import { Host } from "./host.js";
import { map } from "./map.js";
import { TaskCall } from "./task.js";
import type { Governor, GovernorOptions } from "./types.js";

/** Returns at once. The core loads in the background, and calls made meanwhile do not wait for it. */
export function createGovernor(given: GovernorOptions = {}): Governor {
  checkAll(given, GOVERNOR_RULES);
  const host = new Host({ ...given });
  const durable = new Durable(host);

  const listen = <T>(listeners: Set<T>, listener: T) => {
    check("the listener", listener, FUNCTION);
    listeners.add(listener);
    return () => void listeners.delete(listener);
  };

  const run: Governor["run"] = (task, options) => host.submit(() => new TaskCall(host, task, options));

  return {
    fetch: (input, init) =>
      init?.durable ? durable.fetch(input, init) : host.submit(() => new RequestCall(host, input, init)),
    run,
    map: (items, task, options) => map(run, 2 * (host.options.concurrency ?? DEFAULT_SLOTS), items, task, options),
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
    outbox: () => durable.load(),
    ready: host.ready,
    close() {
      host.close();
      durable.close();
    },
  };
}
