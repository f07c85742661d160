import { find, show } from "../dom.js";
import { LOST, watchFeed } from "../feed.js";
import { Chart } from "./chart.js";
import { History } from "./history.js";
import { PANELS } from "./panels.js";

const charts = PANELS.map((panel) => new Chart(panel, find("#charts")));
const history = new History();
let drawing = false;

/** Draws once a frame, since a replay brings hundreds of samples at once. */
function draw(sentence: string, state: string) {
  show(find("#verdict"), sentence, state);
  if (drawing) return;
  drawing = true;
  requestAnimationFrame(() => {
    drawing = false;
    const points = history.points();
    for (const chart of charts) chart.draw(points);
  });
}

watchFeed(
  (sample) => {
    history.add(sample);
    draw(sample.verdict.sentence, sample.verdict.state);
  },
  () => {
    history.addSilence();
    draw(LOST, "offline");
  },
);
