import { searchUpstream } from "../../../lib/governor.js";

export const GET = async (request) => new Response(await searchUpstream(request.nextUrl.searchParams.get("q")));
