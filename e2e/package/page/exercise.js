/** Needs the core, for the retry, and the chunk that is loaded on demand, for the outbox. */
export async function exercise(governor) {
  await governor.ready;
  const cities = await (await governor.fetch("/api/search?q=oslo")).json();
  return { cities, stored: await (await governor.outbox()).list() };
}
