import { copies, pack, unpack } from "./answer.js";
import { expiredError, ignore, outboxError, tell } from "./errors.js";
import { entryOf, overwrites, type Stored } from "./format.js";
import type { Job } from "./job.js";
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

export function rejectCallers(job: Job, error: unknown): void {
  for (const caller of job.callers.splice(0)) caller.reject(error);
}

/** Records the engine's verdicts, and tells callers here and in other tabs. */
export class Outcomes {
  /** Jobs that a newer one has replaced, while their entries are still stored. */
  readonly replaced = new Set<Job>();
  /** Jobs whose entry is settled but whose callers have not heard how. */
  readonly unanswered = new Map<string, Job>();
  readonly #parts: Parts;
  #warned = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Leaves a job alone while its entry is being changed. If storage fails, that lasts a while longer. */
  work(job: Job, change: () => Promise<unknown>): void {
    job.busy++;
    change()
      .catch(() => new Promise((resolve) => setTimeout(resolve, STORAGE_RETRY_MS)))
      .then(() => {
        job.busy--;
        this.#parts.consider(job);
      });
  }

  judged(job: Job, verdict: Verdict, answer: Response | undefined, waitMs: number): void {
    if (answer) drop(job.response);
    const response = answer ?? job.response;
    job.response = undefined;
    job.nextAt = job.toldAt = verdict === "strayed" ? Infinity : Date.now() + waitMs;
    // A write that left with the page, before it was stored, goes again under its key if the page comes back.
    if (!job.record.seq) drop(response);
    else if (verdict === "accepted" || verdict === "failed" || verdict === "overtaken")
      this.work(job, () => this.#settle(job, verdict, response));
    else {
      if (job.callers.length && job.record.lines.length) job.response = response;
      else drop(response);
      this.work(job, () => this.#postpone(job, verdict, answer?.status));
    }
  }

  async #settle(job: Job, verdict: Verdict, response: Response | undefined) {
    const { entries, peers, port } = this.#parts;
    const accepted = verdict === "accepted";
    const status = response?.status ?? job.record.status;
    const ending = { ...(accepted ? {} : FAILED), status, reason: verdict === "overtaken" ? verdict : undefined };
    const outcome = { ...job.record, ...ending };
    if (job.awaitedElsewhere && response) peers.post({ answered: [outcome.id, await pack(response)] });
    if (accepted) this.overtake(outcome.lines, outcome.account, outcome.seq);
    try {
      await entries.update(outcome, accepted ? null : (now) => ({ ...now, ...ending }));
      port.withdraw(job, true);
    } finally {
      this.#report(job, outcome, accepted, response);
    }
  }

  async #postpone(job: Job, verdict: Verdict, status: number | undefined) {
    const { entries, peers } = this.#parts;
    if (status === undefined && verdict === "again") return;
    const reason = verdict === "strayed" ? "redirected" : undefined;
    if (reason && !this.#warned)
      console.warn(
        "flyball: a durable write was redirected, which does not count as accepted. It waits for outbox.retry() or the next visit.",
      );
    this.#warned ||= !!reason;
    const notBefore = verdict === "paused" ? job.nextAt - TIMER_SLACK_MS : 0;
    // Another tab may have better credentials.
    const holderOf = ({ holder }: Stored) => (holder === peers.self && (status === 401 || reason) ? "" : holder);
    await entries.update(job.record, (now) =>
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
  async expire(job: Job): Promise<void> {
    const { changed, record } = await this.#parts.entries.update(job.record, (now) =>
      now.state === "waiting" && now.expiresAt <= Date.now() ? { ...now, ...FAILED, reason: "expired" } : undefined,
    );
    if (changed && record) this.#report(job, record, false);
  }

  #report(job: Job, record: Stored, accepted: boolean, response?: Response) {
    const { options, port } = this.#parts;
    const { onOutcome } = options;
    const callers = job.callers.splice(0).filter(({ settled }) => !settled);
    const responses = response ? copies(response, callers.length + (onOutcome ? 1 : 0)) : [];
    if (onOutcome) tell(() => onOutcome({ entry: entryOf(record), accepted, response: responses[callers.length] }));
    else if (!callers.length) drop(response);
    for (const [i, caller] of callers.entries()) {
      if (response) caller.resolve(responses[i] as Response);
      else caller.reject(record.reason === "expired" ? expiredError() : port.error("overtaken"));
    }
  }

  /** The engine has collapsed a job into a newer one. */
  replace(job: Job, newer: Job): void {
    const { id, seq } = newer.record;
    this.#parts.port.withdraw(job, true);
    this.#bequeath(job, newer);
    this.replaced.add(job);
    if (job.awaitedElsewhere) this.#parts.peers.post({ replaced: [job.record.id, { id, seq }] });
    this.work(job, () => this.removeReplaced(job));
  }

  /** Resolves with false if another tab has taken the entry meanwhile, and so must send it first. */
  async removeReplaced(job: Job): Promise<boolean> {
    const { entries, peers } = this.#parts;
    const { record } = await entries.update(job.record, (now) => (peers.yields(now.holder) ? null : undefined));
    const gone = record?.state !== "waiting";
    if (gone) this.replaced.delete(job);
    return gone;
  }

  /** Has a job's callers settle with a newer one. */
  #bequeath(job: Job, to: Job) {
    let heir = to;
    while (heir.replacedBy) heir = heir.replacedBy;
    drop(job.response);
    job.replacedBy = heir;
    heir.awaitedElsewhere ||= job.awaitedElsewhere;
    // The longer list is kept, so that a run of saves costs no more than its length.
    const [shorter, longer] =
      job.callers.length < heir.callers.length ? [job.callers, heir.callers] : [heir.callers, job.callers];
    for (const caller of shorter) longer.push(caller);
    heir.callers = longer;
    job.callers = [];
    this.#parts.consider(heir);
  }

  find(id: string): Job | undefined {
    return this.#parts.entries.jobs.get(id) ?? this.unanswered.get(id);
  }

  /** Another tab has settled an entry that a caller here may be waiting for. */
  async hear({ replaced, answered }: News): Promise<void> {
    const job = this.find((replaced ?? answered)?.[0] ?? "");
    if (!job?.callers.length) return;
    if (replaced) {
      if (!this.find(replaced[1].id)) await this.#parts.entries.refresh([replaced[1]]);
      const heir = this.find(replaced[1].id);
      if (heir) this.#bequeath(job, heir);
    } else if (answered) {
      const responses = copies(unpack(answered[1]), job.callers.length);
      for (const [i, caller] of job.callers.splice(0).entries()) caller.resolve(responses[i] as Response);
    }
  }

  /** A job's entry has gone or failed, by another's doing. */
  orphan(job: Job): void {
    const { id, reason } = job.record;
    if (!job.callers.length || this.unanswered.has(id)) return;
    this.unanswered.set(id, job);
    setTimeout(() => {
      this.unanswered.delete(id);
      const removed = "the write was cleared from the outbox, or settled by a tab that did not say how";
      if (!this.#parts.entries.isWaiting(job))
        rejectCallers(job, reason === "expired" ? expiredError() : outboxError("removed", removed));
    }, ANSWER_MS);
  }
}
