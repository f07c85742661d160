import type { Owner } from "../call/call.js";
import type { FetchCall } from "../call/fetch-call.js";
import type { TraceListener } from "../call/types.js";
import { copies, unpack } from "./answer.js";
import { Caller, type Place } from "./caller.js";
import { Entries } from "./entries.js";
import { ignore, outboxError, ownerError } from "./errors.js";
import { COLLAPSIBLE, HELD, ORDERED, SENT } from "./flags.js";
import { accountOf, entryOf, linesOf, queuesOf, type Stored } from "./format.js";
import { Intake, MAX_AGE_MS } from "./intake.js";
import type { Job } from "./ledger.js";
import { type News, Peers } from "./peers.js";
import { PlainCalls } from "./plain.js";
import { interrupt, overwrites } from "./round.js";
import { Scheduler } from "./scheduler.js";
import type { Outbox, OutboxEntry, OutboxOptions } from "./types.js";

/** The least time between two looks, prompted by the app's own calls, at whether the owner has changed. */
const OWNER_LOOK_MS = 1000;
/** How long a write that the governor collapsed before the outbox had loaded waits for the newer one to be stored. */
const HEIR_MS = 300;

/** One governor's side of the origin's outbox. The methods of {@link Outbox} work unbound. */
export class OutboxStore implements Outbox {
  readonly #host: Owner;
  readonly #options: OutboxOptions;
  readonly #place: Place;
  readonly #peers: Peers;
  readonly #entries: Entries;
  readonly #plain: PlainCalls;
  readonly #intake: Intake;
  readonly #scheduler: Scheduler;
  readonly #callers = new Set<Caller>();
  readonly #kept = new WeakSet<FetchCall>();
  #placing = false;
  #ownerLookAt = -Infinity;

