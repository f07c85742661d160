import type { Figures } from "../feed.js";
import { MEASURES, type Measure } from "./figures.js";

export interface Entrant {
  name: string;
  figures: Figures;
}

export interface Ranking {
  /** The names of those who did best: several for a tie, and none if nobody got an answer. */
  best: string[];
  headline: string;
  /** Where each of the others fell behind. */
  why: string;
}

/** Takes each measure in turn, and keeps those who are best on it or tie with the best. */
export function rank(entrants: Entrant[]): Ranking {
  if (entrants.every(({ figures }) => figures.answered === 0)) {
    return { best: [], headline: "Nobody did well.", why: "No search was answered within a second." };
  }
  let leaders = entrants;
  const losses: [Entrant, Measure][] = [];
  for (const measure of MEASURES) {
    const least = Math.min(...leaders.map(({ figures }) => measure.cost(figures)));
    const level = leaders.filter(({ figures }) => measure.ties(measure.cost(figures), least));
    for (const entrant of leaders) if (!level.includes(entrant)) losses.unshift([entrant, measure]);
    leaders = level;
  }
  const best = leaders.map(({ name }) => name);
  const why = losses.map(([{ name, figures }, { loss, text }]) => {
    const theirs = new Set(leaders.map((leader) => text(leader.figures)));
    return `${name} ${loss}: ${text(figures)} against ${list(theirs)}.`;
  });
  return { best, headline: `${list(best)} ${best.length > 1 ? "tied" : "did best"}.`, why: why.join(" ") };
}

const list = (items: Iterable<string>) => new Intl.ListFormat("en-GB").format(items);
