import { find, show } from "../dom.js";
import { LOST, type Sample, watchFeed } from "../feed.js";
import { Chart } from "./chart.js";
import { PANELS } from "./panels.js";

const SPAN_MS = 120_000;

const verdict = find("#verdict");
const charts = PANELS.map((panel) => new Chart(panel, find("#charts")));
let samples: Sample[] = [];
let drawing = false;

watchFeed(
  (sample) => {
    // A reconnection replays what is here already, and so starts the list again.
    samples = samples.filter(({ time }) => time < sample.time && time >= sample.time - SPAN_MS);
    samples.push(sample);
    show(verdict, sample.verdict.sentence, sample.verdict.state);
    if (drawing) return;
    drawing = true;
    requestAnimationFrame(() => {
      drawing = false;
      for (const chart of charts) chart.draw(samples);
    });
  },
  () => show(verdict, LOST, "offline"),
);
