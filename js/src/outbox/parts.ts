import type { Entries } from "./entries.js";
import type { Item } from "./item.js";
import type { Peers } from "./peers.js";
import type { Port } from "./port.js";
import type { OutboxOptions } from "./types.js";

/** What the parts of one governor's outbox have in common. */
export interface Parts {
  readonly options: OutboxOptions;
  readonly entries: Entries;
  readonly peers: Peers;
  readonly port: Port;
  /** Whose entries may be sent now, or `""` if nobody is signed in. */
  account(): Promise<string>;
  /** Something has changed for an item. */
  consider(item: Item): void;
}
