import { explain, newGovernor } from "../api.js";
import { count, find, show } from "../dom.js";
import { type LabState, LOST, type Sample, type Settings, watchFeed } from "../feed.js";

const CALM: Settings = { typists: 0, client: "flyball", bookings: 0, delayMs: 0, stopped: false, admission: true };

/** The server's settings: the form, kept in step with the server and with any other tab. */
export class Controls {
  /** The newest event that reflects this page's last change. */
  sample: Sample | undefined;
  readonly #governor = newGovernor({ tabs: false, confirmLeave: false });
  readonly #form = find<HTMLFormElement>("#controls");
  #sending = 0;
  #revision = 0;

  constructor(onError: (error: unknown) => void) {
    this.#form.oninput = () => this.set(this.#read()).catch(onError);
    this.#write(CALM);
    watchFeed(
      (sample) => this.#hear(sample),
      () => show(find("#verdict"), LOST, "offline"),
    );
  }

  /** Sets the server. What is left out goes back to normal. */
  async set(changes: Partial<Settings>): Promise<LabState> {
    const settings = { ...CALM, ...changes };
    this.#write(settings);
    this.sample = undefined;
    this.#sending++;
    try {
      const body = JSON.stringify(settings);
      const init = { method: "PUT", body, latest: "settings", debounce: 0, keepalive: true };
      const response = await this.#governor.fetch("/api/lab", init);
      if (!response.ok) throw new Error(await explain(response));
      const state: LabState = await response.json();
      this.#revision = state.revision;
      return state;
    } finally {
      this.#sending--;
    }
  }

  #hear(sample: Sample) {
    const { lab, verdict } = sample;
    show(find("#verdict"), verdict.sentence, verdict.state);
    find("#off").hidden = lab !== null;
    for (const group of document.querySelectorAll("fieldset")) group.disabled = lab === null;
    if (!lab || this.#sending > 0 || lab.revision < this.#revision) return;
    this.sample = sample;
    this.#write(lab.settings);
    show(find("#crowd-report"), describeCrowd(lab));
  }

  #inputs() {
    return [...this.#form.querySelectorAll<HTMLInputElement>("[name]")];
  }

  #read(): Partial<Settings> {
    const value = (input: HTMLInputElement) =>
      input.type === "checkbox" ? input.checked : input.type === "range" ? input.valueAsNumber : input.value;
    return Object.fromEntries(this.#inputs().map((input) => [input.name, value(input)]));
  }

  #write(settings: Settings) {
    for (const input of this.#inputs()) {
      const value = settings[input.name as keyof Settings];
      if (typeof value === "boolean") input.checked = value;
      else if (input.value !== String(value)) input.value = String(value);
      if (input.type === "range") show(find(`[data-shows=${input.name}]`), String(value));
    }
  }
}

export const percent = (part: number, whole: number) => `${Math.round((part / Math.max(whole, 1)) * 100)}%`;

function describeCrowd({ settings, crowd }: LabState): string {
  if (settings.typists === 0) return "No crowd. The settings go back to normal five minutes after their last change.";
  const sent = `The crowd has sent ${count(crowd.requests, "request")}, and ${percent(crowd.refusals, crowd.requests)} were refused.`;
  if (crowd.searches === 0) return sent;
  return `${sent} ${percent(crowd.answered, crowd.searches)} of its searches were answered within a second.`;
}
