import { find, show } from "../dom.js";
import type { ClientKind, LabState, Settings } from "../feed.js";
import { type Lane, SEARCH_ENDS_MS } from "./lane.js";
import type { LabSample, Server } from "./server.js";
import { sleep } from "./sleep.js";

/** Milliseconds between keys: a fair typist, who hesitates once in a word. */
const RHYTHM = [170, 140, 200, 420, 150, 190, 160];
/** How long the typist waits for a result before moving on. */
const PATIENCE_MS = 3000;
/** How long a scenario waits for anything else. */
const LONGEST_WAIT_MS = 60_000;
const POLL_MS = 50;

/** What one run of a scenario acts on. Once `signal` aborts, every wait rejects. */
export class Stage {
  /** The tab has been hidden during this run, so the browser has slowed the lanes' timers. */
  wasHidden = false;

  constructor(
    readonly lanes: Record<ClientKind, Lane>,
    private readonly server: Server,
    readonly signal: AbortSignal,
  ) {
    const look = () => {
      this.wasHidden ||= document.hidden;
    };
    document.addEventListener("visibilitychange", look, { signal });
    look();
  }

  /** Says what is happening, and gives the server the settings for it. */
  async begin(story: string, settings: Partial<Settings>): Promise<LabState> {
    this.signal.throwIfAborted();
    show(find("#story"), story, "running");
    const state = await this.server.set(settings);
    this.signal.throwIfAborted();
    return state;
  }

  /** Waits for an event of the server's that passes `test`. `what` completes "It waited a minute for". */
  async hear(what: string, test: (sample: LabSample) => boolean): Promise<LabSample> {
    return this.expect(what, () => this.server.sample && test(this.server.sample) && this.server.sample);
  }

  /** Waits until `found` gives something, and returns that. */
  async expect<T>(what: string, found: () => T | false | undefined): Promise<T> {
    const result = await this.#poll(LONGEST_WAIT_MS, found);
    if (!result) throw new Error(`It waited a minute for ${what}.`);
    return result;
  }

  /** Types a word into the box, and gives its keys to `lanes`. */
  async type(word: string, lanes = Object.values(this.lanes)): Promise<void> {
    for (let keys = 1; keys <= word.length; keys++) {
      this.signal.throwIfAborted();
      const text = word.slice(0, keys);
      find<HTMLInputElement>("#q").value = text;
      for (const lane of lanes) void lane.type(text);
      await this.#poll(keys < word.length ? (RHYTHM[keys % RHYTHM.length] ?? 0) : SEARCH_ENDS_MS, () => false);
    }
  }

  /** Types each word, and waits a while for its results. */
  async search(words: string[], lanes = Object.values(this.lanes)): Promise<void> {
    for (const word of words) {
      await this.type(word, lanes);
      await this.#poll(PATIENCE_MS, () => lanes.every((lane) => lane.result !== "waiting"));
    }
  }

  /** A hidden tab's timers may fire only once a minute, so the server's events wake it too. */
  async #poll<T>(limitMs: number, found: () => T): Promise<T> {
    for (const end = performance.now() + limitMs; ; ) {
      this.signal.throwIfAborted();
      const result = found();
      const leftMs = end - performance.now();
      if (result || leftMs <= 0) return result;
      await Promise.race([sleep(Math.min(Math.ceil(leftMs), POLL_MS), this.signal), this.server.nextEvent]);
    }
  }
}