  constructor(host: Owner, options: OutboxOptions, place: Place) {
    this.#host = host;
    this.#options = options;
    this.#place = (input, init) => {
      this.#placing = true;
      const placed = place(input, init);
      this.#placing = false;
      return placed;
    };
    this.#peers = new Peers({
      hear: (news) => this.#hear(news),
      holds: (holder) => this.#entries.ledger.holds(holder),
      awaits: (id) => !!this.#find(id)?.callers.length,
      lapsed: () => this.#reload(),
    });
    this.#entries = new Entries(this.#peers, (job, before) => this.#scheduler.touched(job, before));
    this.#plain = new PlainCalls(this.#entries.ledger);
    this.#intake = new Intake(this.#entries, this.#peers);
    this.#scheduler = new Scheduler(
      {
        options: this.#options,
        entries: this.#entries,
        peers: this.#peers,
        place: this.#place,
        account: () => this.#account(),
        closed: () => host.closed,
      },
      this.#plain,
    );
    for (const call of host.calls) this.#called(call as FetchCall, false);
    host.tracers.add(this.#trace);
    globalThis.addEventListener?.("online", this);
    globalThis.addEventListener?.("focus", this);
    this.#entries
      .load()
      .catch(ignore)
      .then(() => {
        if (!options.owner && this.#entries.ledger.waiting)
          console.warn(`${ownerError().message}. Stored writes wait until then`);
        return this.#scheduler.step();
      });
    if (host.closed) void this.close();
  }

  /** Whose entries may be sent now, or `""` if nobody is signed in. */
  async #account(): Promise<string> {
    const { name = "", owner } = this.#options;
    if (!owner) throw ownerError();
    const who = await owner();
    if (who == null) return "";
    if (typeof who !== "string")
      throw new TypeError(`flyball: outbox.owner must give a string or null, but gave ${who}`);
    return accountOf(name, who);
  }

  #reload() {
    this.#entries
      .reload()
      .catch(ignore)
      .then(() => this.#scheduler.considerAll());
  }

  handleEvent({ type }: Event): void {
    if (type === "online") this.#scheduler.online();
    void this.#scheduler.step();
  }

  readonly #trace: TraceListener = (event, traced, detail) => {
    const call = traced as FetchCall;
    if (event === "called") return this.#called(call, true);
    if (event === "sent") return;
    const lines = this.#plain.note(call);
    if (event !== "answered") return;
    const ok = (detail as number) >= 200 && (detail as number) < 300;
    if (ok && lines && this.#entries.ledger.failed.size)
      this.#account().then((account) => this.#scheduler.rounds.overtake(lines, account), ignore);
    // A write that goes into a backoff may be replaced by a newer one.
    const job = this.#scheduler.rounds.jobOf.get(call);
    if (job && !ok) this.#scheduler.consider(job);
  };

  /** Sees each call; if `fresh`, before the engine does, so that its flags can still be changed. */
  #called(call: FetchCall, fresh: boolean) {
    if (this.#placing) {
      // The outbox orders its own calls. On the governor's lines they would be behind newer ones that wait for them.
      call.flags &= ~ORDERED;
      this.#placing = false;
      return;
    }
    if (this.#scheduler.dormant.size && performance.now() > this.#ownerLookAt) {
      this.#ownerLookAt = performance.now() + OWNER_LOOK_MS;
      queueMicrotask(() => this.#scheduler.step());
    }
    if (!call.method) return;
    const lines = linesOf(call);
    if (call.options.durable) {
      // An entry is replaced only by a newer one that is stored, which the governor cannot know.
      call.flags &= ~COLLAPSIBLE;
      this.#plain.arriving.set(call, { lines, turn: ++this.#entries.turn });
      // One that the governor refuses outright never reaches `keep`.
      if (fresh) queueMicrotask(() => call.failure && queueMicrotask(() => this.#unkept(call)));
    } else if (lines.length) {
      const unread = !this.#entries.loaded && !this.#entries.unavailable;
      if (fresh && (unread || this.#plain.mayWait(lines)))
        call.flags = (call.flags | HELD) & ~(unread ? 0 : COLLAPSIBLE);
      this.#plain.add(call, { lines, turn: ++this.#entries.turn });
      if (call.flags & HELD) queueMicrotask(() => this.#scheduler.step());
    }
  }

  #unkept(call: FetchCall) {
    if (!this.#kept.has(call) && this.#plain.arriving.delete(call)) void this.#scheduler.step();
  }

  /** Stores a held call, sends it until it is accepted or fails, and returns the caller's promise. */
  keep(call: FetchCall, response: Promise<Response>): Promise<Response> {
    const caller = new Caller(call);
    const forget = () => this.#callers.delete(caller);
    const turn = this.#plain.arriving.get(call)?.turn ?? ++this.#entries.turn;
    const stretch = this.#peers.stretch();
    const account = this.#account().then((account) => {
      if (account) return account;
      throw outboxError("signed-out", "nobody is signed in (outbox.owner gave null), so the write was not stored");
    });
    const arrived = () => {
      this.#plain.arriving.delete(call);
      void this.#scheduler.step();
    };
    this.#kept.add(call);
    caller.promise.then(forget, forget);
    this.#intake.take(call, this.#options, account, {
      refuse: (error) => {
        if (!call.failure) call.abort(error);
        caller.reject(error);
        arrived();
      },
      stored: ({ record }, known) => {
        const job = this.#entries.added(record, {
          turn,
          call,
          response,
          callers: [caller],
          local: { attempts: 0, retry: call.options.retry },
          checkedIn: known ? stretch : undefined,
        });
        call.kept = true;
        this.#callers.add(caller);
        response.catch((error) => this.#lost(job, call, caller, error));
        if (call.reason() === "joined") {
          interrupt(job);
          this.#scheduler.sleep(job, HEIR_MS);
        }
        arrived();
      },
    });
    return caller.promise;
  }

  /** The governor has rejected the caller's own call. */
  #lost(job: Job, call: FetchCall, caller: Caller, error: unknown) {
    const { code } = (error ?? {}) as { code?: string };
    if (code !== "closed" && code !== "cancelled") return caller.outlive(this.#place);
    caller.reject(error);
    if (code === "cancelled" && !call.attempts) this.#remove(job, error).catch(ignore);
  }

  async #remove(job: Job, error: unknown, only?: Stored["state"]) {
    job.parked = true;
    interrupt(job);
    const { record } = await this.#entries.update(job.record, (now) => (only && now.state !== only ? undefined : null));
    job.parked = false;
    if (record) this.#scheduler.consider(job);
    // An attempt in flight cannot be taken back, and its callers hear its outcome.
    else if (!job.call || job.call.failure) for (const caller of job.callers.splice(0)) caller.reject(error);
  }

  #find(id: string) {
    return this.#entries.ledger.jobs.get(id) ?? this.#scheduler.unanswered.get(id);
  }

  #hear({ changed = [], hurry = [], replaced, answered }: News) {
    for (const ref of changed) this.#entries.refresh(ref);
    for (const job of hurry.map((id) => this.#find(id))) if (job) this.#scheduler.hurry(job);
    const older = replaced && this.#find(replaced[0]);
    if (older?.callers.length && replaced) {
      const hand = () => {
        const heir = this.#find(replaced[1].id);
        if (heir) this.#scheduler.bequeath(older, heir);
        return heir;
      };
      if (!hand()) this.#entries.update(replaced[1]).then(hand, ignore);
    }
    const job = answered && this.#find(answered[0]);
    if (job?.callers.length && answered) {
      const responses = copies(unpack(answered[1]), job.callers.length);
      for (const [i, caller] of job.callers.splice(0).entries()) caller.resolve(responses[i] as Response);
      this.#scheduler.hurry(job);
    }
  }

  /**
   * The current owner's jobs as they are stored now, oldest first, with those that have no owner: all of them, or the
   * one with this `id`.
   */
  async #shown(id?: string): Promise<{ account: string; jobs: Job[] }> {
    const { name = "", owner } = this.#options;
    const [account] = await Promise.all([owner ? this.#account() : "", this.#entries.reload()]);
    void this.#scheduler.step();
    const accounts = account || !owner ? [account, accountOf(name, "")] : [];
    const jobs = [...this.#entries.ledger.jobs.values()]
      .filter(({ record }) => accounts.includes(record.account) && (id === undefined || record.id === id))
      .sort((a, b) => a.record.seq - b.record.seq);
    return { account, jobs };
  }

  readonly list = async (): Promise<OutboxEntry[]> => {
    const { account, jobs } = await this.#shown();
    for (const job of jobs)
      if (job.record.state === "waiting" && job.record.expiresAt <= Date.now()) this.#scheduler.hurry(job);
    return jobs.map(({ record }) => entryOf(record.account === account ? record : { ...record, reason: "unowned" }));
  };

  readonly retry = async (id?: string): Promise<void> => {
    if (!this.#options.owner) throw ownerError();
    const { ledger } = this.#entries;
    const outdated = ({ record: { state, reason, lines, account, seq } }: Job) =>
      state === "failed" &&
      (reason === "overtaken" ||
        lines.some((line) => overwrites(line) && (ledger.queue(line, account).at(-1)?.record.seq ?? 0) > seq));
    const { account, jobs: shown } = await this.#shown(id);
    const jobs = shown.filter((job) => id !== undefined || (job.record.account === account && !outdated(job)));
    const revive = (listed: Stored, now: Stored): Stored | undefined => {
      if (now.account !== listed.account) return; // Another user has just taken it.
      if (now.state === "waiting" && now.account === account)
        return now.notBefore ? { ...now, notBefore: 0 } : undefined;
      const owned = { ...now, account, expiresAt: Date.now() + MAX_AGE_MS };
      return { ...owned, state: "waiting", reason: undefined, queues: queuesOf(owned), notBefore: 0 };
    };
    await Promise.all(jobs.map(({ record }) => this.#entries.update(record, (now) => revive(record, now))));
    for (const job of jobs) this.#scheduler.hurry(job);
    this.#peers.post({ hurry: jobs.map(({ record }) => record.id) });
  };

  readonly clear = async (id?: string): Promise<void> => {
    const only = id === undefined ? "failed" : undefined;
    const { account, jobs } = await this.#shown(id);
    const chosen = jobs.filter(({ record }) => !only || (record.state === only && record.account === account));
    const error = outboxError("removed", "the write was cleared from the outbox");
    await Promise.all(chosen.map((job) => this.#remove(job, error, only)));
  };

  readonly subscribe = (listener: () => void): (() => void) => {
    if (typeof listener !== "function")
      throw new TypeError(`flyball: the listener must be a function, but got ${listener}`);
    this.#entries.subscribers.add(listener);
    return () => void this.#entries.subscribers.delete(listener);
  };

  /** The governor has closed. Calls on their way into storage get there, and attempts in flight are seen out. */
  async close(): Promise<void> {
    this.#host.tracers.delete(this.#trace);
    globalThis.removeEventListener?.("online", this);
    globalThis.removeEventListener?.("focus", this);
    const jobs = [...this.#entries.ledger.jobs.values()];
    const inFlight = new Set(jobs.flatMap(({ call, callers }) => (call?.phase === SENT ? callers : [])));
    const finished = this.#scheduler.finish();
    // A closed governor refuses any call with the error that these callers are due.
    const error = await this.#place("http://localhost").response.catch((error) => error);
    for (const caller of this.#callers) if (!inFlight.has(caller)) caller.reject(error);
    await finished;
    for (const caller of this.#callers) caller.reject(error);
    this.#peers.close();
    this.#entries.database.close();
  }
}
