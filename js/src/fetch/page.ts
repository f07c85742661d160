import { type CallHost, quoted, WAITING } from "../call/call.js";
import * as C from "../call/constants.js";
import { type FetchCall, KEEPALIVE_BYTES } from "../call/fetch-call.js";

/** The page's own beacons take an unseen share of the room for `keepalive`, so only this much is counted on. */
const SURE_BYTES = 16 << 10;

const EVENTS = ["visibilitychange", "pagehide", "beforeunload"];

let keepaliveBytes = 0;

/**
 * How close the page is to ending, or undefined while it is in view. The event being dispatched is read from
 * `window.event`, so that a save made in the app's own handler counts too.
 */
export function urgency(): number | undefined {
  const type = globalThis.event?.type;
  if (type === EVENTS[1]) return C.LEAVING;
  if (type === EVENTS[2]) return C.CLOSING;
  if (globalThis.document?.visibilityState === "hidden") return type === EVENTS[0] ? C.HIDING : C.BACKGROUND;
  return undefined;
}

const fits = (call: FetchCall) => keepaliveBytes + (call.args?.size as number) <= KEEPALIVE_BYTES;

/** Reserves `keepalive` for a write that leaves a hidden page, if it fits. Returns what gives it back. */
export function takeKeepalive(call: FetchCall): (() => void) | undefined {
  if (urgency() === undefined || !fits(call)) return undefined;
  const size = call.args?.size as number;
  keepaliveBytes += size;
  call.kept = keepaliveBytes <= SURE_BYTES;
  return () => {
    keepaliveBytes -= size;
    call.kept = false;
  };
}

/** A governor's unfinished writes. It listens to the page only while there are some, which keeps the page cacheable. */
export class Writes extends Set<FetchCall> {
  #listening = false;

  constructor(readonly host: CallHost) {
    super();
  }

  /** Also tells the other tabs of a write that their earlier ones must not undo. It carries no credential. */
  watch(call: FetchCall): void {
    const { latest } = call.options;
    this.add(call);
    if (call.flags & C.ORDERED || latest !== undefined)
      this.host.post(`${call.method}\n${call.url}\n${quoted(latest)}\n\n\n\n${call.range}`);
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

  /** Returns whether the write is at risk: one that went at its first chance is no worse off than with `fetch`. */
  #rush(call: FetchCall) {
    const urgent = urgency();
    const waiting = call.phase === WAITING;
    if (urgent !== undefined && waiting) {
      this.host.engine.rush(call, fits(call) ? urgent : C.BACKGROUND);
      this.host.step();
    }
    return (call.attempts > 1 || (waiting && !call.kept)) && !call.failure && !call.entryHooks?.isStored();
  }

  handleEvent(event: Event): void {
    const atRisk = [...this].filter((call) => this.#rush(call));
    if (
      event.type === EVENTS[2] &&
      this.host.options.confirmLeave !== false &&
      atRisk.some((call) => call.reason() !== "joined")
    ) {
      event.preventDefault();
    }
  }
}
