import type { DevtoolsElement } from "flyball/devtools";
import { type Results, searchUrl } from "../api.js";
import { duration, find, show, stamp } from "../dom.js";
import type { ClientKind } from "../feed.js";
import { CLIENTS, type Client } from "./clients.js";
import { median } from "./figures.js";
import { outcomeOf, withFailuresNamed } from "./outcome.js";

/** A query left alone for this long was a whole search, and not a step towards one. */
export const SEARCH_ENDS_MS = 800;
/** Time to result is the median of so many searches. */
const MAX_TIMES = 100;

interface Search {
  query: string;
  at: number;
  result: "waiting" | "answered" | "refused" | "failed";
  tookMs?: number;
}

/**
 * `requests` are attempts, retries included. `stale` results were shown for text that had left the box. `unanswered`
 * searches failed, or had no result when the next began.
 */
const noCounts = () => ({ requests: 0, refused: 0, failed: 0, stale: 0, unanswered: 0, imported: 0, lost: 0 });

/** One client's column: what its user would see, its counts and its timeline. */
export class Lane {
  counts = noCounts();
  /** The text in the box, and what became of it. */
  #search: Search | undefined;
  /** Rises whenever the box is emptied. Answers to what was typed before that are dropped. */
  #clearings = 0;
  #times: number[] = [];
  #client!: Client;
  readonly #card = stamp("#lane");
  readonly #progress = find<HTMLProgressElement>("progress", this.#card);

  constructor(private readonly kind: ClientKind) {
    find("#lanes").append(this.#card);
    this.#card.id = kind;
    this.#show("h2", CLIENTS[kind].name);
    this.reset();
  }

  get result(): Search["result"] | undefined {
    return this.#search?.result;
  }

  /** Starts again with a client that has learned nothing. */
  reset(): void {
    this.#client?.close();
    this.#client = CLIENTS[this.kind].create();
    const counts = noCounts();
    this.counts = counts;
    this.#times = [];
    this.#search = undefined;
    this.#client.trace((event, _, status) => {
      if (event === "sent") counts.requests++;
      const outcome = event === "answered" && outcomeOf(Number(status));
      if (outcome === "refused" || outcome === "failed") counts[outcome]++;
      this.#draw();
    });
    find<DevtoolsElement>("flyball-devtools", this.#card).governor = withFailuresNamed(this.#client);
    this.clear();
  }

  /** The box is empty. */
  clear(): void {
    this.#leave();
    this.#describe("searching");
    this.#answer("Nothing to show");
  }

  /** Keeps what the lane shows, under `caption`, while the box goes on without it. */
  hold(caption: string): void {
    const result = this.result === "waiting" ? "no result" : (this.result ?? "");
    this.#leave();
    this.#show(".how", caption);
    this.#show(".badge", result, result === "answered" ? "saved" : "failed");
    this.#draw();
  }

  async type(query: string): Promise<void> {
    this.#countSearch();
    const search: Search = { query, at: performance.now(), result: "waiting" };
    const clearings = this.#clearings;
    this.#search = search;
    this.#describe("searching");
    this.#show(".badge", "waiting", "waiting");
    const answer = await this.#ask(query);
    if (clearings !== this.#clearings) return;
    if (typeof answer === "object") this.#showResults(query, answer);
    else if (search === this.#search && search.result === "waiting") {
      search.result = answer;
      this.#answer(`“${query}” got no answer`, answer, "failed");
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
    this.#describe("importing");
    report();
    const uploads = Array.from({ length: rows }, async (_, row) => {
      const response = await this.#client.upload(`/api/lab/import/${row + 1}`, row, signal).catch(() => undefined);
      if (response?.ok) counts.imported++;
      else if (!signal.aborted) counts.lost++;
      report();
    });
    await Promise.all(uploads);
  }

  async #ask(query: string): Promise<Results | "refused" | "failed"> {
    try {
      const response = await this.#client.search(searchUrl(query));
      if (response.ok) return await response.json();
      return outcomeOf(response.status) === "refused" ? "refused" : "failed";
    } catch {
      return "failed";
    }
  }

  /** Every lane shows whatever reaches it. Keeping stale answers away is the client's job. */
  #showResults(query: string, { results }: Results) {
    const search = this.#search?.query === query ? this.#search : undefined;
    if (search) {
      search.result = "answered";
      search.tookMs ??= performance.now() - search.at;
    } else this.counts.stale++;
    this.#answer(
      `“${query}” → ${results[0]?.name ?? "no city"}`,
      search ? "current" : "stale",
      search ? "saved" : "stale",
    );
  }

  #leave() {
    this.#countSearch();
    this.#search = undefined;
    this.#clearings++;
    this.#client.cancel?.();
  }

  /** Adds the search that is being left to the counts, if it was a whole one. */
  #countSearch() {
    const search = this.#search;
    if (!search || performance.now() - search.at < SEARCH_ENDS_MS) return;
    if (search.tookMs === undefined) this.counts.unanswered++;
    else this.#times = [...this.#times.slice(1 - MAX_TIMES), search.tookMs];
  }

  #describe(doing: "searching" | "importing") {
    this.#progress.hidden = doing === "searching";
    this.#show(".how", CLIENTS[this.kind][doing]);
  }

  #answer(text: string, badge = "", state = "") {
    this.#show(".text", text);
    this.#show(".badge", badge, state);
    this.#draw();
  }

  /** The figures include the search in the box, once it has ended. */
  #draw() {
    const unanswered = this.counts.unanswered + Number(this.result === "refused" || this.result === "failed");
    const { requests, refused, failed, stale, lost } = this.counts;
    this.#show("dd.requests", String(requests));
    for (const [name, n] of Object.entries({ refused, failed, stale, unanswered, lost })) {
      this.#show(`dd.${name}`, String(n), n > 0 ? "failed" : "");
    }
    const times = this.#times.concat(this.#search?.tookMs ?? []);
    this.#show(".time", times.length > 0 ? duration(median(times)) : "–");
  }

  #show(selector: string, text: string, state?: string) {
    show(find(selector, this.#card), text, state);
  }
}
