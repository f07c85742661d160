import type { FetchCall } from "../call/fetch-call.js";
import type { GovernedInit } from "../call/types.js";

export type Place = (
  input: RequestInfo | URL,
  init?: GovernedInit,
) => { call?: FetchCall; response: Promise<Response> };

/** The promise of one durable call, which may outlive the governor's own call and several after it. */
export class Caller {
  readonly promise: Promise<Response>;
  settled = false;
  #resolve!: (response: Response) => void;
  #reject!: (reason: unknown) => void;
  #call?: FetchCall;
  #stop?: () => void;

  constructor(call: FetchCall) {
    this.#call = call;
    this.promise = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
  }

  /** The governor's call has ended without settling this one: goes on minding its signal and its timeout. */
  outlive(place: Place): void {
    if (!this.#call) return;
    const { url, madeAt, options, host } = this.#call;
    const { signal, timeout } = options;
    this.#call = undefined;
    if (signal?.aborted) {
      this.reject(signal.reason);
      return;
    }
    const abort = () => this.reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    // A call that is held and never let go keeps the time, and gives the governor's own error.
    const clock = timeout
      ? place(url, { method: "POST", durable: true, timeout: Math.max(1, madeAt + timeout - host.now) })
      : undefined;
    if (clock?.call) clock.call.kept = true;
    clock?.response.catch((error) => this.reject(error));
    this.#stop = () => {
      signal?.removeEventListener("abort", abort);
      if (clock?.call && !clock.call.failure) clock.call.abort(undefined);
    };
  }

  resolve(response: Response): void {
    this.#resolve(response);
    this.#end();
  }

  reject(reason: unknown): void {
    this.#reject(reason);
    this.#end();
  }

  #end() {
    this.settled = true;
    this.#stop?.();
    this.#call = this.#stop = undefined;
  }
}
