import { MAX_TEXT_BYTES, VERSION } from "../call/constants.js";

/** Tells this page or worker from the others. Governors inside one were made separately on purpose. */
let realm: number | undefined;

/** Carries the core's messages to the same build of the core in the app's other tabs and workers. */
export class Tabs {
  readonly #channel: BroadcastChannel & { unref?(): void } = new BroadcastChannel(`flyball-${VERSION}`);

  constructor(receive: (message: Uint8Array) => void) {
    realm ??= Math.random();
    this.#channel.onmessage = ({ data }) => {
      const message = data?.[1];
      if (message instanceof Uint8Array && message.length <= MAX_TEXT_BYTES && data[0] !== realm) receive(message);
    };
    this.#channel.unref?.();
  }

  send(message: Uint8Array): void {
    this.#channel.postMessage([realm, message]);
  }

  close(): void {
    this.#channel.close();
  }
}
