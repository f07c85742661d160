import type { TracedCall, TraceListener } from "flyball";
import type { Inspectable } from "flyball/devtools";
import { newGovernor, searchUrl } from "../api.js";

/** One way to make requests. */
export interface Client extends Inspectable {
  /** Called when the box gets the focus. */
  warm?(): void;
  /** Called at each key. */
  search(url: string): Promise<Response>;
  /** Called for all the rows of an import at once. */
  upload(url: string, row: number, signal: AbortSignal): Promise<Response>;
  /** Abandons everything. */
  close(): void;
}

const DEBOUNCE_MS = 300;

/** The server gives each client its own quota and its own fair share, as if they were three people. */
const identify = (name: string): RequestInit => ({ headers: { "X-Lab-Client": name }, cache: "no-store" });

export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(() => {
      signal.removeEventListener("abort", abort);
      resolve();
    }, ms);
    signal.addEventListener("abort", abort, { once: true });
  });
}

/** Bare `fetch`, reported as a governor would report it, so that the same inspector can draw it. */
function traced(base: RequestInit) {
  const listeners = new Set<TraceListener>();
  const closing = new AbortController();
  const emit: TraceListener = (...event) => {
    for (const listener of listeners) listener(...event);
  };
  return {
    close: () => closing.abort(),
    trace(listener: TraceListener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    /** `before` is whatever the client waits for first. */
    async send(url: string, init: RequestInit, before?: Promise<void>): Promise<Response> {
      const method = init.method ?? "GET";
      const call = {
        method,
        url: new URL(url, location.href).href,
        attempts: 0,
        reason: () => (call.attempts > 0 ? undefined : method === "GET" ? "debounce" : "rate"),
      } as TracedCall & { attempts: number };
      const signal = AbortSignal.any([closing.signal, init.signal ?? closing.signal]);
      emit("called", call);
      try {
        if (before) await before;
        signal.throwIfAborted();
        call.attempts = 1;
        emit("sent", call);
        const response = await fetch(url, { ...base, ...init, signal });
        emit("answered", call, response.status);
        emit("resolved", call);
        return response;
      } catch (error) {
        emit("rejected", call, error);
        throw error;
      }
    },
  };
}

export function plainClient(): Client {
  // Requests without credentials get six connections of their own, so this client's pile-up spares the others.
  const { send, ...rest } = traced({ ...identify("plain"), credentials: "omit" });
  return {
    ...rest,
    search: (url) => send(url, {}),
    upload: (url, _, signal) => send(url, { method: "POST", signal }),
  };
}

/** A debounce as it is usually written: the request before is aborted when the timer fires. */
export function debouncedClient(): Client {
  const { send, ...rest } = traced(identify("debounce"));
  let waiting: AbortController | undefined;
  let sent: AbortController | undefined;
  return {
    ...rest,
    search(url) {
      const mine = new AbortController();
      waiting?.abort();
      waiting = mine;
      const quiet = sleep(DEBOUNCE_MS, mine.signal).then(() => {
        sent?.abort();
        [sent, waiting] = [mine, undefined];
      });
      return send(url, { signal: mine.signal }, quiet);
    },
    // A debounce would drop every row but the last, so its fixed interval is used as a pace.
    upload: (url, row, signal) => send(url, { method: "POST", signal }, sleep(row * DEBOUNCE_MS, signal)),
  };
}

export function flyballClient(): Client {
  // Each run starts afresh, so it takes no limits from other tabs.
  const governor = newGovernor({ tabs: false });
  return {
    ...governor,
    // As the `warm` option of bindSearch does.
    warm: () => void governor.fetch(searchUrl(""), { ...identify("flyball"), retry: false }).catch(() => {}),
    search: (url) => governor.fetch(url, { ...identify("flyball"), latest: "search" }),
    upload: (url, _, signal) => governor.fetch(url, { ...identify("flyball"), method: "POST", signal }),
  };
}
