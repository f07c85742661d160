import type { Owner } from "../call/call.js";
import { WAITING } from "../call/call.js";
import { BACKGROUND, CLOSING, HIDING } from "../call/constants.js";
import type { FetchCall } from "../call/fetch-call.js";

/** What a page may have in flight with `keepalive`, in all. */
export const KEEPALIVE_BYTES = 64 << 10;

const EVENTS = ["visibilitychange", "pagehide", "beforeunload"];

let keepaliveBytes = 0;

/**
 * How close the page is to ending, or undefined while it is in view. The event being dispatched is read from
 * `window.event`, so that a save made in the app's own handler counts too.
 */
export function urgency(): number | undefined {
  const type = globalThis.event?.type;
  if (type === "pagehide" || type === "beforeunload") return CLOSING;
  if (globalThis.document?.visibilityState === "hidden") return type === "visibilitychange" ? HIDING : BACKGROUND;
  return undefined;
}

const fits = (size: number) => keepaliveBytes + size <= KEEPALIVE_BYTES;

/** Reserves `keepalive` for a write that leaves a hidden page, if it fits. Returns what gives it back. */
export function takeKeepalive(call: FetchCall): (() => void) | undefined {
  const size = urgency() === undefined ? NaN : call.size;
  if (!fits(size)) return undefined;
  keepaliveBytes += size;
  call.kept = true;
  return () => {
    keepaliveBytes -= size;
  };
}

/** A governor's unfinished writes. It listens to the page only while there are some, which keeps the page cacheable. */
export class Writes extends Set<FetchCall> {
  #listening = false;

  constructor(readonly host: Owner) {
    super();
  }

  watch(call: FetchCall): void {
    this.add(call);
    this.#rush(call);
  }

  /** Listening costs a message to the browser's process, which a write that leaves at once can do without. */
  update(): void {
    const wanted = this.size > 0 && (this.#listening || this.host.queued > 0);
    if (wanted === this.#listening) return;
    this.#listening = wanted;
    const method = wanted ? "addEventListener" : "removeEventListener";
    const { document } = globalThis;
    if (document) for (const type of EVENTS) (type === EVENTS[0] ? document : globalThis)[method](type, this);
  }

  #rush(call: FetchCall) {
    const level = urgency();
    if (level === undefined || call.phase !== WAITING) return false;
    this.host.engine.rush(call, fits(call.size) ? level : BACKGROUND);
    this.host.step();
    return !call.kept && !call.failure;
  }

  handleEvent(event: Event): void {
    const atRisk = [...this].filter((call) => this.#rush(call));
    if (
      event.type === "beforeunload" &&
      this.host.options.confirmLeave !== false &&
      atRisk.some((call) => call.reason() !== "joined")
    ) {
      event.preventDefault();
    }
  }
}
