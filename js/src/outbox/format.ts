// The stored format, which docs/outbox.md describes. Every later release must open it.
import { ORDERED, WRITE } from "../call/constants.js";
import type { FetchCall } from "../call/fetch-call.js";
import type { GovernedInit } from "../call/types.js";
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
  /** What the governor must know of it before its request is read. Where it is missing, the request has the same. */
  init?: GovernedInit;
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

/** The first letter of a line says what kind it is: serial, URL, latest write, or the last two together. */
export function linesOf({ flags, url, range, options: { latest, serial } }: FetchCall): string[] {
  const lines = serial === undefined ? [] : [`s${serial}`];
  const part = url.split("#")[0] + (range && ` ${range}`);
  if (flags & ORDERED) lines.push(`u${part}`);
  if (flags & WRITE && latest !== undefined) lines.push(`w${latest}`, `t${part} ${latest}`);
  return lines;
}

/** The lines on which a newer write makes an older one's content out of date. */
export const overwrites = (line: string): boolean => /^[ut]/.test(line);

export const initOf = (
  { headers, init: { priority, attemptTimeout, announce } }: StoredRequest,
  { cost = 0, group }: GovernedInit = {},
): GovernedInit => ({
  headers,
  priority,
  attemptTimeout,
  announce,
  cost,
  group,
});

export function entryOf({ id, method, url, latest, serial, state, createdAt, status, reason }: Stored): OutboxEntry {
  return { id, method, url, key: latest ?? serial, state, createdAt, status, reason };
}
