import { defineDevtools } from "flyball/devtools";
import { find, show } from "../dom.js";
import { debouncedClient, flyballClient, plainClient } from "./clients.js";
import { Controls } from "./controls.js";
import { Lane } from "./lane.js";
import { SCENARIOS, type Scenario } from "./scenarios.js";

defineDevtools();

const lanes = [
  new Lane({
    id: "plain",
    title: "Plain fetch",
    how: ["A request for every key", "Every row at once"],
    client: plainClient,
  }),
  new Lane({
    id: "debounce",
    title: "Fixed 300 ms debounce",
    how: ["A request after each pause", "One row every 300 ms"],
    client: debouncedClient,
  }),
  new Lane({
    id: "flyball",
    title: "Flyball",
    how: ["Follows the typist and the server", "Learns the quota and keeps to it"],
    client: flyballClient,
  }),
] as const;

const input = find<HTMLInputElement>("#q");
const story = find("#story");
const invitation = story.textContent ?? "";
const complain = (error: unknown) => show(story, `That did not work. ${(error as Error).message}`, "failed");
const controls = new Controls(complain);
let running: { button: HTMLElement; abort: AbortController } | undefined;

function key(text: string) {
  if (input.value !== text) input.value = text;
  if (text.trim()) for (const lane of lanes) void lane.type(text);
}

/** Ends the scenario, if one is running, and puts the server back to normal. */
async function stop() {
  if (!running) return;
  running.abort.abort();
  running.button.ariaPressed = "false";
  running = undefined;
  input.readOnly = false;
  await controls.set({}).catch(complain);
}

function clear() {
  void stop();
  for (const lane of lanes) lane.reset();
  input.value = "";
  show(story, invitation, "ready");
}

async function play(button: HTMLElement, scenario: Scenario) {
  clear();
  const abort = new AbortController();
  const { signal } = abort;
  running = { button, abort };
  button.ariaPressed = "true";
  input.readOnly = true;
  try {
    const conclusion = await scenario({
      lanes,
      controls,
      key,
      signal,
      narrate: (text) => show(story, text, "running"),
    });
    signal.throwIfAborted();
    await stop();
    if (!running) show(story, conclusion, "done");
  } catch (error) {
    if (signal.aborted) return;
    await stop();
    complain(error);
  }
}

for (const [id, scenario] of Object.entries(SCENARIOS)) {
  const button = find(`#${id}`);
  button.onclick = () => (running?.button === button ? clear() : play(button, scenario));
}
find("#reset").onclick = () => {
  if (!running && controls.sample) controls.set({}).catch(complain);
  clear();
};
input.addEventListener("input", (event) => (event as InputEvent).isComposing || key(input.value));
input.addEventListener("focus", () => running || lanes[2].focus());
input.addEventListener("compositionend", () => key(input.value));
addEventListener("pagehide", stop);
