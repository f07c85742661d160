import { getRequestEvent } from "$app/server";
import { asUser } from "../../../lib/users.js";

const whoami = asUser(() => getRequestEvent().request.headers.get("cookie"));

export const GET = async () => new Response(await whoami());
