import type { OutboxEntry } from "flyball";
import { forget, labelOf, type Queued, queued, reasons, unsent, unsentListed } from "./pending.js";
import { type ReadOptions, Rejection, read, readCity, sleep } from "./read.js";

interface Booking {
  id: number;
  city: number;
  nights: number;
  ref: string;
}

export interface Row {
  label: string;
  state: "waiting" | "saved" | "failed";
  why?: string;
  /** Set while it is in the outbox. */
  entry?: OutboxEntry;
  ref?: string;
}

/** The newest so many of those saved are listed. */
const MAX_LISTED = 12;
/** The wait between looks at the list while a booking is queued. It doubles. */
const POLL_MS = { first: 50, most: 2000 };

/** One account's bookings, wherever each has got to. */
export class Account {
  /** How many are saved, or undefined until the list has loaded. */
  total: number | undefined;
  /** Why the list is not up to date, or "". */
  trouble = "";
  #saved: Row[] = [];
  #lastId = 0;
  readonly #savedRefs = new Set<string>();
  /** Those that the server queued and then gave up on. */
  readonly #lostRefs = new Set<string>();
  #following: AbortController | undefined;

  constructor(
    readonly name: string,
    private readonly onChange: () => void,
  ) {}

  /** One for each booking, newest first. */
  get rows(): Row[] {
    const inQueue = this.#queued.map(({ label, ref }): Row => {
      if (!this.#lostRefs.has(ref)) return { label, state: "waiting" };
      return { label, state: "failed", why: "The server could not save it.", ref };
    });
    const inOutbox = unsent
      .filter(({ account, ref }) => account === this.name && !queued.has(ref) && !this.#savedRefs.has(ref))
      .map(({ label, entry }): Row => ({ label, state: entry.state, why: reasons.get(entry.id), entry }));
    return [...this.#saved, ...inQueue, ...inOutbox].reverse();
  }

  /** Reads the list, and again until nothing is queued. */
  async follow(): Promise<void> {
    this.close();
    this.#following = new AbortController();
    const { signal } = this.#following;
    const options = { signal, onTrouble: (why: string) => this.#complain(`${why} Still trying…`) };
    try {
      await unsentListed;
      for (let wait = POLL_MS.first; ; wait = Math.min(wait * 2, POLL_MS.most)) {
        await this.#readNew(options);
        const oldest = this.#queued.find(({ ref }) => !this.#lostRefs.has(ref));
        if (!oldest) return;
        if (wait === POLL_MS.most && (await isLost(oldest, options))) this.#lostRefs.add(oldest.ref);
        await sleep(wait);
      }
    } catch (error) {
      if (!signal.aborted) this.#complain((error as Error).message);
    }
  }

  close(): void {
    this.#following?.abort();
  }

  get #queued() {
    return [...queued.values()]
      .filter(({ account, ref }) => account === this.name && !this.#savedRefs.has(ref))
      .sort((a, b) => a.createdAt - b.createdAt);
  }

  async #readNew(options: ReadOptions) {
    const added: Booking[] = [];
    for (let after: number | undefined = this.#lastId; after !== undefined; ) {
      const query = new URLSearchParams({ account: this.name, after: String(after) });
      const page: { bookings: Booking[]; after?: number } = await read(`/api/bookings?${query}`, options);
      added.push(...page.bookings);
      after = page.after;
    }
    const rows = await Promise.all(
      added.slice(-MAX_LISTED).map(
        async ({ city, nights }): Promise<Row> => ({
          label: labelOf(await readCity(city, options), nights),
          state: "saved",
        }),
      ),
    );
    options.signal?.throwIfAborted();

    this.#saved = [...this.#saved, ...rows].slice(-MAX_LISTED);
    this.#lastId = added.at(-1)?.id ?? this.#lastId;
    this.total = (this.total ?? 0) + added.length;
    this.trouble = "";
    for (const { ref } of added) this.#savedRefs.add(ref);
    for (const ref of queued.keys()) if (this.#savedRefs.has(ref)) forget(ref);
    this.onChange();
  }

  #complain(trouble: string) {
    this.trouble = trouble;
    this.onChange();
  }
}

/** Whether its job is dead, or unknown to the server. */
async function isLost({ statusUrl }: Queued, options: ReadOptions): Promise<boolean> {
  try {
    return (await read<{ state: string }>(statusUrl, options)).state === "dead";
  } catch (error) {
    if (error instanceof Rejection) return true;
    throw error;
  }
}
