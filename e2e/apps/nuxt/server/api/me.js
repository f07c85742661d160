import { governor } from "#shared/governor.js";

// Nuxt has no ambient request by default, so the call shows its credentials. All users have the one key.
export default defineEventHandler(async (event) => {
  const init = { headers: { cookie: getHeader(event, "cookie") }, share: true, latest: "me" };
  return (await governor.fetch(`${process.env.UPSTREAM}/whoami`, init)).text();
});
