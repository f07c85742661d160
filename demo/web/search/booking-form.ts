import type { City } from "../api.js";
import { find, show } from "../dom.js";
import { BookingList } from "./booking-list.js";
import { book, cleanAccount } from "./pending.js";

/** How long Book rests after a booking, so that a key or tap that bounces books once. Changing the form ends it. */
const REST_MS = 700;

/** Books stays in the city on show. The list follows its account. */
export class BookingForm {
  readonly #account = find<HTMLInputElement>("#account");
  readonly #button = find("#book button");
  #city: City | undefined;
  #restTimer: number | undefined;

  constructor() {
    const account = this.#account;
    const list = new BookingList();
    account.value = new URLSearchParams(location.search).get("account") ?? account.value;
    list.open(cleanAccount(account.value));
    account.oninput = () => {
      list.open(cleanAccount(account.value));
      history.replaceState(history.state, "", `?${new URLSearchParams({ account: account.value })}`); // For a reload.
    };

    const form = find("#book");
    form.oninput = () => this.#rest(false);
    form.onkeydown = (event) => {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    };
    form.onsubmit = (event) => {
      event.preventDefault();
      if (this.#city && this.#button.ariaDisabled !== "true") void this.#book(this.#city);
    };
  }

  open(city: City): void {
    this.#city = city;
    this.#rest(false);
  }

  async #book(city: City) {
    this.#rest(true);
    show(find("#book-trouble"), "");
    try {
      await book(cleanAccount(this.#account.value), city, find<HTMLInputElement>("#nights").valueAsNumber);
    } catch (error) {
      const { code } = error as { code?: string };
      if (code === "expired" || code === "removed") return; // It was stored, so the list shows what became of it.
      show(find("#book-trouble"), `${city.name} was not booked, because this browser could not store the booking.`);
    }
  }

  /** The button is not `disabled`, which would take the focus from it. */
  #rest(resting: boolean) {
    clearTimeout(this.#restTimer);
    this.#button.ariaDisabled = String(resting);
    if (resting) this.#restTimer = setTimeout(() => this.#rest(false), REST_MS);
  }
}
