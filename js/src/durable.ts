import { HELD } from "./call/constants.js";
import type { GovernedInit } from "./call/types.js";
import { RequestCall } from "./fetch/request.js";
import type { Host } from "./host.js";
import { OUTBOX_DATABASE } from "./outbox/database-name.js";
import type { OutboxStore } from "./outbox/index.js";

/** How long ordered writes wait for the browser to list its databases. Some have been known never to answer. */
const LISTING_MS = 1000;

/** Loads the outbox when it is needed: for a `durable` call, or for writes that an earlier visit left. */
export class Durable {
  readonly #host: Host;
  #store?: Promise<OutboxStore>;
  readonly #listing = setTimeout(() => this.#store ?? this.#letGo(), LISTING_MS);

  constructor(host: Host) {
    this.#host = host;
    const stored = async () => (await indexedDB.databases()).some(({ name }) => name === OUTBOX_DATABASE);
    host.holdsWrites = "indexedDB" in globalThis;
    // In a microtask, so that the app's first request does not wait for it.
    Promise.resolve()
      .then(() => !!host.options.outbox || stored())
      .finally(() => clearTimeout(this.#listing))
      .then((wanted) => (wanted && !host.closed ? this.load() : this.#store))
      .catch(() => {})
      .then((store) => store ?? this.#letGo());
  }

  /** There is no outbox whose writes these could overtake. */
  #letGo() {
    this.#host.holdsWrites = false;
    for (const call of this.#host.writes) if (call.flags & HELD && !call.options.durable) call.proceed(undefined);
  }

  /** Gives a write its place in order now, before the outbox has loaded or stored it. */
  readonly #place = (input: RequestInfo | URL, init?: GovernedInit) => {
    let call: RequestCall | undefined;
    const response = this.#host.submit<Response>(() => {
      call = new RequestCall(this.#host, input, init);
      return call;
    });
    response.catch(() => {});
    return { call, response };
  };

  load(): Promise<OutboxStore> {
    if (!this.#store) {
      this.#host.holdsWrites = true;
      this.#store = import("./outbox/index.js").then(
        ({ OutboxStore }) => {
          this.#host.holdsWrites = false; // the store holds what it must from here on
          return new OutboxStore(this.#host, this.#host.options.outbox ?? {}, this.#place);
        },
        (cause) => {
          this.#store = undefined;
          this.#letGo();
          throw new Error("flyball: the outbox could not be loaded, so nothing was stored or sent", { cause });
        },
      );
    }
    return this.#store;
  }

  fetch(input: RequestInfo | URL, init: GovernedInit): Promise<Response> {
    const { call, response } = this.#place(input, init);
    if (!call || !this.#host.calls.has(call)) return response;
    return this.load().then(
      (store) => store.keep(call, response),
      (error) => {
        call.abort(error);
        return response;
      },
    );
  }

  close(): void {
    clearTimeout(this.#listing);
    this.#store?.then(
      (store) => store.close(),
      () => {},
    );
  }
}
