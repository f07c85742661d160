import type { Message } from "../call/call.js";
import { MAX_TEXT_BYTES, VERSION } from "../call/constants.js";
import { inBrowser } from "../call/platform.js";
import type { Settings } from "../call/types.js";

/** Tells this page or worker from the others. Governors inside one were made separately on purpose. */
let realm: number | undefined;

const EVENTS = ["pagehide", "pageshow"];

export const sharesTabs = (options: Settings) => options.tabs ?? inBrowser();

type Receive = (message: Message | undefined, at: number) => void;

/** Carries messages to the same build in the app's other tabs and workers. */
export class Tabs {
  #channel?: BroadcastChannel & { unref?(): void };
  /** Takes a message, or none when the page has come back and has missed some. */
  readonly #receive: Receive;

  constructor(receive: Receive) {
    realm ??= Math.random();
    this.#receive = receive;
    this.#open();
    for (const type of EVENTS) globalThis.addEventListener?.(type, this);
  }

  #open() {
    this.#channel = new BroadcastChannel(`flyball-${VERSION}`);
    this.#channel.onmessage = ({ data }) =>
      data?.[1]?.length <= MAX_TEXT_BYTES && data[0] !== realm && this.#receive(data[1], data[2]);
    this.#channel.unref?.();
  }

  /** A message for a page in the back/forward cache would evict it. */
  handleEvent({ type, persisted }: PageTransitionEvent): void {
    if (!persisted) return;
    this.#channel?.close();
    this.#channel = undefined;
    if (type === EVENTS[0]) return;
    this.#open();
    this.#receive(undefined, 0);
  }

  send(message: Message): void {
    this.#channel?.postMessage([realm, message, Date.now()]);
  }

  close(): void {
    this.#channel?.close();
    this.#channel = undefined;
    for (const type of EVENTS) globalThis.removeEventListener?.(type, this);
  }
}
