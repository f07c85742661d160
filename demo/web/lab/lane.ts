import type { DevtoolsElement } from "flyball/devtools";
import { isRefusal, type Results, searchUrl } from "../api.js";
import { duration, find, show, stamp } from "../dom.js";
import type { Client } from "./clients.js";

/** A query left alone for this long was a whole search, and not a step towards one. */
export const SEARCH_ENDS_MS = 800;
/** Time to result is the median of so many searches. */
const MAX_TIMES = 100;

export interface LaneSpec {
  id: string;
  title: string;
  /** How it searches, and how it imports. */
  how: [string, string];
  client: () => Client;
}

const noCounts = () => ({ requests: 0, refusals: 0, stale: 0, unanswered: 0, imported: 0, lost: 0 });

/** One client's column: what its user would see, its counts and its timeline. */
export class Lane {
  counts = noCounts();
  /** The newest query, and what became of it. */
  search: { query: string; at: number; tookMs?: number; failed?: boolean } | undefined;
  #times: number[] = [];
  #client!: Client;
  readonly #card = stamp("#lane");
  readonly #progress = find<HTMLProgressElement>("progress", this.#card);

  constructor(readonly spec: LaneSpec) {
    find("#lanes").append(this.#card);
    this.#card.id = spec.id;
    this.#show("h2", spec.title);
    this.reset();
  }

  /** Starts again with a client that has learned nothing. */
  reset(): void {
    this.#client?.close();
    this.#client = this.spec.client();
    const counts = noCounts();
    [this.counts, this.#times, this.search] = [counts, [], undefined];
    this.#client.trace((event, _, status) => {
      if (event === "sent") counts.requests++;
      if (event === "answered" && isRefusal(status)) counts.refusals++;
      this.#draw();
    });
    find<DevtoolsElement>("flyball-devtools", this.#card).governor = this.#client;
    this.#mode(false);
    this.#answer("No search yet");
  }

  focus(): void {
    this.#client.warm?.();
  }

  async type(query: string): Promise<void> {
    const [last, counts] = [this.search, this.counts];
    const search: Lane["search"] = { query, at: performance.now() };
    if (last && search.at - last.at >= SEARCH_ENDS_MS) {
      if (last.tookMs === undefined) counts.unanswered++;
      else this.#times = [...this.#times.slice(1 - MAX_TIMES), last.tookMs];
    }
    this.search = search;
    this.#mode(false);
    this.#show(".badge", "waiting", "waiting");
    try {
      const response = await this.#client.search(searchUrl(query));
      if (!response.ok) throw new Error(isRefusal(response.status) ? "refused" : "failed");
      const { results }: Results = await response.json();
      if (counts !== this.counts) return;
      // Every client shows whatever reaches it. Keeping stale answers away is the client's job.
      const stale = query !== this.search.query;
      if (stale) counts.stale++;
      else this.search.tookMs ??= performance.now() - this.search.at;
      const text = `“${query}” → ${results[0]?.name ?? "no city"}`;
      this.#answer(text, stale ? "stale" : "current", stale ? "stale" : "saved");
    } catch (error) {
      if (search !== this.search) return;
      search.failed = true;
      this.#answer(`“${query}” got no answer`, (error as Error).message === "refused" ? "refused" : "failed", "failed");
    }
  }

  /** Sends every row at once, and resolves when each is imported, lost or abandoned. */
  async importRows(rows: number, signal: AbortSignal): Promise<void> {
    const { counts } = this;
    const began = performance.now();
    const report = () => {
      if (counts !== this.counts) return;
      const left = rows - counts.imported - counts.lost;
      const state = left > 0 ? "waiting" : counts.lost > 0 ? "failed" : "saved";
      const badge = { waiting: signal.aborted ? "stopped" : "importing", failed: "incomplete", saved: "complete" };
      const eta = ((performance.now() - began) / (rows - left)) * left;
      this.#progress.value = counts.imported / rows;
      this.#show(".left", left > 0 && Number.isFinite(eta) ? `${Math.ceil(eta / 1000)} s` : "–");
      this.#answer(`${counts.imported} of ${rows} rows`, badge[state], state);
    };
    this.#mode(true);
    report();
    const uploads = Array.from({ length: rows }, async (_, row) => {
      const response = await this.#client.upload(`/api/lab/import/${row + 1}`, row, signal).catch(() => undefined);
      if (response?.ok) counts.imported++;
      else if (!signal.aborted) counts.lost++;
      report();
    });
    await Promise.all(uploads);
  }

  /** The median time from a search's last key to its result, over the searches that got one. */
  get timeToResult(): string {
    const times = this.#times.concat(this.search?.tookMs ?? []).sort((a, b) => a - b);
    const [low, high] = [times[(times.length - 1) >> 1], times[times.length >> 1]];
    return low === undefined || high === undefined ? "–" : duration((low + high) / 2);
  }

  #mode(importing: boolean) {
    this.#progress.hidden = !importing;
    this.#show(".how", this.spec.how[importing ? 1 : 0]);
  }

  #answer(text: string, badge = "", state = "") {
    this.#show(".text", text);
    this.#show(".badge", badge, state);
    this.#draw();
  }

  #draw() {
    for (const name of ["requests", "refusals", "stale", "unanswered", "lost"] as const) {
      const n = this.counts[name] + Number(name === "unanswered" && !!this.search?.failed);
      this.#show(`dd.${name}`, String(n), n > 0 && name !== "requests" ? "failed" : "");
    }
    this.#show(".time", this.timeToResult);
  }

  #show(selector: string, text: string, state?: string) {
    show(find(selector, this.#card), text, state);
  }
}
