import { type Call, RELEASED } from "../call/call.js";
import { DELIVERED, READ, STREAMING, UNREAD } from "../call/constants.js";
import { defer, undefer } from "../call/defer.js";
import { countedStream } from "./stream.js";

const unreachable = /* @__PURE__ */ new FinalizationRegistry<Delivery>((delivery) => delivery.dropHandle());

/**
 * A response in the caller's hands. Its slot is held while the body is being read, and freed if no read starts
 * within a task. The caller's signal can abort the body for as long as it is reachable.
 */
export class Delivery {
  readonly #call: Call;
  /** The response, until a read ends or a task has passed. */
  #response?: Response;
  #reads = 0;
  /** Responses and streams through which the app may yet read the body. */
  #handles = 0;
  /** Its streams are counted, so that the engine hears when they end. */
  #counted?: boolean;
  #stream?: ReadableStream;

  constructor(call: Call, response: Response) {
    this.#call = call;
    this.#response = response;
    defer(this);
  }

  get abortable(): boolean {
    return this.#reads > 0 || this.#handles > 0 || this.#response !== undefined;
  }

  read(native: () => Promise<unknown>): Promise<unknown> {
    const call = this.#call;
    return new Promise((resolve, reject) => {
      if (call.failure) throw call.failure[0];
      const reading = native();
      const earlier = call.reject;
      call.reject = (reason) => {
        earlier?.(reason);
        reject(reason);
      };
      this.#reads++;
      undefer(this);
      const end = (settle: (value: unknown) => void) => (value: unknown) => {
        // Releasing first lets a rejection that the engine has already decided on win.
        if (!--this.#reads) {
          this.#handles = 0;
          this.#response = undefined;
          this.#release(READ);
          call.reject = undefined;
        }
        settle(value);
      };
      reading.then(end(resolve), end(reject));
    });
  }

  /** The app has taken the body as a stream. A call that is by itself under no limit gets the browser's own. */
  stream(body: ReadableStream | null, { type }: Response): ReadableStream | null {
    const call = this.#call;
    const { host } = call;
    this.#addHandle(body);
    this.#counted ??= call.phase === DELIVERED && !!(host.options.concurrency || host.calls.size > 1);
    if (!body || !this.#counted) {
      this.nextTask();
      return body;
    }
    if (!call.streaming) {
      call.streaming = true;
      host.engine.release(call, STREAMING);
      host.stepSoon();
    }
    this.#stream = countedStream(
      body,
      type === "default",
      (ended) => call.phase === DELIVERED && this.#release(ended ? READ : UNREAD),
    );
    return this.#stream;
  }

  nextTask(): void {
    this.#addHandle(this.#response);
    this.#response = undefined;
    const call = this.#call;
    // Under no explicit limit, a body that was only looked at must hold nothing back.
    const streaming = call.streaming && (call.host.options.concurrency || this.#stream?.locked);
    if (!this.#reads && !streaming && call.phase === DELIVERED) this.#release(UNREAD);
  }

  #release(body: number) {
    const call = this.#call;
    call.enter(RELEASED);
    call.host.engine.release(call, body);
    call.host.step();
    call.unfollow();
  }

  #addHandle(handle: object | null | undefined) {
    if (!handle || !this.#call.options.signal) return;
    this.#handles++;
    unreachable.register(handle, this);
  }

  dropHandle(): void {
    this.#handles--;
    this.#call.unfollow();
  }
}
