import { copies, pack, unpack } from "./answer.js";
import { expiredError, ignore, outboxError, tell } from "./errors.js";
import { entryOf, overwrites, type Stored } from "./format.js";
import type { Item } from "./item.js";
import type { Parts } from "./parts.js";
import type { News } from "./peers.js";
import type { Verdict } from "./port.js";

/** How long a caller whose entry another tab has settled waits to be told how. */
const ANSWER_MS = 2000;
const STORAGE_RETRY_MS = 5000;
/** The engine's timer may be this far ahead of the wall clock. */
const TIMER_SLACK_MS = 5;

const FAILED = { state: "failed" as const, queues: [], holder: "" };

const drop = (response: Response | undefined) => response?.body?.cancel().catch(ignore);

export function rejectCallers(item: Item, error: unknown): void {
  for (const caller of item.callers.splice(0)) caller.reject(error);
}

/** Records the engine's verdicts, and tells callers here and in other tabs. */
export class Outcomes {
  /** Items that a newer one has replaced, while their entries are still stored. */
  readonly replaced = new Set<Item>();
  /** Items whose entry is settled but whose callers have not heard how. */
  readonly unanswered = new Map<string, Item>();
  readonly #parts: Parts;
  #warned = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Leaves an item alone while its entry is being changed. If storage fails, that lasts a while longer. */
  work(item: Item, change: () => Promise<unknown>): void {
    item.busy++;
    change()
      .catch(() => new Promise((resolve) => setTimeout(resolve, STORAGE_RETRY_MS)))
      .then(() => {
        item.busy--;
        this.#parts.consider(item);
      });
  }

  judged(item: Item, verdict: Verdict, answer: Response | undefined, waitMs: number): void {
    if (answer) drop(item.response);
    const response = answer ?? item.response;
    item.response = undefined;
    item.nextAt = item.toldAt = verdict === "strayed" ? Infinity : Date.now() + waitMs;
    // A write that left with the page, before it was stored, goes again under its key if the page comes back.
    if (!item.record.seq) drop(response);
    else if (verdict === "accepted" || verdict === "failed" || verdict === "overtaken")
      this.work(item, () => this.#settle(item, verdict, response));
    else {
      if (item.callers.length && item.record.lines.length) item.response = response;
      else drop(response);
      this.work(item, () => this.#postpone(item, verdict, answer?.status));
    }
  }

  async #settle(item: Item, verdict: Verdict, response: Response | undefined) {
    const { entries, peers, port } = this.#parts;
    const accepted = verdict === "accepted";
    const status = response?.status ?? item.record.status;
    const ending = { ...(accepted ? {} : FAILED), status, reason: verdict === "overtaken" ? verdict : undefined };
    const outcome = { ...item.record, ...ending };
    if (item.awaitedElsewhere && response) peers.post({ answered: [outcome.id, await pack(response)] });
    if (accepted) this.overtake(outcome.lines, outcome.account, outcome.seq);
    try {
      await entries.update(outcome, accepted ? null : (now) => ({ ...now, ...ending }));
      port.withdraw(item, true);
    } finally {
      this.#report(item, outcome, accepted, response);
    }
  }

  async #postpone(item: Item, verdict: Verdict, status: number | undefined) {
    const { entries, peers } = this.#parts;
    if (status === undefined && verdict === "again") return;
    const reason = verdict === "strayed" ? "redirected" : undefined;
    if (reason && !this.#warned)
      console.warn(
        "flyball: a durable write was redirected, which does not count as accepted. It waits for outbox.retry() or the next visit.",
      );
    this.#warned ||= !!reason;
    const notBefore = verdict === "paused" ? item.nextAt - TIMER_SLACK_MS : 0;
    // Another tab may have better credentials.
    const holderOf = ({ holder }: Stored) => (holder === peers.self && (status === 401 || reason) ? "" : holder);
    await entries.update(item.record, (now) =>
      now.state === "waiting"
        ? { ...now, status: status ?? now.status, reason, notBefore, holder: holderOf(now) }
        : undefined,
    );
  }

  /** A write has been accepted: marks the older failed entries that would undo it. */
  overtake(lines: string[], account: string, seq = Infinity): void {
    const { entries } = this.#parts;
    const shared = lines.filter(overwrites);
    for (const { record } of shared.length ? entries.failed : []) {
      if (record.account !== account || record.seq > seq || record.reason === "overtaken") continue;
      if (record.lines.some((line) => shared.includes(line)))
        entries
          .update(record, (now) => (now.state === "failed" ? { ...now, reason: "overtaken" } : undefined))
          .catch(ignore);
    }
  }

  /** Fails an entry that has waited too long. Only its owner's app hears of it. */
  async expire(item: Item): Promise<void> {
    const { changed, record } = await this.#parts.entries.update(item.record, (now) =>
      now.state === "waiting" && now.expiresAt <= Date.now() ? { ...now, ...FAILED, reason: "expired" } : undefined,
    );
    if (changed && record) this.#report(item, record, false);
  }

