import type { City } from "../api.js";
import { find, show, stamp } from "../dom.js";
import { drafts } from "./drafts.js";
import { readCity } from "./read.js";

const rows = new Map<number, HTMLElement>();

/** Lists the cities, but for the one on show, that have a draft which the server turned down. */
export function listUnsaved(shown: City | undefined, onPick: (city: City) => void): void {
  const failed = new Set(drafts.filter(({ entry }) => entry.state === "failed").map(({ city }) => city));
  if (shown) failed.delete(shown.id);
  for (const [id, row] of rows) {
    if (failed.has(id)) continue;
    row.remove();
    rows.delete(id);
  }
  for (const id of failed) {
    if (rows.has(id)) continue;
    const row = stamp("#unsaved-note");
    rows.set(id, row);
    readCity(id).then((city) => {
      show(find("span", row), `Your note on ${city.name} was not saved.`);
      find("button", row).onclick = () => onPick(city);
      if (rows.get(id) === row) find("#unsaved").append(row);
    }, console.error);
  }
}
