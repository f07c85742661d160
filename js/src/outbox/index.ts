import type { rejection } from "../call/errors.js";
import type { Early, FetchCall, OutboxHost } from "../call/fetch-call.js";
import { Caller } from "./caller.js";
import { Entries } from "./entries.js";
import { ignore, outboxError, ownerError } from "./errors.js";
import { accountOf, linesOf } from "./format.js";
import { draftOf, Intake } from "./intake.js";
import { type Item, newItem } from "./item.js";
import { listingOf } from "./listing.js";
import { Outcomes, rejectCallers } from "./outcomes.js";
import type { Parts } from "./parts.js";
import { Peers } from "./peers.js";
import { type CallClass, isDurable, isHeld, isSent, Port } from "./port.js";
import { prepare } from "./prepare.js";
import { Scheduler } from "./scheduler.js";
import type { Outbox, OutboxOptions } from "./types.js";

/** The least time between two looks, prompted by the app's own calls, at whether the owner has changed. */
const OWNER_LOOK_MS = 1000;
/** How long other writes wait for the entries to be read. Some browsers have been known never to answer. */
const LOAD_MS = 10_000;

/** Opens one governor's side of the origin's outbox, and takes over the durable calls that came `early`. */
export function openOutbox(host: OutboxHost, Call: CallClass, error: typeof rejection, early: Early[]): Outbox {
  const options = (host.options as { outbox?: OutboxOptions }).outbox ?? {};
  const considerAll = () => scheduler.consider(...entries.items.values());
  const peers: Peers = new Peers({
    hear(news) {
      if (news.changed) entries.refresh(news.changed).catch(ignore);
      for (const item of news.hurry?.map((id) => entries.items.get(id)) ?? []) if (item) scheduler.hurry(item);
      outcomes.hear(news).catch(ignore);
    },
    holds: (holder) => entries.uses(holder),
    awaits: (id) => !!outcomes.find(id)?.callers.length,
    lapsed: () => void entries.reload().catch(considerAll),
  });
  const entries: Entries = new Entries(peers, (item) => scheduler.consider(item));
  const port = new Port(host, Call, error, {
    prepare: (item) => prepare(parts, outcomes, item),
    judged: (...verdict) => outcomes.judged(...verdict),
    replaced: (item, newer) => outcomes.replace(item, newer),
    lost,
  });
  const parts: Parts = {
    options,
    entries,
    peers,
    port,
    async account() {
      const { name = "", owner } = options;
      if (!owner) throw ownerError();
      const who = await owner();
      if (who == null) return "";
      if (typeof who !== "string")
        throw new TypeError(`flyball: outbox.owner must give a string or null, but gave ${who}`);
      return accountOf(name, who);
    },
    consider: (item) => scheduler.consider(item),
  };
  const outcomes: Outcomes = new Outcomes(parts);
  const scheduler: Scheduler = new Scheduler(parts, outcomes);
  const intake = new Intake(entries, peers);

  /** Stores a durable call. */
  function keep(call: FetchCall) {
    const draft = draftOf(call, options);
    const item = newItem(draft.record, new Caller(call, () => error("timeout")));
    if (!call.failure) port.attach(call, item);
    else if (!host.closed) rejectCallers(item, call.failure[0]);
    item.owned = parts.account().then((account) => {
      if (!account)
        throw outboxError("signed-out", "nobody is signed in (outbox.owner gave null), so the write was not stored");
      draft.record.account = account;
    });
    void intake.take(item, draft, (refusal) => {
      entries.arriving.delete(draft.record.id);
      rejectCallers(item, refusal);
      scheduler.consider(item);
    });
  }

  function lost(item: Item, cause: unknown) {
    item.call = undefined;
    item.cancelled = (cause as { code?: string })?.code === "cancelled";
    // A caller who is told that the governor has closed can count on the write being stored.
    if (!host.closed) rejectCallers(item, cause);
    scheduler.consider(item);
  }

  let ownerLookAt = 0;
  const look = () => scheduler.consider();
  host.outboxHooks = {
    holds(call) {
      if (scheduler.dormant.size && performance.now() > ownerLookAt) {
        ownerLookAt = performance.now() + OWNER_LOOK_MS;
        look();
      }
      if (isDurable(call)) keep(call);
      // Whose entries are ahead of it is known only once the owner has been asked.
      else if (
        !isHeld(call) &&
        linesOf(call).some((line) => !scheduler.loaded || entries.arriving.size || entries.uses(line))
      ) {
        scheduler.held.add(call);
        look();
      } else return false;
      return true;
    },
    accepted(call) {
      const lines = linesOf(call);
      if (entries.failed.size) parts.account().then((account) => outcomes.overtake(lines, account), ignore);
    },
    cancel() {
      for (const item of [...entries.arriving.values(), ...entries.items.values()])
        if (!isSent(item)) rejectCallers(item, error("cancelled"));
    },
    close() {
      globalThis.removeEventListener?.("focus", look);
      considerAll();
    },
  };

  for (const call of host.calls as Set<FetchCall>) if (isHeld(call) && !isDurable(call)) scheduler.held.add(call);
  for (const [call, reject] of early) {
    try {
      call.reject = reject;
      if ((call.failure?.[0] as { code?: string })?.code === "cancelled") throw call.failure?.[0];
      keep(call);
    } catch (refusal) {
      reject?.(refusal);
      call.abort(refusal);
    }
  }
  if (!host.closed) globalThis.addEventListener?.("focus", look);
  host.ready.then(considerAll, ignore);
  const begin = () => {
    clearTimeout(late);
    if (!options.owner && entries.waiting) console.warn(`${ownerError().message}. Stored writes wait until then`);
    scheduler.loaded = true;
    look();
  };
  const late = setTimeout(begin, LOAD_MS);
  entries.load().then(begin, begin);
  return listingOf(parts, scheduler);
}
