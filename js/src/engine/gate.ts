import type { Engine, Owner } from "../call/call.js";
import { type Call, type Outcome, WAITING } from "../call/call.js";
import {
  ABANDON_MS,
  DEFAULT_SLOTS,
  HELD,
  MAX_LINGERING,
  ORDERED,
  RETRY_ASKED,
  SENT,
  TASK,
  THREW,
  TROUBLED,
  TROUBLED_IF_SIGNALLED,
  WRITE,
} from "../call/constants.js";
import { GovernorError, type GovernorErrorCode } from "../call/errors.js";
import type { WaitReason } from "../call/types.js";

/** A quota with under ten left, in any dialect: too close to go on without the core. */
const LOW_QUOTA = /(remaining[^:=]*[:=]|; *r=) *\d\b/i;
/** How many of the latest responses with hints are kept for the core. */
const MAX_OVERHEARD = 8;

interface Scope {
  waiting: Set<Call>;
  active: Set<Call>;
  /** Something has happened that only the core can weigh. */
  stopped?: boolean;
}

interface Entry {
  scope: Scope;
  /** The lines on which it must be first to go. */
  lines: string[];
  timer?: ReturnType<typeof setTimeout>;
}

/**
 * Stands in for the core while it loads, or if it fails. It keeps to the slots, to order and to `latest`, and does
 * nothing clever: while the core may still come, whatever needs more than that waits for it.
 */
export class Gate implements Engine {
  readonly overheard: [Call, Outcome][] = [];
  readonly #host: Owner;
  readonly #loading: boolean;
  readonly #entries = new Map<Call, Entry>();
  readonly #scopes = new Map<string, Scope>();
  readonly #lines = new Map<string, Set<Call>>();
  readonly #reads = new Map<string, Call>();
  readonly #lingering = new Set<Call>();

  constructor(host: Owner, loading: boolean) {
    this.#host = host;
    this.#loading = loading;
  }

  submit(call: Call): void {
    const { flags, phase, url } = call;
    const { latest, serial } = call.options;
    const name = flags & TASK ? "" : `/${call.scope || url.split("/", 3)[2]}`;
    const scope = this.#scopes.get(name) ?? { waiting: new Set(), active: new Set() };
    const lines = [
      serial !== undefined && `s${serial}`,
      flags & ORDERED && `u${url.split("#")[0]}`,
      flags & WRITE && latest !== undefined && `w${latest}`,
    ];
    const entry = { scope, lines: phase === WAITING || phase === SENT ? (lines.filter(Boolean) as string[]) : [] };
    this.#scopes.set(name, scope);
    this.#entries.set(call, entry);
    (phase === WAITING ? scope.waiting : scope.active).add(call);
    for (const key of entry.lines) {
      // After a trap: a write still waiting ahead of one that was sent had collapsed into it, and must not undo it.
      if (phase === SENT) for (const older of this.#lines.get(key) ?? []) this.#leave(older, "superseded");
      this.#lines.set(key, (this.#lines.get(key) ?? new Set<Call>()).add(call));
    }
    if (latest !== undefined && !(flags & WRITE)) {
      this.#leave(this.#reads.get(latest), "superseded");
      this.#reads.set(latest, call);
    }
    this.#arm(call);
    if (phase === WAITING && this.#host.queued > this.#host.maxQueue) {
      this.step();
      if (call.phase === WAITING) this.#leave(call, "queue-full");
    }
  }

  #arm(call: Call, cap = Infinity) {
    const entry = this.#entries.get(call) as Entry;
    const { timeout = Infinity, attemptTimeout = Infinity } = call.options;
    // An attempt's timeout is a retry, and so the core's business, if the core may come and the call allows one.
    const timed = call.phase === SENT && (!this.#loading || call.retry.limit === 0);
    const at = call.failure ? cap : Math.min(call.madeAt + timeout, timed ? call.sentAt + attemptTimeout : cap);
    const delay = Math.ceil(at - performance.now());
    clearTimeout(entry.timer);
    if (delay < 2 ** 31) {
      entry.timer = setTimeout(() => {
        if (call.failure) this.#end(call);
        else this.#leave(call, "timeout");
        this.#host.step();
      }, delay);
    }
  }

  #leave(call: Call | undefined, code?: GovernorErrorCode) {
    const entry = call && this.#entries.get(call);
    if (!entry) return;
    if (code) call.fail(new GovernorError(code));
    // A write that others are ordered behind is left to finish.
    if (call.phase === SENT && call.flags & (WRITE | TASK) && entry.lines.length && !call.outcome)
      this.#arm(call, performance.now() + ABANDON_MS);
    else this.#end(call);
  }

