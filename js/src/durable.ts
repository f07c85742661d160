import { DURABLE, HELD, ORDERED, WRITE } from "./call/constants.js";
import { rejection } from "./call/errors.js";
import type { Early } from "./call/fetch-call.js";
import { RequestCall } from "./fetch/request.js";
import type { Host } from "./host.js";
import { OUTBOX_DATABASE } from "./outbox/database-name.js";
import type { openOutbox } from "./outbox/index.js";
import type { Outbox } from "./outbox/types.js";

/** How long ordered writes wait for the browser to list its databases. Some have been known never to answer. */
const LISTING_MS = 1000;

/**
 * Stands in for the outbox, and loads it when it is needed: for a `durable` call, or for writes that an earlier visit
 * left. Returns what loads it. `imported` opens it, if the app has imported it.
 */
export function awaitOutbox(host: Host, imported?: typeof openOutbox): () => Promise<Outbox> {
  let store: Promise<Outbox> | undefined;
  /** Set while it is not known whether the outbox holds a write that a new one must not overtake. */
  let unknown = "indexedDB" in globalThis;
  const early: Early[] = [];
  const letGo = () => {
    if (store) return;
    unknown = false;
    for (const call of host.writes) {
      if (!(call.flags & HELD)) continue;
      call.flags &= ~HELD;
      host.engine.update(call);
    }
    host.step();
  };
  const load = () => {
    store ??= Promise.resolve(imported ? { openOutbox: imported } : import("./outbox/index.js")).then(
      ({ openOutbox }) => openOutbox(host, RequestCall, rejection, early.splice(0)),
      (cause) => {
        const error = new Error('flyball: the outbox could not be loaded. Import "flyball/outbox" to bundle it', {
          cause,
        });
        for (const [call, reject] of early.splice(0)) {
          reject?.(error);
          call.abort(error);
        }
        store = undefined;
        letGo();
        throw error;
      },
    );
    store.catch(() => {});
    return store;
  };
  host.outboxHooks = {
    holds(call) {
      const { flags, options } = call;
      if (flags & DURABLE) {
        early.push([call, call.reject]);
        call.reject = undefined;
        return load();
      }
      return (
        (unknown || store) && flags & WRITE && (flags & ORDERED || (options.latest ?? options.serial) !== undefined)
      );
    },
    close: () => clearTimeout(listing),
  };
  const listing = setTimeout(letGo, LISTING_MS);
  // In a microtask, so that the app's first request does not wait for it.
  Promise.resolve()
    .then(async () => host.options.outbox || (await indexedDB.databases()).some(({ name }) => name === OUTBOX_DATABASE))
    .then((wanted) => void (wanted && !host.closed && load()))
    .catch(() => {})
    .then(() => {
      clearTimeout(listing);
      letGo();
    });
  return load;
}
