import type { Governor, Outbox, OutboxEntry, OutboxOutcome } from "flyball";
import { type City, explain } from "../api.js";
import { count, find, show, stamp } from "../dom.js";

interface Booking {
  id: number;
  city: number;
  nights: number;
}

interface Row {
  label: string;
  state: "waiting" | "offline" | "saved" | "failed";
  /** Set if it is still in the outbox. */
  entry?: string;
  /** Set once it is in the database. */
  id?: number;
}

/** The newest so many of those saved are listed. */
const MAX_LISTED = 12;
const NOT_LOADED = "The saved bookings did not load.";
const POLL_MS = { first: 50, most: 3000 };

const describe = (city: string, nights: number) => `${city}, ${count(nights, "night")}`;
/** The outbox lists a write by its URL and not its body, so the URL carries the words to show. */
const labelOf = (entry: OutboxEntry) => new URL(entry.url).searchParams.get("label") ?? "A booking";

/**
 * The booking form and list. A booking is first in this browser's outbox, then in the server's queue, and last in
 * its database; the list joins all three.
 */
export class Bookings {
  city: City | undefined;
  readonly #account = find<HTMLInputElement>("#account");
  readonly #names = new Map<number, string>();
  /** Only the tab that sends a booking hears its outcome, so it tells the others. */
  readonly #tabs = new BroadcastChannel("flyball-demo/bookings");
  #again: number | undefined;
  #outbox: Outbox | undefined;
  #unsent: OutboxEntry[] = [];
  readonly #queued = new Map<string, Row>();
  #applied: Row[] = [];
  #total = 0;
  #trouble = "";

  constructor(private readonly governor: Governor) {
    this.#account.value = new URLSearchParams(location.search).get("account") ?? this.#account.value;
    this.#account.onchange = () => {
      history.replaceState(history.state, "", `?${new URLSearchParams({ account: this.#account.value })}`);
      void this.#load();
    };
    find("#book").onsubmit = (event) => {
      event.preventDefault();
      if (this.city) void this.#book(this.city, find<HTMLInputElement>("#nights").valueAsNumber);
    };
    this.#tabs.onmessage = () => this.#load();
    addEventListener("offline", () => this.#draw());
    addEventListener("online", () => this.#load());
    void this.#load();
    this.#watchOutbox().catch((error) => this.#complain("Bookings cannot be kept in this browser.", error));
  }

  /** Follows a booking that this tab has sent, whichever visit made it, until the server has applied it. */
  async hear({ entry, response, accepted }: OutboxOutcome): Promise<void> {
    if (!accepted)
      return this.#complain(`${labelOf(entry)}:`, response ? await explain(response) : (entry.reason ?? "failed"));
    const status = response?.headers.get("Location");
    const row: Row = { label: labelOf(entry), state: "waiting" };
    this.#queued.set(entry.id, row);
    this.#draw();
    for (let wait = POLL_MS.first; status; wait = Math.min(wait * 2, POLL_MS.most)) {
      await new Promise((resolve) => setTimeout(resolve, wait));
      const job = await this.#get<{ state: string; result?: Booking }>(status).catch(() => undefined);
      row.id = job?.result?.id;
      if (job?.state === "done") break;
      if (job?.state === "dead") {
        row.state = "failed";
        return this.#draw();
      }
    }
    row.state = "saved";
    this.#tabs.postMessage("saved");
    await this.#load();
  }

  async #watchOutbox() {
    const outbox = await this.governor.outbox();
    const list = async () => {
      this.#unsent = await outbox.list();
      this.#draw();
    };
    this.#outbox = outbox;
    // Not sooner, as the outbox is a separate download, and a booking made offline needs it.
    find<HTMLButtonElement>("#book button").disabled = false;
    outbox.subscribe(list);
    await list();
  }

  async #book(city: City, nights: number) {
    const account = this.#account.value;
    const label = describe(city.name, nights);
    this.#names.set(city.id, city.name);
    this.#trouble = "";
    try {
      await this.governor.fetch(`/api/bookings?label=${encodeURIComponent(label)}`, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ account, city: city.id, nights }),
        durable: true,
        serial: `bookings of ${account}`,
      });
    } catch (error) {
      // If it was stored, the outbox goes on trying and the list shows it.
      const stored = await this.#outbox?.list().catch(() => []);
      if (!stored?.some((entry) => labelOf(entry) === label)) this.#complain(`${label} was not booked.`, error);
    }
  }

  async #load() {
    clearTimeout(this.#again);
    const account = this.#account.value;
    const done = [...this.#queued].filter(([, row]) => row.state === "saved");
    try {
      const url = `/api/bookings?account=${encodeURIComponent(account)}`;
      const { bookings } = await this.#get<{ bookings: Booking[] }>(url);
      const rows = bookings.slice(-MAX_LISTED).map(async ({ id, city, nights }): Promise<Row> => {
        if (!this.#names.has(city)) this.#names.set(city, (await this.#get<City>(`/api/cities/${city}`)).name);
        return { id, label: describe(this.#names.get(city) ?? "", nights), state: "saved" };
      });
      const applied = await Promise.all(rows);
      if (account !== this.#account.value) return;
      [this.#applied, this.#total] = [applied, bookings.length];
      if (this.#trouble.startsWith(NOT_LOADED)) this.#trouble = "";
      for (const [id] of done) this.#queued.delete(id);
      this.#draw();
    } catch (error) {
      if (!navigator.onLine) return;
      this.#complain(NOT_LOADED, error);
      if (account.trim()) this.#again = setTimeout(() => this.#load(), POLL_MS.most);
    }
  }

  /** Reads of one URL go in order, so an older list cannot replace a newer one. */
  async #get<T>(url: string): Promise<T> {
    const response = await this.governor.fetch(url, { serial: url });
    if (!response.ok) throw new Error(await explain(response));
    return response.json();
  }

  #complain(what: string, why: unknown) {
    this.#trouble = `${what} ${why instanceof Error ? why.message : why}`;
    this.#draw();
  }

  #draw() {
    const unsent = this.#unsent
      .filter(({ id }) => !this.#queued.has(id))
      .map((entry): Row => {
        const state = entry.state === "waiting" && !navigator.onLine ? "offline" : entry.state;
        return { label: labelOf(entry), state, entry: entry.id };
      });
    const queued = [...this.#queued.values()].filter(({ id }) => !id || !this.#applied.some((row) => row.id === id));
    const rows = [...this.#applied, ...queued, ...unsent].reverse();
    const saved = `${count(this.#total, "booking")} saved for ${this.#account.value}.`;
    const hint = rows.length > 0 ? saved : "None yet. A booking made offline is kept, and sent exactly once.";
    show(find("#bookings-hint"), this.#trouble || hint);

    const list = find("#bookings");
    while (list.children.length > rows.length) list.lastChild?.remove();
    for (const [i, { label, state, entry }] of rows.entries()) {
      const item = list.children[i] ?? list.appendChild(stamp("#booking")); // Reused, so that focus is not lost.
      show(find(".stay", item), label);
      show(find(".badge", item), state, state);
      const [retry, remove] = [find(".retry", item), find(".remove", item)];
      retry.hidden = remove.hidden = !entry || state !== "failed";
      retry.onclick = () => this.#outbox?.retry(entry);
      remove.onclick = () => {
        this.#trouble = "";
        return this.#outbox?.clear(entry);
      };
    }
  }
}