  #end(call: Call) {
    call.discard();
    this.#forget(call);
  }

  #leaveLines(call: Call, entry: Entry) {
    for (const key of entry.lines.splice(0)) {
      const line = this.#lines.get(key);
      if (line?.delete(call) && !line.size) this.#lines.delete(key);
    }
  }

  #forget(call: Call) {
    const entry = this.#entries.get(call);
    if (!entry) return;
    const latest = call.options.latest as string;
    this.#leaveLines(call, entry);
    clearTimeout(entry.timer);
    for (const holder of [entry.scope.waiting, entry.scope.active, this.#entries, this.#lingering]) holder.delete(call);
    if (this.#reads.get(latest) === call) this.#reads.delete(latest);
    call.forget();
  }

  finish(call: Call): void {
    const entry = this.#entries.get(call);
    const { outcome } = call;
    if (!entry || !outcome) return;
    const { status, fields } = outcome;
    if (call.failure) {
      this.#end(call);
      return;
    }
    if (this.#loading && call.url) {
      const troubled = ((fields ? TROUBLED_IF_SIGNALLED : TROUBLED) as readonly number[]).includes(status);
      entry.scope.stopped ||= troubled || LOW_QUOTA.test(fields);
      if (troubled && call.retry.limit !== 0) return;
      if (fields && this.overheard.push([call, { ...outcome, value: 0 }]) > MAX_OVERHEARD) this.overheard.shift();
    }
    if (
      this.#loading &&
      call.retry.limit !== 0 &&
      (outcome.facts & RETRY_ASKED || (call.flags & TASK && status === THREW))
    )
      return;
    this.#leaveLines(call, entry);
    call.deliver();
    if (status < 0) this.#forget(call);
    else this.#arm(call);
  }

  release(call: Call, bodyDone: boolean): void {
    const { latest, timeout } = call.options;
    if (bodyDone || (latest ?? timeout) === undefined) this.#forget(call);
    else if (this.#entries.get(call)?.scope.active.delete(call)) this.#lingering.add(call);
    for (const oldest of this.#lingering) {
      if (this.#lingering.size <= MAX_LINGERING) break;
      this.#forget(oldest);
    }
  }

  abort(call: Call): void {
    this.#leave(call);
  }

  proceed(): void {}

  rush(call: Call): void {
    call.options.debounce = 0;
  }

  #callsOn(key: string): Call[] {
    return [
      this.#reads.get(key) ?? [],
      [...(this.#lines.get(`w${key}`) ?? [])],
      [...(this.#lines.get(`s${key}`) ?? [])],
    ].flat();
  }

  cancel(key: string): void {
    for (const call of this.#callsOn(key))
      if (!(call.flags & WRITE) || call.phase === WAITING) this.#leave(call, "cancelled");
  }

  flush(key: string): void {
    for (const call of this.#callsOn(key)) if (call.options.latest === key) this.rush(call);
  }

  why(call: Call): WaitReason | undefined {
    const entry = this.#entries.get(call);
    if (call.flags & HELD) return "storage";
    if (this.#loading && (entry?.scope.stopped || this.#host.options.rate || Number(call.options.debounce) > 0))
      return "core";
    return entry?.lines.some((key) => this.#lines.get(key)?.values().next().value !== call) ? "order" : "slot";
  }

  step(): void {
    const { concurrency = DEFAULT_SLOTS } = this.#host.options;
    for (const [name, scope] of this.#scopes) {
      const { waiting, active } = scope;
      for (const call of waiting) {
        if (active.size >= concurrency || scope.stopped) break;
        if (this.why(call) !== "slot") continue;
        waiting.delete(call);
        active.add(call);
        this.#host.now = performance.now();
        call.start(0);
        if (this.#entries.has(call)) this.#arm(call);
      }
      if (!waiting.size && !active.size && !scope.stopped) this.#scopes.delete(name);
    }
  }

  stop(): void {
    for (const { timer } of this.#entries.values()) clearTimeout(timer);
    this.#entries.clear();
    this.#scopes.clear();
  }

  followed = () => false;
  scopes = () => [];
}
