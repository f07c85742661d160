import { type Call, type CallHost, type Engine, WAITING } from "../call/call.js";
import { now, setTimer, type Timer } from "../call/clock.js";
import * as C from "../call/constants.js";
import { GovernorError, type GovernorErrorCode } from "../call/errors.js";
import type { FetchCall } from "../call/fetch-call.js";
import type { WaitReason } from "../call/types.js";
import type { Outcome } from "../call/verdict.js";
import { type Remembered, recall, remembers } from "./memory.js";
import { isHttp1, originOf } from "./protocol.js";
import { Slots } from "./slots.js";

/** A quota with under ten left, in any dialect: too close to go on without the core. */
const LOW_QUOTA = /(remaining[^:=]*[:=]|; *r=) *\d\b/i;
/** How many of the latest responses with hints are kept for the core. */
const MAX_OVERHEARD = 8;

interface Scope {
  waiting: Set<Call>;
  /** The waiting calls that may go before the rest: they were made by themselves, or by a call that holds a slot. */
  ahead: Set<Call>;
  active: Set<Call>;
  /** Missing where the number of slots is fixed. */
  slots?: Slots;
  arrivedAt: number;
  /** Since the last success, while the core may still come. A refusal counts as three. */
  failures: number;
  /** The server has spoken of a limit, which only the core can weigh. */
  stopped?: boolean;
}

interface Entry {
  scope: Scope;
  place: number;
  /** The lines on which it must be first to go. */
  lines: string[];
  alone: boolean;
  timer?: Timer;
}

/**
 * Stands in for the core while it loads, or if it fails. It keeps to the slots, to order and to `latest`, and does
 * nothing clever: while the core may still come, whatever needs more than that waits for it.
 */
export class Fallback implements Engine {
  readonly overheard: [Call, Outcome][] = [];
  readonly #host: CallHost;
  readonly #loading: boolean;
  readonly #entries = new Map<Call, Entry>();
  readonly #scopes = new Map<string, Scope>();
  readonly #lines = new Map<string, Set<Call>>();
  readonly #reads = new Map<string | undefined, Set<Call>>();
  readonly #groups = new Map<string | undefined, Set<Call>>();
  readonly #lingering = new Set<Call>();
  /** Calls under a limit that an earlier page met go one at a time. */
  readonly #remembered: Remembered[];
  #probe?: Call;
  #place = 0;
  /** The outbox has a bound of its own. */
  readonly #stored = new Set<Call>();
  #timer?: Timer;
  #timerAt = Infinity;

  constructor(host: CallHost, loading: boolean) {
    this.#host = host;
    this.#loading = loading;
    this.#remembered = loading && remembers(host.options) ? recall() : [];
  }

