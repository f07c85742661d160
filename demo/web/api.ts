import { createGovernor, type GovernorOptions } from "flyball";
import wasm from "flyball/flyball.wasm";

export interface City {
  id: number;
  name: string;
  region?: string;
  country: string;
  population: number;
}

export interface Results {
  results: City[];
}

/** A governor on its defaults. The module is named because its file has a hash in its name here. */
export const newGovernor = (options?: GovernorOptions) => createGovernor({ wasm, ...options });

export const searchUrl = (query: string) => `/api/search?q=${encodeURIComponent(query.toWellFormed())}`;

const countries = new Intl.DisplayNames("en", { type: "region" });

/** As in "Illinois, United States". */
export const placeOf = ({ region, country }: City) => [region, countries.of(country)].filter(Boolean).join(", ");

/** The server's own words for what went wrong. */
export async function explain(response: Response): Promise<string> {
  const problem: { detail?: string } = await response.json().catch(() => ({}));
  return problem.detail ?? `The server answered ${response.status}.`;
}
