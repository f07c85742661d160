import { duration } from "../dom.js";
import type { Figures } from "../feed.js";

export const percent = (share: number) => `${Math.round(share * 100)}%`;

export function median(values: number[]): number {
  const sorted = [...values].sort((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

/** One way to compare clients. */
export interface Measure {
  /** Lower is better. */
  cost(figures: Figures): number;
  /** Whether a cost is so near the best that another run could put it first. */
  ties(cost: number, best: number): boolean;
  text(figures: Figures): string;
  /** What a client did that lost on it. */
  loss: string;
}

/** What matters to a person searching, most important first. */
export const MEASURES: Measure[] = [
  {
    cost: ({ answered, searches }) => (searches - answered) / searches,
    ties: (cost, best) => cost <= best + 0.03,
    text: ({ answered, searches }) => percent(answered / searches),
    loss: "had fewer searches answered",
  },
  {
    cost: ({ medianMs }) => medianMs ?? Infinity,
    ties: (cost, best) => cost <= Math.max(best * 1.1, best + 25),
    text: ({ medianMs }) => (medianMs === null ? "over 1 s" : duration(medianMs)),
    loss: "was slower",
  },
  {
    cost: ({ requests, searches }) => requests / searches,
    ties: (cost, best) => cost <= best * 1.1,
    text: ({ requests, searches }) => (requests / searches).toFixed(1),
    loss: "sent more requests a search",
  },
];
