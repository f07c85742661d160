import { count, duration } from "../dom.js";
import { flashCrowd } from "./crowd.js";
import type { Stage } from "./stage.js";

/** Resolves with its conclusion, in which every figure was measured during the run. */
export type Scenario = (stage: Stage) => Promise<string>;

/** Against the server's quota of 10 a second. */
const ROWS = 60;

const slow: Scenario = async (stage) => {
  await stage.begin("Each query takes 200 to 600 ms, so answers arrive after the next key, and out of order.", {
    delayMs: 400,
  });
  await stage.search(["san diego", "portland"]);
  const { plain, debounce, flyball } = stage.lanes;
  return (
    `Plain fetch showed ${count(plain.counts.stale, "stale result")}, the debounce ${debounce.counts.stale} and ` +
    `Flyball ${flyball.counts.stale}. They sent ${plain.counts.requests}, ${debounce.counts.requests} and ` +
    `${flyball.counts.requests} requests.`
  );
};

const outage: Scenario = async (stage) => {
  const { plain, debounce, flyball } = stage.lanes;
  const before = await stage.begin("The database has stopped. Searches fail, while bookings still join the queue.", {
    stopped: true,
    bookings: 20,
  });
  await stage.type("valencia");
  await stage.expect("the searches to fail", () => plain.result !== "waiting" && debounce.result !== "waiting");
  await stage.hear("a booking", ({ jobs }) => jobs.waiting > 0);

  const after = await stage.begin("The database is back. Nobody types again.", {});
  const back = performance.now();
  await stage.expect("Flyball’s search to end", () => flyball.result !== "waiting");
  const ending =
    flyball.result === "answered"
      ? `had its result ${duration(performance.now() - back)} after the database came back`
      : "was too";
  await stage.hear("the bookings to be saved", ({ jobs }) => jobs.waiting === 0);
  return (
    `Plain fetch and the debounce were left with an error. Flyball ${ending}. ` +
    `The outage took in ${count(after.booked - before.booked, "booking")}, and none is left waiting.`
  );
};

const bulk: Scenario = async (stage) => {
  const { plain, debounce, flyball } = stage.lanes;
  await stage.begin(`Each client is handed ${ROWS} rows at once. Only the server’s answers reveal the quota.`, {});
  const began = performance.now();
  const finished = new AbortController();
  const others = [
    plain.importRows(ROWS, stage.signal),
    debounce.importRows(ROWS, AbortSignal.any([stage.signal, finished.signal])),
  ];
  await flyball.importRows(ROWS, stage.signal);
  const took = duration(performance.now() - began);
  finished.abort();
  await Promise.all(others);
  return (
    `Flyball imported ${flyball.counts.imported} of ${ROWS} rows in ${took}, with ${count(flyball.counts.refused, "refusal")}. ` +
    `Plain fetch lost ${count(plain.counts.lost, "row")}. The fixed pace had reached row ${debounce.counts.imported} by then.`
  );
};

/** By the id of the button that starts each. */
export const SCENARIOS: Record<string, Scenario> = { crowd: flashCrowd, slow, outage, import: bulk };
