// Says in plain words why the server has not answered a read.
import type { GovernedInit, Snapshot } from "flyball";

const OFFLINE = "You are offline.";
const DOWN = "The server is down, or cannot be reached.";
const OVERLOADED = "The server is overloaded.";
const DATABASE_DOWN = "The server's database is down.";
const SLOW = "The server is slow to answer.";

/** The level from which the server is taken to be full. */
const FULL = 0.95;
/** Long past the slowest answer, so the connection is probably dead. */
const ATTEMPT_MS = 15_000;
/** The wait before asking again, once the governor has spent its retries. */
export const AGAIN_MS = 2000;
/** An older failure says nothing of the server now. This outlasts the wait that a stopped database asks for. */
const RECENT_MS = 5000;

/** The last attempt at a read: why it failed, or "" if it was answered. */
let last = { trouble: "", at: 0 };

/** The same request may succeed later. */
export const isTemporary = ({ status }: Response) => status === 429 || status >= 500;

interface Outcome {
  response?: Response;
  error?: unknown;
}

async function diagnose({ response, error }: Outcome): Promise<string> {
  if (!response) return error instanceof TypeError ? (navigator.onLine ? DOWN : OFFLINE) : SLOW;
  if (!isTemporary(response)) return "";
  const problem: { detail?: string; reason?: string } = await response.json().catch(() => ({}));
  if (response.status === 429 || problem.reason === "memory") return OVERLOADED;
  if (response.status === 503 && problem.detail && problem.reason !== "shutdown") return DATABASE_DOWN;
  return DOWN;
}

/** The likeliest reason that a read has had no answer: the governor may be holding it for another read's failure. */
export function likelyTrouble({ scopes }: Snapshot): string {
  if (last.trouble && performance.now() - last.at < RECENT_MS) return last.trouble;
  return scopes.some(({ level }) => (level ?? 0) >= FULL) ? OVERLOADED : SLOW;
}

/** Options for a read that tells `onTrouble` of each failed attempt, long before the governor would give up. */
export const reporting = (onTrouble: (why: string) => void): GovernedInit => ({
  attemptTimeout: ATTEMPT_MS,
  retry: {
    limit: 3, // Further backoffs would leave a person waiting after the server was back.
    async when(outcome) {
      last = { trouble: await diagnose(outcome), at: performance.now() };
      if (last.trouble) onTrouble(last.trouble);
      return undefined;
    },
  },
});
