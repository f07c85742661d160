import type { FetchCall } from "../call/fetch-call.js";
import type { Caller } from "./caller.js";
import type { Stored } from "./format.js";

/** An entry, with what only this page knows about it. */
export interface Item {
  /** Its `seq` is 0 until it is stored. */
  record: Stored;
  /** Who waits for its outcome: its own caller, and those of the writes that it replaced. */
  callers: Caller[];
  /** A caller in another tab may be waiting for it. */
  awaitedElsewhere: boolean;
  call?: FetchCall;
  /** Changes to its entry that are under way. */
  busy: number;
  /** When this page's engine would send it next, and the time that the engine was last told, since the epoch. */
  nextAt: number;
  toldAt?: number;
  /** The stretch, as `Peers` numbers them, in which it was stored here, while its call still has the body. */
  storedIn?: number;
  /** Resolves once a new entry's account is known. */
  owned?: Promise<unknown>;
  /** Its last answer, which its callers get if it is overtaken. */
  response?: Response;
  replacedBy?: Item;
  cancelled?: boolean;
  timer?: ReturnType<typeof setTimeout>;
}

export const newItem = (record: Stored, caller?: Caller): Item => ({
  record,
  callers: caller ? [caller] : [],
  awaitedElsewhere: !caller,
  busy: 0,
  nextAt: 0,
});

/** Whether two entries go in order. */
export const meet = (a: Item, b: Item): boolean => a.record.lines.some((line) => b.record.lines.includes(line));
