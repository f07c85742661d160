import { defineDevtools } from "flyball/devtools";
import { find, show } from "../dom.js";
import { bindBox } from "./box.js";
import { Controls } from "./controls.js";
import { Lane } from "./lane.js";
import { SCENARIOS, type Scenario } from "./scenarios.js";
import { clearScores } from "./scores.js";
import { Server } from "./server.js";
import { Stage } from "./stage.js";

const CHANGED = "The server’s settings were changed. They stay as they are until you reset them.";
const HIDDEN = " This tab was hidden, which slowed the typing and the timers in the three lanes.";

defineDevtools();

const lanes = { plain: new Lane("plain"), debounce: new Lane("debounce"), flyball: new Lane("flyball") };
const input = find<HTMLInputElement>("#q");
const story = find("#story");
const invitation = story.textContent ?? "";
let unbindBox = bindBox(input, Object.values(lanes));
let running: { button: HTMLElement; abort: AbortController } | undefined;

const controls = new Controls((settings) => {
  interrupt(CHANGED);
  server.set(settings).catch((error) => show(story, `That change was not made. ${error.message}`, "failed"));
});

const server = new Server({
  heard: (sample) => controls.showSample(sample),
  settings: (settings) => controls.showSettings(settings),
  changed: () => interrupt(CHANGED),
  lost() {
    controls.showLost();
    if (running) void server.reset();
    interrupt("The server stopped answering.");
  },
  needed: () => running !== undefined,
});

/** Ends the scenario, if one is running, and hands the box back. */
function stop() {
  running?.abort.abort();
  running?.button.setAttribute("aria-pressed", "false");
  running = undefined;
  input.readOnly = false;
  unbindBox();
  unbindBox = bindBox(input, Object.values(lanes));
}

function interrupt(why: string) {
  if (!running) return;
  stop();
  show(story, `The scenario stopped before its end. ${why}`, "failed");
}

function clear() {
  stop();
  clearScores();
  for (const lane of Object.values(lanes)) lane.reset();
  input.value = "";
  show(story, invitation, "ready");
}

function reset() {
  clear();
  void server.reset();
}

async function play(button: HTMLElement, scenario: Scenario) {
  clear();
  running = { button, abort: new AbortController() };
  button.ariaPressed = "true";
  input.readOnly = true;
  unbindBox();
  const stage = new Stage(lanes, server, running.abort.signal);
  try {
    const conclusion = await scenario(stage);
    await stage.begin("Putting the server back to normal.", {});
    stop();
    show(story, conclusion + (stage.wasHidden ? HIDDEN : ""), "done");
  } catch (error) {
    if (stage.signal.aborted) return;
    void server.reset();
    interrupt((error as Error).message);
  }
}

for (const [id, scenario] of Object.entries(SCENARIOS)) {
  const button = find(`#${id}`);
  button.onclick = () => (running?.button === button ? reset() : play(button, scenario));
}
find("#reset").onclick = reset;
addEventListener("pagehide", () => running && reset());
