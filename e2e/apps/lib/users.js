import { createGovernor } from "flyball";

/** Asks the upstream who is calling, through one governor whose fetch adds the cookie of the request being served. */
export function asUser(currentCookie) {
  const governor = createGovernor({
    concurrency: 2,
    fetch: async (input, init) => fetch(input, { ...init, headers: { cookie: await currentCookie() } }),
  });
  return () => governor.fetch(`${process.env.UPSTREAM}/whoami`, { share: true }).then((response) => response.text());
}
