import type { TracedCall, TraceListener } from "flyball";
import type { Inspectable } from "flyball/devtools";
import { newGovernor } from "../api.js";
import type { ClientKind } from "../feed.js";
import { sleep } from "./sleep.js";

/** One way to make requests. */
export interface Client extends Inspectable {
  /** Called at each key. */
  search(url: string): Promise<Response>;
  /** Called when the box is emptied. */
  cancel?(): void;
  /** Called for all the rows of an import at once. */
  upload(url: string, row: number, signal: AbortSignal): Promise<Response>;
  /** Abandons everything. */
  close(): void;
}

const DEBOUNCE_MS = 300;

/** The server gives each client its own quota and its own fair share, as if they were three people. */
const identify = (name: string): RequestInit => ({ headers: { "X-Lab-Client": name }, cache: "no-store" });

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
        const response = await fetch(url, { ...base, ...init, signal }).catch((error) => {
          if (!signal.aborted) emit("answered", call, 0);
          throw error;
        });
        emit("answered", call, response.status);
        emit("resolved", call);
        emit("ended", call);
        return response;
      } catch (error) {
        emit("rejected", call, error);
        throw error;
      }
    },
  };
}

function plainClient(): Client {
  // Requests without credentials get six connections of their own, so this client's pile-up spares the others.
  const { send, ...rest } = traced({ ...identify("plain"), credentials: "omit" });
  return {
    ...rest,
    search: (url) => send(url, {}),
    upload: (url, _, signal) => send(url, { method: "POST", signal }),
  };
}

/** A debounce at its best: each key aborts the request before, which spares the server most. */
function debouncedClient(): Client {
  const { send, ...rest } = traced(identify("debounce"));
  let newest: AbortController | undefined;
  return {
    ...rest,
    search(url) {
      newest?.abort();
      newest = new AbortController();
      return send(url, { signal: newest.signal }, sleep(DEBOUNCE_MS, newest.signal));
    },
    cancel: () => newest?.abort(),
    // A debounce would drop every row but the last, so its fixed interval is used as a pace.
    upload: (url, row, signal) => send(url, { method: "POST", signal }, sleep(row * DEBOUNCE_MS, signal)),
  };
}

function flyballClient(): Client {
  // Each run starts afresh, so it takes no limits from other tabs.
  const governor = newGovernor({ tabs: false });
  return {
    ...governor,
    cancel: () => governor.cancel("search"),
    search: (url) => governor.fetch(url, { ...identify("flyball"), latest: "search" }),
    upload: (url, _, signal) => governor.fetch(url, { ...identify("flyball"), method: "POST", signal }),
  };
}

interface ClientSpec {
  name: string;
  /** How it searches, and how it imports, in a few words each. */
  searching: string;
  importing: string;
  create(): Client;
}

export const CLIENTS: Record<ClientKind, ClientSpec> = {
  plain: {
    name: "Plain fetch",
    searching: "A request for every key",
    importing: "Every row at once",
    create: plainClient,
  },
  debounce: {
    name: `${DEBOUNCE_MS} ms debounce`,
    searching: "A request after each pause",
    importing: `One row every ${DEBOUNCE_MS} ms`,
    create: debouncedClient,
  },
  flyball: {
    name: "Flyball",
    searching: "Follows the typist and the server",
    importing: "Learns the quota and keeps to it",
    create: flyballClient,
  },
};

export const KINDS = Object.keys(CLIENTS) as ClientKind[];
