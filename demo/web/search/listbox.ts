import { type City, placeOf } from "../api.js";
import { find, show, stamp } from "../dom.js";

/** The `keyCode` of a key that an input method has taken. Safari sends the Enter that commits after `compositionend`. */
const COMPOSING = 229;

/** The list under a combobox, and its keys. Focus stays in the box. */
export class Listbox {
  #cities: City[] = [];
  /** The query that the cities answer. */
  #answered = "";
  /** The query in the box. While it is another, the cities are old and cannot be picked. */
  #typed = "";
  #active = -1;
  /** Until the list is dismissed, an answer opens it. */
  #wanted = false;
  /** Enter came before the answer, whose first city it takes. */
  #takeFirst = false;

  constructor(
    private readonly input: HTMLInputElement,
    private readonly list: HTMLElement,
    private readonly onPick: (city: City) => void,
  ) {
    input.addEventListener("keydown", (event) => {
      if (event.isComposing || event.keyCode === COMPOSING || !this.#press(event.key)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
    });
    input.addEventListener("input", () => {
      if (input.value.trim() === this.#typed) return;
      this.#typed = input.value.trim();
      this.#reset(true);
    });
    input.addEventListener("click", () => this.#reset(true));
    // A box that loses focus only with its window is still the active element.
    input.addEventListener("blur", () => document.activeElement === input || this.#reset(false));
    // A tap on bare page blurs nothing on a phone.
    addEventListener("pointerdown", ({ target }) => {
      if (target !== input && !list.contains(target as Node)) this.#reset(false);
    });
    list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  /** Lists the cities that answer `query`. */
  set(cities: City[], query: string): void {
    const active = this.#cities[this.#active];
    const takeFirst = this.#takeFirst;
    this.#cities = cities;
    this.#answered = query;
    this.#active = cities.findIndex(({ id }) => id === active?.id);
    this.#takeFirst = false;
    this.list.replaceChildren(...cities.map((city) => this.#option(city)));
    this.#draw();
    if (takeFirst) this.#pick(cities[0]);
  }

  get #isOld() {
    return this.#typed !== this.#answered;
  }

  #option(city: City) {
    const option = stamp("#option");
    option.id = `city-${city.id}`;
    option.onclick = () => this.#pick(city);
    show(find("b", option), city.name);
    show(find(".place", option), placeOf(city));
    show(find(".people", option), city.population > 0 ? city.population.toLocaleString("en") : "");
    return option;
  }

  /** Reports whether the key is used up. */
  #press(key: string): boolean {
    if (key === "Enter") return this.#enter();
    if (key === "ArrowDown" || key === "ArrowUp") this.#move(key === "ArrowDown" ? 1 : -1);
    else if (key !== "Escape") return false;
    else if (!this.list.hidden || (this.#wanted && this.#isOld)) this.#reset(false);
    else this.#empty();
    return true;
  }

  /** An Enter that picks nothing yet goes on to the search, which it sends at once. */
  #enter(): boolean {
    if (!this.list.hidden && !this.#isOld) {
      this.#pick(this.#cities[Math.max(this.#active, 0)]);
      return true;
    }
    this.#reset(true);
    this.#takeFirst = this.#isOld;
    return false;
  }

  #move(step: 1 | -1) {
    const { length } = this.#cities;
    const from = this.#active < 0 && step < 0 ? 0 : this.#active;
    if (length > 0 && !this.#isOld) this.#active = (from + step + length) % length;
    this.#wanted = true;
    this.#draw();
  }

  #pick(city: City | undefined) {
    if (!city || this.#isOld) return;
    this.#empty();
    this.input.value = this.#typed = this.#answered = city.name;
    this.onPick(city);
  }

  /** The event ends any search under way, and so clears the list. */
  #empty() {
    this.input.value = "";
    this.input.dispatchEvent(new Event("input"));
  }

  #reset(wanted: boolean) {
    this.#wanted = wanted;
    this.#active = -1;
    this.#takeFirst = false;
    this.#draw();
  }

  #draw() {
    const { input, list } = this;
    list.hidden = !this.#wanted || this.#cities.length === 0;
    input.ariaExpanded = String(!list.hidden);
    list.ariaDisabled = String(this.#isOld);
    list.ariaLabel = this.#isOld ? `Old results, for ${this.#answered}` : "Cities";
    show(find("#old"), this.#isOld && !list.hidden ? "Old results" : "");

    for (const [i, option] of [...list.children].entries()) option.ariaSelected = String(i === this.#active);
    const option = list.children[this.#active];
    option?.scrollIntoView({ block: "nearest" });
    if (option) input.setAttribute("aria-activedescendant", option.id);
    else input.removeAttribute("aria-activedescendant");
  }
}
