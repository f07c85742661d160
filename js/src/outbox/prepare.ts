import { entryOf, type Stored } from "./format.js";
import { type Item, meet } from "./item.js";
import type { Outcomes } from "./outcomes.js";
import type { Parts } from "./parts.js";

/** The app's callbacks run in a slot, which they may themselves be waiting for if they use the governor. */
const PREPARE_MS = 10_000;

const NOT_NOW = new DOMException("flyball: this write is not this page's to send now", "AbortError");

/** Runs before each attempt. Whatever stops it is no `TypeError`, which would count against the server. */
export async function prepare(parts: Parts, outcomes: Outcomes, item: Item): Promise<RequestInit> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`it took over ${PREPARE_MS} ms`)), PREPARE_MS);
  });
  try {
    return await Promise.race([requestOf(parts, outcomes, item), late]);
  } catch (cause) {
    if (cause === NOT_NOW) throw cause;
    const error = new Error(`flyball: a durable write waits, since it could not be prepared: ${cause}`, { cause });
    if (!item.nextAt) console.warn(error.message);
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

async function requestOf(parts: Parts, outcomes: Outcomes, item: Item): Promise<RequestInit> {
  const { options, entries, peers, port } = parts;
  await item.owned;
  const { account, init, seq } = item.record;
  const headers = new Headers(init?.headers);
  // The owner is checked on both sides of `headers`, which may take long enough for someone else to sign in.
  if (options.headers) {
    if ((await parts.account()) !== account) throw NOT_NOW;
    for (const field of new Headers(await options.headers(entryOf(item.record)))) headers.set(...field);
  }
  // A write that this one has replaced must be gone first, or its replay would undo this one.
  const older = [...outcomes.replaced].filter((other) => meet(other, item));
  if ((await Promise.all(older.map((other) => outcomes.removeReplaced(other)))).includes(false)) throw NOT_NOW;
  // One that is not stored yet is being sent as the page is left.
  const trusted = !seq || (item.storedIn === peers.stretch() && entries.isWaiting(item));
  const stored = trusted ? {} : await claim(parts, item);
  if ((await parts.account()) !== account || port.host.closed) throw NOT_NOW;
  return { ...stored, headers };
}

/** Takes or confirms the lease, and reads the request in the same transaction. */
async function claim({ entries, peers }: Parts, item: Item): Promise<RequestInit> {
  const holder = peers.enter();
  const { account } = item.record;
  const due = (now: Stored) =>
    now.state === "waiting" && now.account === account && now.notBefore <= Date.now() && now.expiresAt > Date.now();
  const { record, request } = await entries.update(
    item.record,
    (now) => (due(now) && now.holder !== holder && peers.yields(now.holder) ? { ...now, holder } : undefined),
    true,
  );
  if (!request || record?.holder !== holder || !due(record)) throw NOT_NOW;
  const { attemptTimeout: _, announce: __, ...init } = request.init;
  return { ...init, body: request.body };
}
