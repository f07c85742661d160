import { searchUpstream } from "../lib/governor.js";

export const load = async ({ url }) => ({ rendered: await searchUpstream(url.searchParams.get("q")) });
