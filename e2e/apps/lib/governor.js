import { createGovernor } from "flyball";

export const governor = createGovernor();

export const searchUrl = (query) => `/api/search?q=${encodeURIComponent(query)}`;

/** Searches from the server. It does not wait for the core, as an app would not. */
export async function searchUpstream(query, init) {
  const response = await governor.fetch(process.env.UPSTREAM + searchUrl(query), init);
  return `${governor.snapshot().core}: ${await response.json()}`;
}
