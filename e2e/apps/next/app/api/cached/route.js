import { governor } from "../../../lib/governor.js";

/** Reads the upstream's counter with the options of Next's own fetch that the request gives. */
export async function GET(request) {
  const { name, init } = Object.fromEntries(request.nextUrl.searchParams);
  const response = await governor.fetch(`${process.env.UPSTREAM}/count?name=${name}`, JSON.parse(init));
  return new Response(await response.text());
}
