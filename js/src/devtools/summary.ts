import type { ReachSnapshot, ScopeSnapshot, Snapshot, WaitReason } from "../call/types.js";
import type { CallRecord } from "./history.js";
import { duration } from "./view.js";

/** Most scopes listed, busiest first, and most paths listed for each. */
const MAX_LISTED = 6;

export const REASONS: Record<WaitReason, string> = {
  core: "waiting for the core",
  storage: "in the outbox",
  suspended: "paused by the app",
  debounce: "debouncing",
  order: "behind an earlier call",
  joined: "joined to another call",
  backoff: "backing off",
  slot: "waiting for a slot",
  pause: "paused by the server",
  quota: "waiting for quota",
  rate: "paced",
  breaker: "held by the breaker",
  tab: "waiting for another tab",
};

/** As in "2 in flight · 64 waiting for quota". */
export function describeWaits(open: CallRecord[], snapshot: Snapshot | undefined): string {
  const counts = new Map<string, number>();
  for (const { reason } of open) {
    const state = reason ? REASONS[reason] : "in flight";
    counts.set(state, (counts.get(state) ?? 0) + 1);
  }
  const untracked = snapshot ? snapshot.queued - open.length : 0;
  if (untracked > 0) counts.set("more waiting", untracked + open.filter(({ reason }) => !reason).length);
  return join([...counts].map(([state, count]) => `${count} ${state}`)) || "Nothing waiting";
}

/** A name and its state for each scope, and for each path under a limit of its own. */
export function describeScopes({ core, scopes }: Snapshot): [string, string][] {
  if (core !== "ready") return [["Core", `${core}: a minimal fallback decides`]];
  const load = (scope: ScopeSnapshot) => scope.queued + scope.inFlight + scope.pauseMs;
  const lines = [...scopes]
    .sort((a, b) => load(b) - load(a))
    .slice(0, MAX_LISTED)
    .flatMap((scope): [string, string][] => [
      [scope.name.replace(/^https?:\/\//, ""), describeScope(scope)],
      ...scope.reaches
        .map((reach): [string, string] => [reach.path, describeReach(reach)])
        .filter(([, state]) => state)
        .slice(0, MAX_LISTED),
    ]);
  if (scopes.length > MAX_LISTED) lines.push([`${scopes.length - MAX_LISTED} more`, "quieter scopes"]);
  return lines;
}

function describeScope(scope: ScopeSnapshot): string {
  const waiting = scope.queued > 0;
  return join([
    `${scope.inFlight} of ${scope.limit} slots`,
    scope.level !== null && `level ${scope.level.toFixed(2)}`,
    scope.pauseMs > 0 && `paused ${duration(scope.pauseMs)}`,
    waiting && `oldest ${duration(scope.oldestWaitMs)}`,
    waiting && `${scope.inPerSecond.toFixed(0)} in, ${scope.outPerSecond.toFixed(0)} out a second`,
    waiting && scope.drainMs !== null && `drains in ${duration(scope.drainMs)}`,
  ]);
}

function describeReach(reach: ReachSnapshot): string {
  return join([
    reach.pauseMs > 0 && `paused ${duration(reach.pauseMs)}`,
    reach.remaining !== null && `${reach.remaining} left of quota`,
    reach.learnedPerSecond !== null && `learned ${reach.learnedPerSecond.toFixed(1)} a second`,
    reach.breaker !== "closed" && `breaker ${reach.breaker}`,
  ]);
}

const join = (parts: (string | false)[]) => parts.filter(Boolean).join(" · ");
