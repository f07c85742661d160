import type { Figures } from "../feed.js";
import { MEASURES } from "./figures.js";

export interface Entrant {
  name: string;
  figures: Figures;
}

export interface Ranking {
  /** The names of those who did best: several for a tie, and none if nobody got an answer. */
  best: string[];
  headline: string;
  /** Where each of the others fell behind, and by how much. */
  why: string;
}

/** Takes each measure in turn, and keeps those who are best on it or tie with the best. */
export function rank(entrants: Entrant[]): Ranking {
  if (entrants.every(({ figures }) => figures.answered === 0)) {
    return { best: [], headline: "Nobody did well.", why: "No search was answered within a second." };
  }
  let leaders = entrants;
  const reasons: string[] = [];
  for (const { cost, ties, text, loss } of MEASURES) {
    const top = leaders.map(({ figures }) => figures).reduce((a, b) => (cost(b) < cost(a) ? b : a));
    const behind = leaders.filter(({ figures }) => !ties(cost(figures), cost(top)));
    for (const { name, figures } of behind) reasons.unshift(`${name} ${loss}: ${text(figures)} against ${text(top)}.`);
    leaders = leaders.filter((entrant) => !behind.includes(entrant));
  }
  const best = leaders.map(({ name }) => name);
  const tied = best.length > 1;
  if (tied) reasons.unshift("Their figures are too near for one run to tell apart.");
  return { best, headline: `${list(best)} ${tied ? "tied" : "did best"}.`, why: reasons.join(" ") };
}

const list = (items: Iterable<string>) => new Intl.ListFormat("en-GB").format(items);
