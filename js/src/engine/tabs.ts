import { MAX_TEXT_BYTES, VERSION } from "../call/constants.js";

/** Tells this page or worker from the others. Governors inside one were made separately on purpose. */
let realm: number | undefined;

const EVENTS = ["pagehide", "pageshow"];

/** Carries the core's messages to the same build of the core in the app's other tabs and workers. */
export class Tabs {
  #channel?: BroadcastChannel & { unref?(): void };
  /** Takes a message, or none when the page has come back and must ask what it missed. */
  readonly #receive: (message?: Uint8Array) => void;

  constructor(receive: (message?: Uint8Array) => void) {
    realm ??= Math.random();
    this.#receive = receive;
    this.#open();
    for (const type of EVENTS) globalThis.addEventListener?.(type, this);
  }

  #open() {
    this.#channel = new BroadcastChannel(`flyball-${VERSION}`);
    this.#channel.onmessage = ({ data }) => {
      const message = data?.[1];
      if (message instanceof Uint8Array && message.length <= MAX_TEXT_BYTES && data[0] !== realm)
        this.#receive(message);
    };
    this.#channel.unref?.();
  }

  /** A message for a page in the back/forward cache would evict it. */
  handleEvent({ type, persisted }: PageTransitionEvent): void {
    if (!persisted) return;
    this.#channel?.close();
    this.#channel = undefined;
    if (type === EVENTS[0]) return;
    this.#open();
    this.#receive();
  }

  send(message: Uint8Array): void {
    this.#channel?.postMessage([realm, message]);
  }

  close(): void {
    this.#channel?.close();
    for (const type of EVENTS) globalThis.removeEventListener?.(type, this);
  }
}
