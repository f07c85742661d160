import { count, find, show, stamp } from "../dom.js";
import { Account, type Row } from "./account.js";
import { outbox } from "./governor.js";
import { forget, pendingListeners } from "./pending.js";

/** The card that lists one account's bookings. */
export class BookingList {
  #account: Account | undefined;

  constructor() {
    pendingListeners.add((queued) => {
      if (queued && queued.account === this.#account?.name) void this.#account.follow();
      this.#draw();
    });
    for (const type of ["online", "offline"]) addEventListener(type, () => this.#draw());
    // Another browser may have booked meanwhile.
    addEventListener("focus", () => this.#account?.follow());
  }

  /** `name` is in the server's spelling, or "" for no account. */
  open(name: string): void {
    if (name === this.#account?.name) return;
    this.#account?.close();
    this.#account = name ? new Account(name, () => this.#draw()) : undefined;
    void this.#account?.follow();
    this.#draw();
  }

  #draw() {
    const rows = this.#account?.rows ?? [];
    show(find("#bookings-hint"), summarize(this.#account, rows));
    const list = find("#bookings");
    while (list.children.length > rows.length) list.lastChild?.remove();
    // Items are reused, so that focus is not lost.
    for (const [i, row] of rows.entries()) this.#drawRow(list.children[i] ?? list.appendChild(stamp("#booking")), row);
  }

  #drawRow(item: Element, { label, state, why, entry, ref }: Row) {
    const badge = entry && state === "waiting" && !navigator.onLine ? "offline" : state;
    const retry = find(".retry", item);
    const remove = find(".remove", item);
    show(find(".stay", item), label);
    show(find(".badge", item), badge, badge);
    show(find(".why", item), state === "failed" ? (why ?? "") : "");
    remove.hidden = state !== "failed";
    retry.hidden = remove.hidden || !entry;
    retry.onclick = async () => entry && (await outbox).retry(entry.id);
    remove.onclick = async () => {
      if (entry) await (await outbox).clear(entry.id);
      if (ref) forget(ref);
      this.#draw();
    };
  }
}

function summarize(account: Account | undefined, rows: Row[]): string {
  if (!account) return "Name an account to see its bookings.";
  const { name, total, trouble } = account;
  if (total === undefined) return trouble ? `The saved bookings have not loaded. ${trouble}` : "Loading…";
  if (trouble) return trouble;
  if (rows.length === 0) return "None yet. A booking made offline is kept, and sent exactly once.";
  return `${count(total, "booking")} saved for ${name}.`;
}
