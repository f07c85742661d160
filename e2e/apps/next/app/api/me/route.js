import { cookies } from "next/headers";
import { asUser } from "../../../lib/users.js";

const whoami = asUser(async () => `user=${(await cookies()).get("user").value}`);

export const GET = async () => new Response(await whoami());
