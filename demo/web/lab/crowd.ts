import { CLIENTS, KINDS } from "./clients.js";
import { Scores } from "./scores.js";
import type { Stage } from "./stage.js";

/** Four connections at this delay finish 80 queries a second. */
const DELAY_MS = 50;
/** How many typists each client has, and how many searches of theirs it is judged on. */
const QUIET = { typists: 3, searches: 9 };
const CROWD = { typists: 250, searches: 500 };
/** The server's level at which the crowd before has left no trace. */
const RESTED = 0.03;
const WORDS = ["lisbon", "nairobi", "santiago"];

/**
 * Measures the clients side by side on a quiet server, and then each under a crowd of its own. The figures are those of
 * the typists in the server, so they hold in a hidden tab. A lane is one more typist, there to be watched.
 */
export async function flashCrowd(stage: Stage): Promise<string> {
  const quiet = new Scores("quiet", `Quiet: ${QUIET.typists} typists on each client`);
  const crowded = new Scores("crowded", `Crowd: ${CROWD.typists} typists on one client at a time`);

  await rest(stage);
  const typists = QUIET.typists * KINDS.length;
  await stage.begin("1 of 4. A quiet server, whose database can finish 80 queries a second.", {
    typists,
    client: "mixed",
    delayMs: DELAY_MS,
  });
  const [{ lab }] = await Promise.all([
    stage.hear("the typists", ({ lab }) => KINDS.every((kind) => lab.clients[kind].searches >= QUIET.searches)),
    stage.search(WORDS),
  ]);
  for (const kind of KINDS) quiet.add(kind, lab.clients[kind]);
  const whenQuiet = quiet.judge();
  for (const kind of KINDS) stage.lanes[kind].reset();

  for (const [i, client] of KINDS.entries()) {
    const lane = stage.lanes[client];
    await rest(stage);
    await stage.begin(`${i + 2} of 4. ${CROWD.typists} typists arrive, all with one client: ${CLIENTS[client].name}.`, {
      typists: CROWD.typists,
      client,
      delayMs: DELAY_MS,
    });
    const [{ lab }] = await Promise.all([
      stage.hear("the crowd", ({ lab }) => lab.crowd.searches >= CROWD.searches),
      stage.search(WORDS, [lane]),
    ]);
    crowded.add(client, lab.crowd);
    lane.hold("One more typist, in this client’s own crowd");
  }
  return `Quiet: ${whenQuiet} In a crowd: ${crowded.judge()}`;
}

/** Each round starts from an idle server, or a client would gain or lose by what came before it. */
async function rest(stage: Stage): Promise<void> {
  await stage.begin("Waiting for the server to be idle.", { delayMs: DELAY_MS });
  await stage.hear("other traffic to end", ({ admission }) => admission.level <= RESTED);
}
