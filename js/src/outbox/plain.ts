import type { FetchCall } from "../call/fetch-call.js";
import { HELD, SENT, WAITING } from "./flags.js";
import type { Job, Ledger } from "./ledger.js";

interface Place {
  turn: number;
  lines: string[];
}

const meet = (a: string[], b: string[]) => a.some((line) => b.includes(line));

/**
 * Keeps order between entries and the calls that are not durable but share a key or URL with them. The governor
 * cannot: an entry has no call in it between rounds, nor when it comes from an earlier visit.
 */
export class PlainCalls {
  /** Durable calls that are not stored yet. */
  readonly arriving = new Map<FetchCall, Place>();
  readonly #ledger: Ledger;
  readonly #unfinished = new Map<FetchCall, Place>();
  readonly #held = new Map<FetchCall, Place>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  get holding(): boolean {
    return this.#held.size > 0;
  }

  /** Whether a call on these lines might have to wait. Whose entries count is only known later. */
  mayWait(lines: string[]): boolean {
    return lines.some((line) => this.#ledger.uses(line)) || this.#arrivesBefore({ lines, turn: Infinity });
  }

  #arrivesBefore({ lines, turn }: Place) {
    for (const earlier of this.arriving.values()) if (earlier.turn < turn && meet(earlier.lines, lines)) return true;
    return false;
  }

  add(call: FetchCall, place: Place): void {
    this.#unfinished.set(call, place);
    if (call.flags & HELD) this.#held.set(call, place);
  }

  /** A call has been answered or its caller told. Returns its lines. */
  note(call: FetchCall): string[] | undefined {
    const lines = this.#unfinished.get(call)?.lines;
    if (lines) queueMicrotask(() => this.#isOver(call));
    return lines;
  }

  #isOver(call: FetchCall) {
    if (call.phase === WAITING || call.phase === SENT) return false;
    this.#unfinished.delete(call);
    this.#held.delete(call);
    return true;
  }

  /** Lets go the calls that no entry of `account` is ahead of. */
  release(account: string): void {
    for (const [call, place] of this.#held) {
      const ahead = (line: string) => this.#ledger.queue(line, account).some(({ turn }) => turn < place.turn);
      if (this.#isOver(call) || place.lines.some(ahead) || this.#arrivesBefore(place)) continue;
      this.#held.delete(call);
      call.proceed(undefined);
    }
  }

  /** Whether a job that has no place in the governor's own order must wait for a plain call. */
  precede({ record, turn, local }: Job): boolean {
    if (!record.lines.length) return false;
    for (const [call, place] of this.#unfinished) {
      const earlier = call.phase === SENT || (local && place.turn < turn);
      if (!this.#isOver(call) && earlier && meet(place.lines, record.lines)) return true;
    }
    return false;
  }
}
