import { count, find, show } from "../dom.js";
import { type LabState, LOST, type Sample, type Settings } from "../feed.js";
import { percent } from "./figures.js";

/** The form of the server's settings, with the server's state above it and the crowd's below. */
export class Controls {
  readonly #form = find<HTMLFormElement>("#controls");
  readonly #inputs = [...this.#form.querySelectorAll<HTMLInputElement>("[name]")];

  constructor(onInput: (settings: Partial<Settings>) => void) {
    const value = (input: HTMLInputElement) =>
      input.type === "checkbox" ? input.checked : input.type === "range" ? input.valueAsNumber : input.value;
    this.#form.oninput = () => onInput(Object.fromEntries(this.#inputs.map((input) => [input.name, value(input)])));
  }

  showSettings(settings: Settings): void {
    for (const input of this.#inputs) {
      const value = settings[input.name as keyof Settings];
      if (typeof value === "boolean") input.checked = value;
      else if (input.value !== String(value)) input.value = String(value);
      if (input.type === "range") show(find(`[data-shows=${input.name}]`), String(value));
    }
  }

  showSample({ lab, verdict }: Sample): void {
    show(find("#verdict"), verdict.sentence, verdict.state);
    show(find("#crowd-report"), lab ? describeCrowd(lab) : "");
    find("#off").hidden = lab !== null;
    for (const group of document.querySelectorAll("fieldset")) group.disabled = lab === null;
  }

  showLost(): void {
    show(find("#verdict"), LOST, "offline");
    show(find("#crowd-report"), "");
  }
}

function describeCrowd({ settings, crowd }: LabState): string {
  if (settings.typists === 0) return "No crowd. The settings go back to normal five minutes after their last change.";
  if (crowd.searches === 0) return "The crowd has not finished a search on these settings yet.";
  const answered = `On these settings, ${percent(crowd.answered / crowd.searches)} of the crowd’s searches were answered within a second.`;
  return `${answered} It has sent ${count(crowd.requests, "request")}: ${crowd.refusals.toLocaleString("en")} refused, ${crowd.failures.toLocaleString("en")} failed.`;
}
