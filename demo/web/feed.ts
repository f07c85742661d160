export interface Settings {
  typists: number;
  client: "plain" | "debounce" | "flyball";
  bookings: number;
  delayMs: number;
  stopped: boolean;
  admission: boolean;
}

export interface LabState {
  settings: Settings;
  /** Rises with each change of the settings, across restarts too. */
  revision: number;
  /** Counts since the crowd last changed. `answered` is within a second of the last key. */
  crowd: { searches: number; answered: number; requests: number; refusals: number };
  /** Bookings of the lab's that the server has accepted since it started. */
  booked: number;
}

type Ages = { p50: number; p90: number; p99: number } | null;

/** One event of /api/events, as internal/feed/sample.go writes it. */
export interface Sample {
  time: number;
  requests: Record<"arrivals" | "completions" | "refusals" | "failures" | "cancellations", number> & { ageMs: Ages };
  admission: Record<"limit" | "inFlight" | "queued", number>;
  jobs: Record<"arrivals" | "completions" | "retries" | "waiting" | "dead", number> & { ageMs: Ages };
  use: Record<"cities" | "store" | "workers", number>;
  heapMiB: number;
  verdict: { state: string; sentence: string };
  lab: LabState | null;
}

const RECONNECT_MS = 2000;

export const LOST = "No word from the server. Reconnecting…";

/** Follows the server's events. Each connection starts by replaying the last two minutes. */
export function watchFeed(onSample: (sample: Sample) => void, onLost: () => void): void {
  let source: EventSource | undefined;
  let retry: number | undefined;
  const connect = () => {
    source?.close();
    clearTimeout(retry);
    if (document.hidden) return; // A browser has six connections to a host, for all its tabs.
    source = new EventSource("/api/events");
    source.onmessage = (event) => onSample(JSON.parse(event.data));
    source.onerror = () => {
      source?.close(); // Left to itself, it would give up for good after a 503.
      retry = setTimeout(connect, RECONNECT_MS);
      onLost();
    };
  };
  document.addEventListener("visibilitychange", connect);
  connect();
}
