import { find, show, stamp } from "../dom.js";
import type { ClientKind, Figures } from "../feed.js";
import { CLIENTS, KINDS } from "./clients.js";
import { MEASURES, percent } from "./figures.js";
import { type Entrant, rank } from "./ranking.js";

const scores = find("#scores");

export function clearScores(): void {
  scores.replaceChildren();
  scores.hidden = true;
}

/** A table with a row for each client, which is blank until that client has been measured. */
export class Scores {
  readonly #card = scores.appendChild(stamp("#score"));
  readonly #entrants: Entrant[] = [];

  constructor(id: string, title: string) {
    scores.hidden = false;
    this.#card.id = id;
    show(find("h2", this.#card), title);
    for (const kind of KINDS) {
      find("tbody", this.#card).appendChild(stamp("#score-row")).className = kind;
      this.#fill(kind, []);
    }
  }

  add(kind: ClientKind, figures: Figures): void {
    this.#entrants.push({ name: CLIENTS[kind].name, figures });
    const refused = percent(figures.refusals / Math.max(figures.requests, 1));
    this.#fill(kind, [...MEASURES.map(({ text }) => text(figures)), refused]);
  }

  /** Shows who did best and why, and returns the first of those. */
  judge(): string {
    const { best, headline, why } = rank(this.#entrants);
    for (const kind of KINDS) this.#row(kind).classList.toggle("best", best.includes(CLIENTS[kind].name));
    show(find(".winner", this.#card), headline);
    show(find(".why", this.#card), why);
    return headline;
  }

  #row(kind: ClientKind) {
    return find<HTMLTableRowElement>(`.${kind}`, this.#card);
  }

  #fill(kind: ClientKind, values: string[]) {
    const texts = [CLIENTS[kind].name, ...values];
    for (const cell of this.#row(kind).cells) show(cell, texts[cell.cellIndex] ?? "–");
  }
}