  #report(item: Item, record: Stored, accepted: boolean, response?: Response) {
    const { options, port } = this.#parts;
    const { onOutcome } = options;
    const callers = item.callers.splice(0).filter(({ settled }) => !settled);
    const responses = response ? copies(response, callers.length + (onOutcome ? 1 : 0)) : [];
    if (onOutcome) tell(() => onOutcome({ entry: entryOf(record), accepted, response: responses[callers.length] }));
    else if (!callers.length) drop(response);
    for (const [i, caller] of callers.entries()) {
      if (response) caller.resolve(responses[i] as Response);
      else caller.reject(record.reason === "expired" ? expiredError() : port.error("overtaken"));
    }
  }

  /** The engine has collapsed an item into a newer one. */
  replace(item: Item, newer: Item): void {
    const { id, seq } = newer.record;
    this.#parts.port.withdraw(item, true);
    this.#moveCallers(item, newer);
    this.replaced.add(item);
    if (item.awaitedElsewhere) this.#parts.peers.post({ replaced: [item.record.id, { id, seq }] });
    this.work(item, () => this.removeReplaced(item));
  }

  /** Resolves with false if another tab has taken the entry meanwhile, and so must send it first. */
  async removeReplaced(item: Item): Promise<boolean> {
    const { entries, peers } = this.#parts;
    const { record } = await entries.update(item.record, (now) => (peers.yields(now.holder) ? null : undefined));
    const gone = record?.state !== "waiting";
    if (gone) this.replaced.delete(item);
    return gone;
  }

  /** Has an item's callers settle with a newer one. */
  #moveCallers(item: Item, to: Item) {
    let newest = to;
    while (newest.replacedBy) newest = newest.replacedBy;
    drop(item.response);
    item.replacedBy = newest;
    newest.awaitedElsewhere ||= item.awaitedElsewhere;
    // The longer list is kept, so that a run of saves costs no more than its length.
    const [shorter, longer] =
      item.callers.length < newest.callers.length ? [item.callers, newest.callers] : [newest.callers, item.callers];
    for (const caller of shorter) longer.push(caller);
    newest.callers = longer;
    item.callers = [];
    this.#parts.consider(newest);
  }

  find(id: string): Item | undefined {
    return this.#parts.entries.items.get(id) ?? this.unanswered.get(id);
  }

  /** Another tab has settled an entry that a caller here may be waiting for. */
  async hear({ replaced, answered }: News): Promise<void> {
    const item = this.find((replaced ?? answered)?.[0] ?? "");
    if (!item?.callers.length) return;
    if (replaced) {
      if (!this.find(replaced[1].id)) await this.#parts.entries.refresh([replaced[1]]);
      const newest = this.find(replaced[1].id);
      if (newest) this.#moveCallers(item, newest);
    } else if (answered) {
      const responses = copies(unpack(answered[1]), item.callers.length);
      for (const [i, caller] of item.callers.splice(0).entries()) caller.resolve(responses[i] as Response);
    }
  }

  /** An item's entry has gone or failed, by another's doing. */
  orphan(item: Item): void {
    const { id, reason } = item.record;
    if (!item.callers.length || this.unanswered.has(id)) return;
    this.unanswered.set(id, item);
    setTimeout(() => {
      this.unanswered.delete(id);
      const removed = "the write was cleared from the outbox, or settled by a tab that did not say how";
      if (!this.#parts.entries.isWaiting(item))
        rejectCallers(item, reason === "expired" ? expiredError() : outboxError("removed", removed));
    }, ANSWER_MS);
  }
}
