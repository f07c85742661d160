import type { Call } from "./call.js";
import { DEFAULT_SLOTS, SENT, WRITE } from "./constants.js";
import { Host } from "./host.js";
import { map } from "./map.js";
import { check, checkAll, FUNCTION, GOVERNOR_RULES, KEY } from "./options.js";
import { OUTBOX_DATABASE } from "./outbox/database-name.js";
import type { OutboxStore } from "./outbox/index.js";
import { RequestCall } from "./request.js";
import { TaskCall } from "./task.js";
import type { GovernedInit, Governor, GovernorOptions } from "./types.js";

/** Returns at once. The core loads in the background, and calls made meanwhile do not wait for it. */
export function createGovernor(given: GovernorOptions = {}): Governor {
  checkAll(given, GOVERNOR_RULES);
  const host = new Host({ ...given });
  let outbox: Promise<OutboxStore> | undefined;

  /** Whatever `make` throws becomes the promise's rejection, as with fetch. */
  const submit = <T>(make: () => Call) =>
    new Promise<T>((resolve, reject) => {
      const call = make();
      call.submit(resolve, reject);
      if (call.flags & WRITE && host.calls.has(call)) host.writes.watch(call as RequestCall);
      host.step();
    });

  /** Gives a durable write its place in order now, before the outbox has loaded or stored it. */
  const place = (input: RequestInfo | URL, init?: GovernedInit) => {
    let call: RequestCall | undefined;
    const response = submit<Response>(() => {
      call = new RequestCall(host, input, init);
      return call;
    });
    response.catch(() => {});
    return { call, response };
  };

  const loadOutbox = () => {
    outbox ??= import("./outbox/index.js").then(
      ({ OutboxStore }) => new OutboxStore(host, place),
      (error) => {
        outbox = undefined;
        throw error;
      },
    );
    return outbox;
  };

  /** Writes left by an earlier visit go out without being asked for. */
  const resume = async () => {
    if ((await indexedDB.databases()).some(({ name }) => name === OUTBOX_DATABASE) && !host.closed) await loadOutbox();
  };
  resume().catch(() => {});

  const listen = <T>(listeners: Set<T>, listener: T) => {
    check("the listener", listener, FUNCTION);
    listeners.add(listener);
    return () => void listeners.delete(listener);
  };

  const run: Governor["run"] = (task, options) => submit(() => new TaskCall(host, task, options));

  return {
    fetch(input, init) {
      if (!init?.durable) return submit(() => new RequestCall(host, input, init));
      const { call, response } = place(input, init);
      if (!call || !host.calls.has(call)) return response;
      return loadOutbox().then(
        (store) => store.keep(call, response),
        (error) => {
          call.abort(error);
          return response;
        },
      );
    },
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
    outbox: loadOutbox,
    ready: host.ready,
    close() {
      host.close();
      outbox?.then(
        (store) => store.close(),
        () => {},
      );
    },
  };
}
