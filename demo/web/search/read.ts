import { type City, explain } from "../api.js";
import { governor } from "./governor.js";
import { AGAIN_MS, isTemporary, likelyTrouble, reporting } from "./trouble.js";

export interface ReadOptions {
  signal?: AbortSignal;
  /** Hears why there is no answer yet. */
  onTrouble?: (why: string) => void;
}

/** The server's answer that a request is wrong, in its own words. */
export class Rejection extends Error {}

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Reads JSON, however long an outage lasts. It ends only with an answer, a `Rejection`, or the signal. */
export async function read<T>(url: string, { signal, onTrouble }: ReadOptions = {}): Promise<T> {
  const report = (why: string) => signal?.aborted || onTrouble?.(why);
  for (;;) {
    try {
      const response = await governor.fetch(url, { ...reporting(report), signal });
      if (response.ok) return await response.json();
      if (!isTemporary(response)) throw new Rejection(await explain(response));
    } catch (error) {
      if (error instanceof Rejection || signal?.aborted) throw error;
    }
    report(likelyTrouble(governor.snapshot()));
    await sleep(AGAIN_MS);
  }
}

const cities = new Map<number, City>();

/** Asks the server only once for each city. */
export async function readCity(id: number, options?: ReadOptions): Promise<City> {
  const city = cities.get(id) ?? (await read<City>(`/api/cities/${id}`, options));
  cities.set(id, city);
  return city;
}
