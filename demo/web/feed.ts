export type ClientKind = "plain" | "debounce" | "flyball";

export interface Settings {
  typists: number;
  client: ClientKind | "mixed";
  bookings: number;
  delayMs: number;
  stopped: boolean;
  admission: boolean;
}

/** Searches that have ended, as internal/lab/tally.go counts them. */
export interface Figures extends Record<"searches" | "requests" | "refusals" | "failures", number> {
  /** Within a second of the last key. */
  answered: number;
  /** From last key to result, or `null` if most were not answered. */
  medianMs: number | null;
}

export interface LabState {
  settings: Settings;
  /** Rises with each change of the settings, across restarts too. */
  revision: number;
  /** The crowd's searches since the settings last changed: all of them, and those of each client. */
  crowd: Figures;
  clients: Record<ClientKind, Figures>;
  /** Bookings of the lab's that the server has accepted since it started. */
  booked: number;
}

type Ages = { p50: number; p90: number; p99: number } | null;

/** One event of /api/events, as internal/feed/sample.go writes it. */
export interface Sample {
  time: number;
  started: number;
  requests: Record<"arrivals" | "completions" | "refusals" | "failures" | "cancellations", number> & { ageMs: Ages };
  admission: Record<"limit" | "inFlight" | "queued" | "level", number>;
  jobs: Record<"arrivals" | "completions" | "retries" | "waiting" | "dead", number> & { ageMs: Ages };
  use: Record<"cities" | "store" | "workers", number>;
  heapMiB: number;
  verdict: { state: string; sentence: string };
  lab: LabState | null;
}

const RECONNECT_MS = 2000;
/** The server sends two events a second, so after this many seconds without one it is frozen or out of reach. */
const SILENT_SECONDS = 4;

export const LOST = "No word from the server. Reconnecting…";

/**
 * Follows the server's events. Each connection starts by replaying the last two minutes.
 *
 * A browser has six connections to a host for all its tabs, so a hidden tab lets go of its own unless it is `needed`.
 * Returns a function to call when that becomes true.
 */
export function watchFeed(onSample: (sample: Sample) => void, onLost: () => void, needed = () => false): () => void {
  let source: EventSource | undefined;
  let timer: number | undefined;

  const close = () => {
    source?.close(); // Left to itself, it would give up for good after a 503.
    source = undefined;
    clearTimeout(timer);
  };
  const lose = () => {
    close();
    timer = setTimeout(update, RECONNECT_MS);
    onLost();
  };
  // It counts second by second, so that a stall of the page's own is not taken for the server's.
  const expectEvent = (seconds = SILENT_SECONDS) => {
    clearTimeout(timer);
    timer = setTimeout(() => (seconds > 1 ? expectEvent(seconds - 1) : lose()), 1000);
  };
  const update = () => {
    if (document.hidden && !needed()) return close();
    if (source) return;
    source = new EventSource("/api/events");
    source.onerror = lose;
    source.onmessage = (event) => {
      expectEvent();
      onSample(JSON.parse(event.data));
      update();
    };
    expectEvent();
  };
  document.addEventListener("visibilitychange", update);
  update();
  return update;
}
