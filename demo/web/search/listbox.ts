import { type City, countryOf } from "../api.js";
import { find, show, stamp } from "../dom.js";

/** The list under a combobox, and its keys. Focus stays in the box. */
export class Listbox {
  #cities: City[] = [];
  #active = -1;

  constructor(
    private readonly input: HTMLInputElement,
    private readonly list: HTMLElement,
    private readonly onPick: (city: City) => void,
  ) {
    input.addEventListener("keydown", (event) => {
      if (event.isComposing || !this.#press(event.key)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    });
    input.addEventListener("input", () => this.#activate(-1));
    list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  get isOpen(): boolean {
    return !this.list.hidden;
  }

  set(cities: City[]): void {
    const active = this.#cities[this.#active];
    this.#cities = cities;
    this.list.replaceChildren(
      ...cities.map((city) => {
        const option = stamp("#option");
        option.id = `city-${city.id}`;
        option.onclick = () => this.onPick(city);
        show(find("b", option), city.name);
        show(find(".country", option), countryOf(city));
        show(find(".people", option), city.population > 0 ? city.population.toLocaleString("en") : "");
        return option;
      }),
    );
    this.#open(cities.length > 0);
    this.#activate(cities.findIndex(({ id }) => id === active?.id));
  }

  /** Reports whether the key did anything. */
  #press(key: string): boolean {
    const { length } = this.#cities;
    const picked = this.#cities[this.#active];
    if (key === "Enter" && picked) {
      this.onPick(picked);
    } else if ((key === "ArrowDown" || key === "ArrowUp") && length > 0) {
      this.#open(true);
      this.#activate(key === "ArrowDown" ? (this.#active + 1) % length : (Math.max(this.#active, 0) || length) - 1);
    } else if (key === "Escape" && this.isOpen) {
      this.#open(false);
      this.#activate(-1);
    } else if (key === "Escape") {
      this.input.value = "";
      this.input.dispatchEvent(new Event("input"));
    } else {
      return false;
    }
    return true;
  }

  #open(open: boolean) {
    this.list.hidden = !open;
    this.input.ariaExpanded = String(open);
  }

  #activate(index: number) {
    this.#active = index;
    for (const [i, option] of [...this.list.children].entries()) option.ariaSelected = String(i === index);
    const option = this.list.children[index];
    option?.scrollIntoView({ block: "nearest" });
    if (option) this.input.setAttribute("aria-activedescendant", option.id);
    else this.input.removeAttribute("aria-activedescendant");
  }
}
