import type { FetchCall } from "../call/fetch-call.js";

const MAX_DELAY_MS = 2 ** 31 - 1;

/** The promise of one durable call. Its signal and its timeout end the caller's wait, and leave the entry alone. */
export class Caller {
  settled = false;
  readonly #resolve: FetchCall["resolve"];
  readonly #reject: FetchCall["reject"];
  readonly #listening = new AbortController();
  readonly #timer?: ReturnType<typeof setTimeout>;

  constructor({ resolve, reject, options: { signal, timeout } }: FetchCall, timedOut: () => Error) {
    this.#resolve = resolve;
    this.#reject = reject;
    if (signal?.aborted) this.reject(signal.reason);
    signal?.addEventListener("abort", () => this.reject(signal.reason), { signal: this.#listening.signal });
    if (timeout && timeout < MAX_DELAY_MS) this.#timer = setTimeout(() => this.reject(timedOut()), timeout);
  }

  resolve(response: Response): void {
    this.#resolve?.(response as never);
    this.#end();
  }

  reject(reason: unknown): void {
    this.#reject?.(reason);
    this.#end();
  }

  #end() {
    this.settled = true;
    this.#listening.abort(null);
    clearTimeout(this.#timer);
  }
}
