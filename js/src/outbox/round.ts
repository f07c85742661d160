import type { FetchCall } from "../call/fetch-call.js";
import { askedWaitMs, copies, judge, pack } from "./answer.js";
import type { Place } from "./caller.js";
import type { Entries } from "./entries.js";
import { expiredError, ignore, tell } from "./errors.js";
import { SENT, WAITING } from "./flags.js";
import { entryOf, type Stored, type StoredRequest, TWIN_LINE, URL_LINE } from "./format.js";
import type { Job } from "./ledger.js";
import type { Peers } from "./peers.js";
import type { OutboxOptions } from "./types.js";

/** The app's callbacks run in a slot, which they may themselves be waiting for if they use the governor. */
const PREPARE_MS = 10_000;
/** How often to look whether an attempt whose caller has left has ended. */
const LOOK_MS = 100;

/** Why the outbox took a call out of the governor. */
const INTERRUPTED = new DOMException("flyball: the outbox has taken this write back", "AbortError");

/** Takes a job's call out of the governor, unless an attempt is in flight. */
export function interrupt({ call }: Pick<Job, "call">): void {
  if (call?.phase === WAITING && !call.failure) call.abort(INTERRUPTED);
}

/** The lines on which a newer write makes an older one's content out of date. */
export const overwrites = (line: string): boolean => line[0] === URL_LINE || line[0] === TWIN_LINE;

const endpointOf = ({ record }: Job) => record.url.split("?")[0] as string;

export interface Surroundings {
  options: OutboxOptions;
  entries: Entries;
  peers: Peers;
  /** Places a held call that is on none of the governor's lines. */
  place: Place;
  /** Whose entries may be sent now, or `""`. */
  account(): Promise<string>;
  closed(): boolean;
}

/** `"again"` is to be weighed again at once, `"later"` after a backoff, and `"parked"` when the app asks. */
export type Ending = "again" | "later" | "parked";

/** A round is one call through the governor, with the governor's own retries, and the recording of its outcome. */
export class Rounds {
  readonly jobOf = new WeakMap<FetchCall, Job>();
  /** By URL without its query: until when the governor's breaker refuses calls. Reading entries back is then futile. */
  readonly breakers = new Map<string, number>();
  readonly #around: Surroundings;
  #warned = false;

  constructor(surroundings: Surroundings) {
    this.#around = surroundings;
  }

  /** Rejects if storage fails. */
  async run(job: Job): Promise<Ending> {
    const { entries, place } = this.#around;
    const loose = !job.call;
    if (loose || !this.#trusted(job)) {
      const { request, ours } = await this.#claim(job, loose);
      if (!ours || this.#around.closed()) return "again";
      if (loose) {
        const { headers, body, init } = request as StoredRequest;
        const { method, url } = job.record;
        Object.assign(job, place(url, { ...init, method, headers, body, retry: job.local?.retry, durable: true }));
      }
    }
    const { call } = job;
    let response: Response;
    try {
      if (call && !call.failure) {
        call.kept = true;
        this.jobOf.set(call, job);
        call.proceed(() => this.#prepare(job));
      }
      response = await (job.response as Promise<Response>);
    } catch (error) {
      while ((call as FetchCall | undefined)?.phase === SENT) await new Promise((wake) => setTimeout(wake, LOOK_MS));
      const { code, retryAt } = (error ?? {}) as { code?: string; retryAt?: number };
      if (code === "circuit-open" && retryAt) this.breakers.set(endpointOf(job), retryAt);
      if (code === "paused" && retryAt) await entries.update(job.record, (now) => ({ ...now, notBefore: retryAt }));
      return error === INTERRUPTED ? "again" : "later";
    } finally {
      job.call = job.response = undefined;
      if (job.local) job.local.attempts += call?.attempts ?? 0;
    }
    return this.#record(job, call as FetchCall, response);
  }

  isShutOut(job: Job): boolean {
    return this.breakers.size > 0 && (this.breakers.get(endpointOf(job)) ?? 0) > Date.now();
  }

  #trusted(job: Job) {
    const { peers, entries } = this.#around;
    return job.checkedIn === peers.stretch() && job.record.holder === peers.self && entries.ledger.isFirst(job);
  }

  /** Takes or confirms the lease, and checks in the same transaction that nothing older waits. */
  async #claim(job: Job, withRequest: boolean) {
    const { entries, peers } = this.#around;
    const holder = peers.enter();
    const stretch = peers.stretch();
    const { record, behind, request } = await entries.update(
      job.record,
      (now) =>
        now.state === "waiting" && now.holder !== holder && peers.yields(now.holder) ? { ...now, holder } : undefined,
      withRequest ? "request" : "order",
    );
    if (behind && entries.ledger.isFirst(job)) await entries.reload();
    const ours = record?.holder === holder && !behind;
    job.checkedIn = ours ? stretch : undefined;
    return { ours, request };
  }

