import type { Sample } from "../feed.js";

export interface Panel {
  title: string;
  unit: string;
  /** The least that the axis reaches, so that an idle server's noise stays flat. */
  floor: number;
  series: [label: string, colour: string, value: (sample: Sample) => number | undefined][];
}

// Each stands out on both the light and the dark card.
const [TEAL, VIOLET, AMBER, RED, GREY] = ["#14a89a", "#8b78f0", "#dd9212", "#ef5350", "#8494a7"];

const ages = (of: "requests" | "jobs", divisor: number): Panel["series"] =>
  (["p50", "p90", "p99"] as const).map((rank, i) => [
    rank,
    [TEAL, VIOLET, AMBER][i] ?? GREY,
    (s) => (s[of].ageMs ? s[of].ageMs[rank] / divisor : undefined),
  ]);

export const PANELS: Panel[] = [
  {
    title: "Requests",
    unit: "per second",
    floor: 10,
    series: [
      ["Arrivals", VIOLET, (s) => s.requests.arrivals],
      ["Answered", TEAL, (s) => s.requests.completions],
    ],
  },
  {
    title: "Not answered",
    unit: "per second",
    floor: 10,
    series: [
      ["Refused", RED, (s) => s.requests.refusals],
      ["Failed", AMBER, (s) => s.requests.failures],
      ["Abandoned", GREY, (s) => s.requests.cancellations],
    ],
  },
  { title: "Age when answered", unit: "milliseconds", floor: 10, series: ages("requests", 1) },
  {
    title: "Admission",
    unit: "requests",
    floor: 10,
    series: [
      ["Limit", GREY, (s) => (s.lab?.settings.admission === false ? undefined : s.admission.limit)],
      ["In flight", TEAL, (s) => s.admission.inFlight],
      ["Queued", VIOLET, (s) => s.admission.queued],
    ],
  },
  {
    title: "Saturation",
    unit: "% busy",
    floor: 100,
    series: [
      ["Search pool", TEAL, (s) => s.use.cities * 100],
      ["Write pool", VIOLET, (s) => s.use.store * 100],
      ["Workers", AMBER, (s) => s.use.workers * 100],
    ],
  },
  { title: "Memory", unit: "MiB", floor: 32, series: [["Heap", TEAL, (s) => s.heapMiB]] },
  {
    title: "Bookings",
    unit: "per second",
    floor: 10,
    series: [
      ["Arrivals", VIOLET, (s) => s.jobs.arrivals],
      ["Finished", TEAL, (s) => s.jobs.completions],
      ["Retries", AMBER, (s) => s.jobs.retries],
    ],
  },
  {
    title: "Booking backlog",
    unit: "bookings",
    floor: 10,
    series: [
      ["Waiting", VIOLET, (s) => s.jobs.waiting],
      ["Dead letters", RED, (s) => s.jobs.dead],
    ],
  },
  { title: "Age of bookings", unit: "seconds", floor: 1, series: ages("jobs", 1000) },
];
