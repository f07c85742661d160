import { OUTBOX_DATABASE } from "./database-name.js";
import { storageError } from "./errors.js";
import { FORMAT_VERSION, initOf, type Stored, type StoredRequest } from "./format.js";

const STORES = ["entries", "requests"];

export type Ref = Pick<Stored, "id" | "seq">;

/** Returns the record to put, `null` to delete it, or `undefined` to leave it. Plain `null` deletes it unread. */
export type Change = ((record: Stored) => Stored | null | undefined) | null;

/** An entry as a transaction left it. */
export interface Found {
  /** Missing if it is not stored. */
  record?: Stored;
  changed?: boolean;
  request?: StoredRequest;
}

interface Update {
  ref: Ref;
  change?: Change;
  withRequest?: boolean;
  resolve(found: Found): void;
  reject(error: unknown): void;
}

/** The outbox's IndexedDB database. Every failure is an `OutboxError`. */
export class Database {
  #connection?: Promise<IDBDatabase>;
  #updates: Update[] = [];
  /** Updates are under way. */
  updating = false;
  #closed = false;
  /** The database may have been deleted and made again, which gives out the same numbers. */
  #renumbered = false;
  readonly #lost: () => void;

  /** `lost` is called when the connection is. */
  constructor(lost: () => void) {
    this.#lost = lost;
  }

  #open(): Promise<IDBDatabase> {
    return new Promise((resolve, reject) => {
      const opening = indexedDB.open(OUTBOX_DATABASE, FORMAT_VERSION);
      opening.onupgradeneeded = () => {
        const entries = opening.result.createObjectStore("entries", { keyPath: "seq", autoIncrement: true });
        entries.createIndex("queues", "queues", { multiEntry: true });
        opening.result.createObjectStore("requests");
      };
      opening.onerror = () => reject(opening.error);
      opening.onsuccess = () => {
        const connection = opening.result;
        // Never stands in the way of a newer version, or of the user clearing the site's data.
        connection.onversionchange = connection.onclose = () => {
          connection.close();
          this.#connection = undefined;
          this.#renumbered = true;
          this.#lost();
        };
        resolve(connection);
      };
    });
  }

  /** Resolves with what `work` returned, once it is committed. */
  async #transact<T>(
    mode: IDBTransactionMode,
    durability: IDBTransactionDurability,
    work: (entries: IDBObjectStore, requests: IDBObjectStore) => T,
  ): Promise<T> {
    let transaction: IDBTransaction | undefined;
    try {
      this.#connection ??= this.#open();
      const begun = (await this.#connection).transaction(STORES, mode, { durability });
      transaction = begun;
      return await new Promise((resolve, reject) => {
        const result = work(begun.objectStore("entries"), begun.objectStore("requests"));
        begun.oncomplete = () => resolve(result);
        begun.onabort = () => reject(begun.error);
      });
    } catch (error) {
      if (!transaction) this.#connection = undefined;
      throw storageError(error);
    } finally {
      if (this.#closed) this.close();
    }
  }

  /** The first `count` entries that were stored after the one with this `seq`, oldest first. */
  async after(seq: number, count: number): Promise<Stored[]> {
    const all = await this.#transact("readonly", "relaxed", (entries, requests) => {
      const all: IDBRequest<Stored[]> = entries.getAll(IDBKeyRange.lowerBound(seq, true), count);
      all.onsuccess = () => {
        for (const record of all.result.filter(({ init }) => !init))
          requests.get(record.id).onsuccess = ({ target }) => {
            record.init = initOf((target as IDBRequest).result);
          };
      };
      return all;
    });
    return all.result;
  }

  /**
   * Stores entries, flushed to disk, and gives each its `seq`. Nothing in the transaction waits for an answer, so
   * the browser finishes it even if the page ends now.
   */
  async add(items: { record: Stored; request: StoredRequest }[]): Promise<void> {
    const keys = await this.#transact("readwrite", "strict", (entries, requests) => {
      const keys = items.map(({ record: { seq: _, ...unnumbered }, request }) => {
        requests.add(request, unnumbered.id);
        return entries.add(unnumbered);
      });
      entries.transaction.commit();
      return keys;
    });
    for (const [i, { record }] of items.entries()) record.seq = keys[i]?.result as number;
  }

  /** Reads and changes one entry atomically. Updates that are asked for together share a transaction. */
  update(ref: Ref, change?: Change, withRequest?: boolean): Promise<Found> {
    return new Promise((resolve, reject) => {
      this.#updates.push({ ref, change, withRequest, resolve, reject });
      if (this.updating) return;
      this.updating = true;
      queueMicrotask(() => this.#drain());
    });
  }

  async #drain() {
    while (this.#updates.length) {
      // A second update of an entry must see the first, so it waits for the next transaction.
      const batch = new Map<string, Update>();
      for (const update of this.#updates.splice(0)) {
        if (batch.has(update.ref.id)) this.#updates.push(update);
        else batch.set(update.ref.id, update);
      }
      const updates = [...batch.values()];
      try {
        const mode = updates.some(({ change }) => change !== undefined) ? "readwrite" : "readonly";
        // A power cut may undo these, which at worst repeats a write under its key.
        const results = await this.#transact(mode, "relaxed", (entries, requests) => {
          const results = updates.map((update) => apply(update, entries, requests, this.#renumbered));
          // Deletions that are made already need no round trip before the commit.
          if (results.every(({ changed }) => changed)) entries.transaction.commit();
          return results;
        });
        for (const [i, { resolve }] of updates.entries()) resolve(results[i] as Found);
      } catch (error) {
        for (const { reject } of updates) reject(error);
      }
    }
    this.updating = false;
  }

  /** Transactions under way finish. Any later one has a connection only while it runs. */
  close(): void {
    this.#closed = this.#renumbered = true;
    this.#connection?.then(
      (connection) => connection.close(),
      () => {},
    );
    this.#connection = undefined;
  }
}

function apply(
  { ref, change, withRequest }: Update,
  entries: IDBObjectStore,
  requests: IDBObjectStore,
  renumbered: boolean,
): Found {
  const found: Found = {};
  const remove = () => {
    entries.delete(ref.seq);
    requests.delete(ref.id);
    found.changed = true;
  };
  if (change === null && !renumbered) {
    remove();
    return found;
  }
  const reading: IDBRequest<Stored | undefined> = entries.get(ref.seq);
  reading.onsuccess = () => {
    if (reading.result?.id !== ref.id) return;
    const next = change === null ? null : change?.(reading.result);
    if (next === null) return remove();
    found.changed = !!next;
    if (next) entries.put(next);
    found.record = next ?? reading.result;
    if (!withRequest) return;
    const request = requests.get(ref.id);
    request.onsuccess = () => {
      found.request = request.result;
    };
  };
  return found;
}
