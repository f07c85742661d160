import { searchUpstream } from "../../lib/governor.js";

/** Rendered once, by the build. */
export default async function Page() {
  return <p>{await searchUpstream("oslo")}</p>;
}
