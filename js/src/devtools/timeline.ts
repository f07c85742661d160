import type { CallHistory, CallRecord } from "./history.js";
import { REASONS } from "./summary.js";
import { duration, part, setText } from "./view.js";

/** A longer URL, such as a data: URL, is cut. */
const MAX_URL = 2000;
/** Enough for a tile's `12/654/1583.png`, or `issues/12/comments`. */
const NAMED_SEGMENTS = 3;
const LEGEND = ["debouncing", "queued", "in flight", "retrying", "refused", "cancelled"];

const mark = (kind: string) => part("i", kind.replace(" ", "-"));

/** A row for each call: its name, its state in words, and its phases as bars against a shared clock. */
export class Timeline {
  readonly #rows = part("ol", "calls");
  readonly #from = part("span");
  readonly element = part(
    "div",
    "timeline",
    this.#rows,
    part("p", "axis", this.#from, part("span", "", "latest")),
    part("p", "legend", ...LEGEND.map((kind) => part("span", "", mark(kind), kind))),
  );

  constructor() {
    this.#rows.ariaLabel = "Recent calls";
  }

  draw(history: CallHistory, rows: number, spanMs: number): void {
    const records = history.select(rows);
    const percent = (time: number) => Math.max(0, 100 - ((history.now - time) / spanMs) * 100);
    this.#rows.style.setProperty("--rows", String(rows));
    setText(this.#from, `−${spanMs / 1000} s`);
    while (this.#rows.children.length > records.length) this.#rows.lastChild?.remove();

    records.forEach((record, i) => {
      const row =
        this.#rows.children[i] ??
        this.#rows.appendChild(part("li", "", part("span", "name"), part("span", "state"), part("span", "track")));
      const [name, state, track] = [...row.children] as [HTMLElement, HTMLElement, HTMLElement];
      const url = record.url.slice(0, MAX_URL);
      const end = record.ended ?? history.now;
      row.className = record.outcome ?? "open";
      name.title = `${record.method} ${url}`;
      setText(name, label(record.method, url));
      setText(state, `${describe(record)} · ${duration(end - record.began)}`);

      const spans = record.phases.map(
        ({ phase, from }, n) => [phase, from, record.phases[n + 1]?.from ?? end] as const,
      );
      const bars = [...spans, ...(record.outcome === "cancelled" ? [["cancelled", end, end] as const] : [])]
        .filter(([, , to]) => percent(to) > 0)
        .map(([kind, from, to]) => {
          const bar = mark(kind);
          bar.style.right = `${100 - percent(to)}%`;
          if (kind !== "cancelled") bar.style.width = `${percent(to) - percent(from)}%`;
          return bar;
        });
      track.replaceChildren(...bars);
    });
  }
}

/** The end of the path and the query, which is where calls differ. */
function label(method: string, url: string): string {
  if (!url) return "task";
  const [, path = "", query = ""] = /^(?:[^/]*\/\/[^/]*)?([^?#]*)([^#]*)/.exec(url) ?? [];
  const end = (path.split("/").filter(Boolean).slice(-NAMED_SEGMENTS).join("/") || "/") + query;
  const text = method === "GET" ? end : `${method} ${end}`;
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function describe({ outcome, error, status, reason, attempts, url, phases, delivered }: CallRecord): string {
  const tries = attempts > 1 ? `, try ${attempts}` : "";
  if (outcome === "cancelled" && attempts === 0) return "cancelled unsent";
  if (outcome === "cancelled") return phases.at(-1)?.phase === "in flight" ? "cancelled in flight" : "cancelled";
  if (outcome === "done" && url && attempts === 0) return "settled with another call";
  if (outcome) return `${outcome === "done" ? status || outcome : `${outcome} (${error ?? status})`}${tries}`;
  if (!reason) return `in flight${delivered ? ", reading" : ""}${tries}`;
  return attempts > 0 ? `retrying: ${REASONS[reason]}` : REASONS[reason];
}
