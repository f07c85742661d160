import { explain, newGovernor } from "../api.js";
import { type LabState, type Sample, type Settings, watchFeed } from "../feed.js";

const NORMAL: Settings = { typists: 0, client: "flyball", bookings: 0, delayMs: 0, stopped: false, admission: true };

export type LabSample = Sample & { lab: LabState };

export interface ServerListener {
  /** Each event. */
  heard(sample: Sample): void;
  /** The settings as they stand, or will once this page's change has arrived. */
  settings(settings: Settings): void;
  /** Someone else has changed the settings. */
  changed(): void;
  lost(): void;
  /** Whether to keep listening while the tab is hidden. */
  needed(): boolean;
}

/** The server's side of the lab: changes its settings in order, and follows its events. */
export class Server {
  /** The newest event, if it reflects this page's last change. */
  sample: LabSample | undefined;
  readonly #governor = newGovernor({ tabs: false, confirmLeave: false });
  readonly #listen: () => void;
  #next = Promise.withResolvers<void>();
  #off = false;
  #revision = 0;
  /** Changes made, and those of them that are still on their way. */
  #sent = 0;
  #sending = 0;
  /** A reset that the server has not confirmed. It is sent again whenever the server is heard. */
  #resetting = false;

  constructor(private readonly listener: ServerListener) {
    this.#listen = watchFeed(
      (sample) => this.#hear(sample),
      () => {
        this.sample = undefined;
        this.#revision = 0;
        listener.lost();
      },
      () => this.#resetting || listener.needed(),
    );
  }

  /** Resolves at the next event. */
  get nextEvent(): Promise<void> {
    return this.#next.promise;
  }

  /** Replaces the settings. What is left out goes back to normal. */
  set(changes: Partial<Settings>): Promise<LabState> {
    this.#resetting = false;
    return this.#send({ ...NORMAL, ...changes });
  }

  /** Puts the settings back to normal: now, or as soon as the server can be reached. */
  async reset(): Promise<void> {
    if (this.#off) return;
    this.#resetting = true;
    await this.#send(NORMAL).catch(() => {});
  }

  async #send(settings: Settings): Promise<LabState> {
    this.listener.settings(settings);
    this.sample = undefined;
    const mine = ++this.#sent;
    this.#sending++;
    this.#listen();
    try {
      const init = { method: "PUT", body: JSON.stringify(settings), latest: "settings", debounce: 0, keepalive: true };
      const response = await this.#governor.fetch("/api/lab", init).catch(() => {
        throw new Error("The server did not answer.");
      });
      // An answer to the last change settles it, unless it is a proxy's word that the server is away.
      if (mine === this.#sent && response.status < 500) this.#resetting = false;
      if (!response.ok) throw new Error(await explain(response));
      const state: LabState = await response.json();
      this.#revision = Math.max(this.#revision, state.revision);
      return state;
    } finally {
      this.#sending--;
    }
  }

  #hear(sample: Sample) {
    const { lab } = sample;
    this.#off = !lab;
    if (lab && this.#sending === 0) {
      if (this.#resetting) void this.reset();
      else if (lab.revision >= this.#revision) this.#accept({ ...sample, lab });
    }
    this.listener.heard(sample);
    this.#next.resolve();
    this.#next = Promise.withResolvers();
  }

  #accept(sample: LabSample) {
    const { revision, settings } = sample.lab;
    if (revision > this.#revision) this.listener.changed();
    this.sample = sample;
    this.#revision = revision;
    this.listener.settings(settings);
  }
}
