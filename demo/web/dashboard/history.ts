import type { Sample } from "../feed.js";

const SPAN_MS = 120_000;
/** Samples come twice a second. Nothing is known of a longer time than this without one. */
const GAP_MS = 2000;

/** A place on the charts, in seconds from now. One without a sample breaks their lines. */
export interface Point {
  seconds: number;
  sample?: Sample;
}

/** The samples of the last two minutes. */
export class History {
  #samples: Sample[] = [];
  #heardAt = 0;
  /** For how long the server has been known to be silent. */
  #silentMs = 0;

  add(sample: Sample): void {
    // A reconnection replays what is here already, and so starts the list again.
    this.#samples = this.#samples.filter(({ time }) => time < sample.time && time >= sample.time - SPAN_MS);
    this.#samples.push(sample);
    this.#heardAt = Date.now();
    this.#silentMs = 0;
  }

  /** Moves on to the present, of which the server has said nothing. */
  addSilence(): void {
    this.#silentMs = Math.max(1, Date.now() - this.#heardAt);
  }

  points(): Point[] {
    const now = (this.#samples.at(-1)?.time ?? 0) + this.#silentMs;
    const points = this.#samples.flatMap((sample, i): Point[] => {
      const before = this.#samples[i - 1] ?? sample;
      const point = { seconds: (sample.time - now) / 1000, sample };
      const unbroken = sample.started === before.started && sample.time - before.time <= GAP_MS;
      return unbroken ? [point] : [{ seconds: ((before.time + sample.time) / 2 - now) / 1000 }, point];
    });
    if (this.#silentMs > 0) points.push({ seconds: 0 });
    return points.filter(({ seconds }) => seconds >= -SPAN_MS / 1000);
  }
}