  /** Runs before each attempt. Whatever stops it is no `TypeError`, which would count against the server. */
  async #prepare(job: Job): Promise<Headers> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`it took over ${PREPARE_MS} ms`)), PREPARE_MS);
    });
    try {
      return await Promise.race([this.#credentials(job), late]);
    } catch (cause) {
      if (cause === INTERRUPTED) throw cause;
      const error = new Error(`flyball: a durable write waits, since its credentials could not be had: ${cause}`, {
        cause,
      });
      if (!job.rounds) console.warn(error.message);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  async #credentials(job: Job) {
    const { options, account, entries, closed } = this.#around;
    const headers = new Headers();
    // The owner is checked on both sides of `headers`, which may take long enough for someone else to sign in.
    if (options.headers) {
      if ((await account()) !== job.record.account) throw INTERRUPTED;
      for (const field of new Headers(await options.headers(entryOf(job.record)))) headers.set(...field);
    }
    const ours = this.#trusted(job) || (await this.#claim(job, false)).ours;
    const { record } = job;
    if (!ours || (await account()) !== record.account || closed()) throw INTERRUPTED;
    if (!entries.ledger.has(job) || record.expiresAt <= Date.now()) throw INTERRUPTED;
    return headers;
  }

  async #record(job: Job, call: FetchCall, response: Response): Promise<Ending> {
    const { entries, peers } = this.#around;
    const { status } = response;
    const verdict = judge(response, job.record, !job.local || job.local.attempts > 1);
    if (verdict === "accepted" || verdict === "failed") {
      const accepted = verdict === "accepted";
      const failure = { state: "failed" as const, status, reason: undefined, queues: [], holder: "" };
      const outcome = { ...job.record, ...(accepted ? { status, reason: undefined } : failure) };
      if (job.awaitedElsewhere) peers.post({ answered: [outcome.id, await pack(response)] });
      if (accepted) this.overtake(outcome.lines, outcome.account, outcome.seq);
      try {
        await entries.update(outcome, accepted ? null : (now) => ({ ...now, ...failure }));
      } finally {
        this.#report(job, outcome, accepted, response);
      }
      return "again";
    }
    response.body?.cancel().catch(ignore);
    // The governor would otherwise go on minding the call's timeout, in case the body were read.
    if (call.options.timeout) call.abort(INTERRUPTED);
    for (const caller of job.callers) caller.outlive(this.#around.place);
    const reason = verdict === "redirected" ? verdict : undefined;
    const waitMs = askedWaitMs(response);
    const notBefore = waitMs && Date.now() + waitMs;
    // Another tab may have better credentials.
    const yielded = (now: Stored) => now.holder === peers.self && (status === 401 || reason);
    await entries.update(job.record, (now) =>
      now.state === "waiting"
        ? { ...now, status, reason, notBefore, holder: yielded(now) ? "" : now.holder }
        : undefined,
    );
    if (!reason) return "later";
    if (!this.#warned)
      console.warn(
        "flyball: a durable write was redirected, which does not count as accepted. It waits for outbox.retry() or the next visit.",
      );
    this.#warned = true;
    return "parked";
  }

  /** A write has been accepted: marks the older failed entries that would undo it. */
  overtake(lines: string[], account: string, seq = Infinity): void {
    const { entries } = this.#around;
    const shared = lines.filter(overwrites);
    if (shared.length)
      for (const { record } of entries.ledger.failed) {
        if (record.account !== account || record.seq > seq || record.reason === "overtaken") continue;
        if (record.lines.some((line) => shared.includes(line)))
          entries
            .update(record, (now) => (now.state === "failed" ? { ...now, reason: "overtaken" } : undefined))
            .catch(ignore);
      }
  }

  /** Fails an entry that has waited too long. Only its owner's app hears of it. */
  async expire(job: Job): Promise<Ending> {
    const { changed, record } = await this.#around.entries.update(job.record, (now) =>
      now.state === "waiting" && now.expiresAt <= Date.now()
        ? { ...now, state: "failed", reason: "expired", queues: [], holder: "" }
        : undefined,
    );
    if (changed && record) this.#report(job, record, false);
    return "again";
  }

  #report(job: Job, record: Stored, accepted: boolean, response?: Response) {
    const { onOutcome } = this.#around.options;
    const callers = job.callers.splice(0).filter(({ settled }) => !settled);
    const responses = response ? copies(response, callers.length + (onOutcome ? 1 : 0)) : [];
    if (onOutcome) tell(() => onOutcome({ entry: entryOf(record), accepted, response: responses[callers.length] }));
    else if (!callers.length) response?.body?.cancel().catch(ignore);
    for (const [i, caller] of callers.entries()) {
      if (response) caller.resolve(responses[i] as Response);
      else caller.reject(expiredError());
    }
  }
}
