import { count, duration } from "../dom.js";
import type { Sample } from "../feed.js";
import { sleep } from "./clients.js";
import { type Controls, percent } from "./controls.js";
import { type Lane, SEARCH_ENDS_MS } from "./lane.js";

/** What a scenario acts on. */
export interface Stage {
  lanes: readonly [plain: Lane, debounce: Lane, flyball: Lane];
  controls: Controls;
  /** Puts text in the box, as a key would. */
  key(text: string): void;
  narrate(text: string): void;
  signal: AbortSignal;
}

/** Resolves with its conclusion, in which every figure was measured during the run. */
export type Scenario = (stage: Stage) => Promise<string>;

/** Milliseconds between keys: a fair typist, who hesitates once in a word. */
const RHYTHM = [170, 140, 200, 420, 150, 190, 160];
/** How long the typist waits for a result before moving on. */
const PATIENCE_MS = 3000;
/** How long a scenario waits for the server to come round. */
const RECOVERY_MS = 60_000;
const ROWS = 60;

async function until({ signal }: Stage, limitMs: number, done: () => unknown): Promise<void> {
  for (const began = performance.now(); !done() && performance.now() - began < limitMs; ) await sleep(50, signal);
}

/** Waits for an event of the server's that passes `test`. */
async function hear(stage: Stage, test: (sample: Sample) => unknown): Promise<Sample> {
  await until(stage, RECOVERY_MS, () => stage.controls.sample && test(stage.controls.sample));
  if (!stage.controls.sample) throw new Error("The server has gone quiet.");
  return stage.controls.sample;
}

async function type(stage: Stage, word: string): Promise<void> {
  for (let keys = 1; keys <= word.length; keys++) {
    stage.key(word.slice(0, keys));
    await sleep(keys < word.length ? (RHYTHM[keys % RHYTHM.length] ?? 0) : SEARCH_ENDS_MS, stage.signal);
  }
}

const answered = (lane: Lane) => lane.search?.tookMs !== undefined;

async function search(stage: Stage, ...words: string[]): Promise<void> {
  for (const word of words) {
    await type(stage, word);
    await until(stage, PATIENCE_MS, () => stage.lanes.every((lane) => answered(lane) || lane.search?.failed));
  }
}

const crowd: Scenario = async (stage) => {
  const shares = [];
  for (const [client, story, ...words] of [
    [
      "plain",
      "250 typists on plain fetch descend on a database that can finish 80 searches a second.",
      "lisbon",
      "nairobi",
    ],
    ["flyball", "The same 250 typists switch to Flyball. The database is no faster.", "kyoto", "santiago"],
  ] as const) {
    stage.narrate(story);
    await stage.controls.set({ typists: 250, client, delayMs: 50 });
    await search(stage, ...words);
    const { lab } = await hear(stage, ({ lab }) => lab && lab.crowd.searches >= 150);
    const { refusals = 0, requests = 0, answered = 0, searches = 0 } = lab?.crowd ?? {};
    shares.push(
      `${percent(refusals, requests)} of its requests refused and ${percent(answered, searches)} of its searches answered within a second`,
    );
  }
  return `On plain fetch the crowd had ${shares[0]}. On Flyball it had ${shares[1]}.`;
};

const slow: Scenario = async (stage) => {
  stage.narrate("Each query takes 200 to 600 ms, so answers arrive after the next key, and out of order.");
  await stage.controls.set({ delayMs: 400 });
  await search(stage, "san diego", "portland");
  const [plain, debounce, flyball] = stage.lanes;
  return (
    `Plain fetch showed ${count(plain.counts.stale, "stale result")}, the debounce ${debounce.counts.stale} and ` +
    `Flyball ${flyball.counts.stale}. They sent ${plain.counts.requests}, ${debounce.counts.requests} and ` +
    `${flyball.counts.requests} requests.`
  );
};

const outage: Scenario = async (stage) => {
  const [plain, debounce, flyball] = stage.lanes;
  stage.narrate("The database has stopped. Searches are refused, while bookings are still accepted into the queue.");
  const before = await stage.controls.set({ stopped: true, bookings: 20 });
  await type(stage, "valencia");
  await until(stage, RECOVERY_MS, () => plain.search?.failed && debounce.search?.failed);
  await hear(stage, ({ jobs }) => jobs.waiting > 0);

  stage.narrate("The database is back. Nobody types again.");
  const after = await stage.controls.set({});
  const back = performance.now();
  await until(stage, RECOVERY_MS, () => answered(flyball) || flyball.search?.failed);
  const outcome = answered(flyball)
    ? `had its result ${duration(performance.now() - back)} after the database came back`
    : "gave up";
  const { jobs } = await hear(stage, ({ jobs }) => jobs.waiting === 0);
  const others = [plain, debounce].some(answered) ? "" : "Plain fetch and the debounce were left with an error. ";
  const rest = jobs.waiting === 0 ? "none is left waiting" : `${jobs.waiting} are still waiting`;
  return `${others}Flyball ${outcome}. The outage took in ${count(after.booked - before.booked, "booking")}, and ${rest}.`;
};

const bulk: Scenario = async (stage) => {
  const [plain, paced, flyball] = stage.lanes;
  stage.narrate(`Each client is handed ${ROWS} rows at once. Only the server’s answers reveal the quota.`);
  await stage.controls.set({});
  const began = performance.now();
  const finished = new AbortController();
  const others = [
    plain.importRows(ROWS, stage.signal),
    paced.importRows(ROWS, AbortSignal.any([stage.signal, finished.signal])),
  ];
  await flyball.importRows(ROWS, stage.signal);
  const took = duration(performance.now() - began);
  finished.abort();
  await Promise.all(others);
  return (
    `Flyball imported ${flyball.counts.imported} of ${ROWS} rows in ${took}, with ${count(flyball.counts.refusals, "refusal")}. ` +
    `Plain fetch lost ${count(plain.counts.lost, "row")}. The fixed pace had reached row ${paced.counts.imported} by then.`
  );
};

/** By the id of the button that starts each. */
export const SCENARIOS: Record<string, Scenario> = { crowd, slow, outage, import: bulk };