  submit(call: Call): void {
    const { flags, phase, url, madeAt } = call;
    const { latest, serial, group } = call.options;
    const name = flags & C.TASK ? call.scope : `/${call.scope || originOf(url)}`;
    const scope: Scope = this.#scopes.get(name) ?? {
      waiting: new Set(),
      ahead: new Set(),
      active: new Set(),
      slots: flags & C.TASK || this.#host.options.concurrency ? undefined : new Slots(),
      arrivedAt: -Infinity,
      failures: 0,
    };
    const { slots, waiting, active } = scope;
    const lines = [
      serial !== undefined && `s${serial}`,
      flags & C.ORDERED && `u${url.split("#")[0]} ${call.range}`,
      flags & C.WRITE && latest !== undefined && `w${latest}`,
    ];
    const entry = {
      scope,
      place: ++this.#place,
      lines: phase === WAITING || phase === C.SENT ? (lines.filter(Boolean) as string[]) : [],
      alone: !!slots && madeAt - scope.arrivedAt >= C.ALONE_MS,
    };
    scope.arrivedAt = madeAt;
    this.#scopes.set(name, scope);
    this.#entries.set(call, entry);
    (phase === WAITING ? waiting : active).add(call);
    if (phase === WAITING && (entry.alone || flags & C.NESTED || (flags & C.MAY_BE_NESTED && !url)))
      scope.ahead.add(call);
    if (slots) {
      slots.newest = entry.place;
      if (waiting.size + active.size > C.SCREENFUL && !entry.alone) slots.jobThrough = entry.place;
    }
    for (const key of entry.lines) {
      // After a trap: a write still waiting ahead of one that was sent had collapsed into it, and must not undo it.
      if (phase === C.SENT) for (const older of this.#lines.get(key) ?? []) this.#leave(older, "superseded");
      join(this.#lines, key, call);
    }
    if (latest !== undefined && !(flags & C.WRITE)) {
      for (const older of this.#reads.get(latest) ?? [])
        if (!(flags & C.PRIVATE) || older.credential === call.credential) this.#leave(older, "superseded");
      join(this.#reads, latest, call);
    }
    if (group !== undefined) join(this.#groups, group, call);
    this.#arm(call);
    if (flags & C.DURABLE) this.#stored.add(call);
    else if (phase === WAITING && this.#host.queued - this.#stored.size > this.#host.maxQueue) {
      call.stepAtHome();
      if (call.phase === WAITING) this.#leave(call, "queue-full");
    }
  }

  #arm(call: Call, cap = Infinity) {
    const entry = this.#entries.get(call) as Entry;
    const { timeout = Infinity, attemptTimeout = Infinity } = call.options;
    // An attempt's timeout is a retry, and so the core's business, if the core may come and the call allows one.
    const timed = call.phase === C.SENT && (!this.#loading || call.retry.limit === 0);
    const at = call.failure ? cap : Math.min(call.madeAt + timeout, timed ? call.sentAt + attemptTimeout : cap);
    entry.timer?.stop();
    if (at === Infinity) return;
    entry.timer = setTimer(at, () => {
      if (call.failure) this.#end(call);
      else this.#leave(call, "timeout");
      this.#host.step();
    });
  }

  #leave(call: Call | undefined, code?: GovernorErrorCode) {
    const entry = call && this.#entries.get(call);
    if (!entry) return;
    if (code) call.fail(new GovernorError(code));
    // A write that others are ordered behind is left to finish, unless it is an upload that its caller stops.
    const finishes = call.flags & (code === "timeout" ? C.WRITE | C.TASK : C.LIGHT | C.TASK);
    if (call.phase === C.SENT && finishes && entry.lines.length && !call.outcome) this.#arm(call, now() + C.ABANDON_MS);
    else this.#end(call);
  }

  #end(call: Call) {
    call.discard();
    this.#forget(call);
  }

  #leaveLines(call: Call, entry: Entry) {
    for (const key of entry.lines.splice(0)) part(this.#lines, key, call);
  }

  #forget(call: Call) {
    const entry = this.#entries.get(call);
    if (!entry) return;
    const { waiting, ahead, active } = entry.scope;
    this.#leaveLines(call, entry);
    entry.timer?.stop();
    for (const holder of [waiting, ahead, active, this.#entries, this.#lingering, this.#stored]) holder.delete(call);
    part(this.#reads, call.options.latest, call);
    part(this.#groups, call.options.group, call);
    call.forget();
  }

  finish(call: Call): void {
    const entry = this.#entries.get(call);
    const { outcome } = call;
    if (!entry || !outcome) return;
    const { status, fields, facts } = outcome;
    const { scope } = entry;
    if (call.failure) {
      this.#end(call);
      return;
    }
    const told =
      facts & C.REFUSAL || (status >= 400 && /retry|^body/m.test(fields)) || (status === 403 && LOW_QUOTA.test(fields));
    const troubled = call.url && (told || (C.TROUBLED as readonly number[]).includes(status));
    scope.slots?.answered(!troubled, scope.waiting.size > 0, now());
    if (this.#loading) {
      // A failure speaks only for its own request, whose retry waits for the core without a slot.
      scope.failures = troubled ? scope.failures + (status === 429 ? 3 : 1) : 0;
      scope.stopped ||= !!told || LOW_QUOTA.test(fields);
      const wanted =
        troubled ||
        facts & (C.RETRY_ASKED | C.REFUSAL) ||
        (call.flags & C.TASK ? status === C.THREW : status === 409 && call.flags & C.KEYED);
      const unjudged = call.flags & C.DURABLE && !(outcome.value as Response)?.ok;
      if (unjudged || (wanted && call.retry.limit !== 0 && !(facts & C.RETRY_DENIED))) {
        scope.active.delete(call);
        return;
      }
      if (fields && this.overheard.push([call, { ...outcome, value: 0 }]) > MAX_OVERHEARD) this.overheard.shift();
    }
    if (call.flags & C.DURABLE) {
      call.flags |= C.HELD;
      (call as FetchCall).entryHooks?.judged();
      call.discard();
      scope.active.delete(call);
      scope.waiting.add(call);
      return;
    }
    this.#leaveLines(call, entry);
    call.deliver();
    if (status < 0) this.#forget(call);
    else this.#arm(call);
  }

  release(call: Call, body: number): void {
    const { latest, timeout } = call.options;
    if (body === C.STREAMING) {
      if (!this.#host.options.concurrency) this.#entries.get(call)?.scope.active.delete(call);
    } else if (body || (latest ?? timeout) === undefined) this.#forget(call);
    else if (this.#entries.get(call)?.scope.active.delete(call) !== undefined) this.#lingering.add(call);
    for (const oldest of this.#lingering) {
      if (this.#lingering.size <= C.MAX_LINGERING) break;
      this.#forget(oldest);
    }
  }

  abort(call: Call): void {
    this.#leave(call);
  }

  update(): void {}

  requeue(call: Call): void {
    for (const key of this.#entries.get(call)?.lines ?? []) {
      part(this.#lines, key, call);
      join(this.#lines, key, call);
    }
  }

  rush(call: Call, urgency?: number): void {
    const entry = this.#entries.get(call);
    call.options.debounce = 0;
    if (!entry || urgency !== C.LEAVING) return;
    const ahead = entry.lines
      .flatMap((key) => [...(this.#lines.get(key) as Set<Call>)])
      .filter((other) => other !== call);
    if (ahead.some((other) => other.flags & C.DURABLE || (call.options.serial ?? other.options.serial) !== undefined))
      return;
    for (const other of call.method === "PUT" ? ahead : []) {
      if (other.phase !== C.SENT || other.url !== call.url) continue;
      other.fail(new GovernorError("overtaken"));
      this.#end(other);
    }
    this.#start(call, entry);
  }

  #start(call: Call, { scope: { slots, waiting, ahead, active }, place }: Entry) {
    slots?.took(place, active.size, this.#host.now);
    waiting.delete(call);
    ahead.delete(call);
    active.add(call);
    if (this.#isRemembered(call)) this.#probe = call;
    call.start(0);
    if (this.#entries.has(call)) this.#arm(call);
  }

  steer(order: number, key?: string): void {
    const lines = [this.#reads.get(key), this.#lines.get(`w${key}`), this.#lines.get(`s${key}`), this.#groups.get(key)];
    for (const call of key === undefined ? [...this.#entries.keys()] : lines.flatMap((line) => [...(line ?? [])])) {
      const { flags, options, phase } = call;
      const ahead = this.#entries.get(call)?.scope.ahead;
      if (order === C.FLUSH) {
        if (options.latest === key) this.rush(call);
      } else if (order === C.CANCEL) {
        const stoppable = key !== undefined && (!(flags & C.WRITE) || (options.group === key && phase === C.SENT));
        const spared = flags & (key === undefined || phase ? C.DURABLE : C.REPEATED);
        if ((phase === WAITING || stoppable) && !spared) this.#leave(call, "cancelled");
      } else if (order < C.FLUSH) {
        options.priority = (["high", "auto", "low"] as const)[order];
        if (phase === WAITING) ahead?.[order ? "delete" : "add"](call);
      }
    }
  }

  #isRemembered({ scope, url }: Call) {
    return this.#remembered.some(([key, path]) => (scope ? key[0] === "#" : url.startsWith(key + path)));
  }

  why(call: Call): WaitReason | undefined {
    const entry = this.#entries.get(call);
    if (call.flags & C.HELD) return "storage";
    const { paused } = this.#host;
    const { latest, serial, group } = call.options;
    if (paused.size && [undefined, latest, serial, group].some((key) => paused.has(key))) return "suspended";
    const probing = this.#probe?.phase === C.SENT && this.#isRemembered(call);
    if (
      this.#loading &&
      (probing || entry?.scope.stopped || this.#host.options.rate || Number(call.options.debounce) > 0)
    )
      return "core";
    return entry?.lines.some((key) => this.#lines.get(key)?.values().next().value !== call) ? "order" : "slot";
  }

  /** When a call will have a slot, if no attempt ends first. */
  #slotAt(call: Call, { scope, place, alone }: Entry) {
    const { slots, active } = scope;
    if (call.flags & C.NESTED) return 0;
    if (slots) {
      if (active.size >= C.DEFAULT_SLOTS) slots.http1 ??= isHttp1(call.url);
      if (!alone) return slots.at(place, active.size);
      return slots.http1 && active.size >= C.DEFAULT_SLOTS ? call.madeAt + C.STALL_MS : 0;
    }
    const over = active.size - (this.#host.options.concurrency ?? C.DEFAULT_SLOTS);
    if (over < 0) return 0;
    return call.flags & C.MAY_BE_NESTED && !call.url && over < C.MAX_NESTED
      ? ([...active].pop() as Call).sentAt + C.STALL_MS
      : Infinity;
  }

  step(): void {
    let wakeAt = Infinity;
    for (const [name, scope] of this.#scopes) {
      const { waiting, ahead, active } = scope;
      // A job whose calls have begun to fail is the core's to judge.
      const failing = scope.failures >= C.DEFAULT_SLOTS && waiting.size > C.SCREENFUL;
      for (const line of scope.stopped ? [] : failing ? [ahead] : [ahead, waiting]) {
        for (const call of line) {
          if (this.why(call) !== "slot") continue;
          const entry = this.#entries.get(call) as Entry;
          const at = this.#slotAt(call, entry);
          this.#host.now = now();
          if (at > this.#host.now) {
            wakeAt = Math.min(wakeAt, at);
            if (line.size > C.SCREENFUL) break;
            continue;
          }
          this.#start(call, entry);
        }
      }
      if (!waiting.size && !active.size && !scope.stopped) this.#scopes.delete(name);
    }
    if (wakeAt === this.#timerAt) return;
    this.#timer?.stop();
    this.#timerAt = wakeAt;
    if (wakeAt === Infinity) return;
    this.#timer = setTimer(wakeAt, () => {
      this.#timerAt = 0;
      this.#host.step();
    });
  }

  stop(): void {
    for (const { timer } of this.#entries.values()) timer?.stop();
    this.#timer?.stop();
    this.#entries.clear();
    this.#scopes.clear();
  }

  followed = () => false;
  scopes = () => [];
}

function join<K>(lines: Map<K, Set<Call>>, key: K, call: Call) {
  lines.set(key, (lines.get(key) ?? new Set<Call>()).add(call));
}

function part<K>(lines: Map<K, Set<Call>>, key: K, call: Call) {
  const line = lines.get(key);
  if (line?.delete(call) && !line.size) lines.delete(key);
}
