import { searchUpstream } from "../../../lib/governor.js";

export const GET = async ({ url }) => new Response(await searchUpstream(url.searchParams.get("q")));
