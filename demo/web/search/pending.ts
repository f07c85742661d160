// A booking is first in this browser's outbox, then in the server's queue, and last in its database. This keeps
// track of the first two.
import type { OutboxEntry } from "flyball";
import { type City, explain } from "../api.js";
import { count } from "../dom.js";
import { governor, outcomeListeners, uniqueName, watchOutbox } from "./governor.js";
import { storage } from "./storage.js";

export interface Pending {
  /** The name under which the server will list it. */
  ref: string;
  account: string;
  label: string;
  createdAt: number;
}

export interface Unsent extends Pending {
  entry: OutboxEntry;
}

export interface Queued extends Pending {
  /** Where the server says how its job stands. */
  statusUrl: string;
}

const PATH = "/api/bookings";
const SERIAL = "bookings of ";
/** The outbox forgets a write that is accepted, and the server lists no queue, so a receipt is kept under this. */
const RECEIPT = "flyball-demo/v1/booking/";

export let unsent: Unsent[] = [];
/** By ref. */
export const queued = new Map(storage.list<Queued>(RECEIPT).map(([, receipt]) => [receipt.ref, receipt]));
/** Why the server turned bookings down, by entry. Only the tab that sent one hears. */
export const reasons = new Map<string, string>();
/** Each hears of every change, and of which booking if the server has just queued it. */
export const pendingListeners = new Set<(queued?: Queued) => void>();

/** The server's spelling: it takes names that differ in case or spacing for one account. */
export const cleanAccount = (name: string) => name.trim().replace(/\s+/g, " ").toLowerCase().normalize();

export const labelOf = (city: City, nights: number) => `${city.name}, ${count(nights, "night")}`;

/** Resolves when the server has queued the booking or turned it down, however long that takes. */
export function book(account: string, city: City, nights: number): Promise<Response> {
  const ref = uniqueName();
  // The outbox lists a write's URL and key but not its body, so those carry what the page shows.
  return governor.fetch(`${PATH}?${new URLSearchParams({ label: labelOf(city, nights), ref })}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ account, city: city.id, nights, ref }),
    durable: true,
    serial: SERIAL + account,
  });
}

/** Other tabs keep their copy of the receipt until they too have seen the booking saved. */
export function forget(ref: string): void {
  queued.delete(ref);
  storage.remove(RECEIPT + ref);
}

const isBooking = ({ url }: OutboxEntry) => new URL(url).pathname === PATH;

/** An entry from the first release has no ref. */
function describe({ url, key = "", createdAt }: OutboxEntry): Pending {
  const { searchParams } = new URL(url);
  const account = cleanAccount(key.slice(SERIAL.length));
  return { ref: searchParams.get("ref") ?? "", label: searchParams.get("label") ?? "A booking", account, createdAt };
}

function changed(receipt?: Queued) {
  if (receipt) queued.set(receipt.ref, receipt);
  for (const listener of pendingListeners) listener(receipt);
}

export const unsentListed = watchOutbox((entries) => {
  unsent = entries.filter(isBooking).map((entry) => ({ ...describe(entry), entry }));
  changed();
});

outcomeListeners.add(async ({ entry, accepted, response }) => {
  if (!response || !isBooking(entry)) return;
  if (!accepted) {
    reasons.set(entry.id, await explain(response));
    return changed();
  }
  const statusUrl = response.headers.get("Location") ?? "";
  const receipt = { ...describe(entry), statusUrl };
  receipt.ref ||= statusUrl.slice(statusUrl.lastIndexOf("/") + 1); // The server then lists it under its job's ID.
  storage.set(RECEIPT + receipt.ref, receipt);
  unsent = unsent.filter((other) => other.entry.id !== entry.id);
  changed(receipt);
});

addEventListener("storage", ({ key, newValue }) => {
  if (key?.startsWith(RECEIPT) && newValue) changed(JSON.parse(newValue));
});
