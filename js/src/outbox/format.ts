// The stored format, which docs/outbox.md describes. Every later release must open it.
import type { FetchCall } from "../call/fetch-call.js";
import type { GovernedInit } from "../call/types.js";
import { ORDERED, WRITE } from "./flags.js";
import type { OutboxEntry } from "./types.js";

export const FORMAT_VERSION = 1;

export type Fields = [name: string, value: string][];

/** A record of the `entries` store: what scheduling and listing need. */
export interface Stored extends Omit<OutboxEntry, "key"> {
  /** The primary key, which the database gives in order of storing. */
  seq: number;
  /** The outbox's name and the owner, as JSON. */
  account: string;
  latest?: string;
  serial?: string;
  /** A newer write may replace it. */
  collapse: boolean;
  /** The governor that made it had `outbox.headers`, so one without must leave it alone. */
  signed: boolean;
  /** What it goes in order on. */
  lines: string[];
  /** While it waits, each of its lines after its account; else empty. Indexed. */
  queues: string[];
  /** What it counts against the outbox's bound. */
  bytes: number;
  expiresAt: number;
  /** The end of the wait that the server asked for. */
  notBefore: number;
  /** Who has the lease, or `""`. */
  holder: string;
}

/** A record of the `requests` store, under its entry's `id`: the rest of what is sent. */
export interface StoredRequest {
  headers: Fields;
  body: string | ArrayBuffer | null;
  init: GovernedInit;
}

/** `crypto.randomUUID` is missing on plain-http origins. */
export const randomId = (): string => crypto.getRandomValues(new BigUint64Array(2)).join("-");

export const accountOf = (name: string, owner: string): string => JSON.stringify([name, owner]);

export const queuesOf = ({ account, lines }: Pick<Stored, "account" | "lines">): string[] =>
  lines.map((line) => account + line);

/** The first letter of a line says what kind it is. */
export const SERIAL_LINE = "s";
export const URL_LINE = "u";
export const LATEST_LINE = "w";
/** Writes with one `latest` key and URL, which may collapse. */
export const TWIN_LINE = "t";

export function linesOf({ flags, url, options: { latest, serial } }: FetchCall): string[] {
  const lines = serial === undefined ? [] : [SERIAL_LINE + serial];
  if (flags & ORDERED) lines.push(URL_LINE + url.split("#")[0]);
  if (flags & WRITE && latest !== undefined)
    lines.push(LATEST_LINE + latest, `${TWIN_LINE}${url.split("#")[0]} ${latest}`);
  return lines;
}

export function entryOf({ id, method, url, latest, serial, state, createdAt, status, reason }: Stored): OutboxEntry {
  return { id, method, url, key: latest ?? serial, state, createdAt, status, reason };
}
