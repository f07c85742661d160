import { COLLAPSIBLE, DURABLE, KEYED, LIGHT, ONE_SHOT, ORDERED, WRITE } from "../call/constants.js";
import { KEEPALIVE_BYTES } from "../call/fetch-call.js";
import { refuse } from "../call/options.js";
import type { Given } from "./arguments.js";

const IDEMPOTENCY_KEY = "idempotency-key";

/** `crypto.randomUUID` is missing on plain-http origins. */
const randomKey = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(16).padStart(8, "0")).join("");

/** Says what kind of request this is. */
export function flagsOf(method: string, { options, oneShot, size }: Given): number {
  let flags = (options.idempotencyKey || options.durable ? KEYED : 0) | (oneShot ? ONE_SHOT : 0);
  if (options.readOnly || /^(GET|HEAD|OPTIONS|QUERY)$/.test(method)) {
    if (options.durable) refuse("durable", "left out for a read", true);
    return flags;
  }
  if (/^(PUT|PATCH|DELETE)$/.test(method)) flags |= ORDERED;
  if (options.collapse ?? method !== "PATCH") flags |= COLLAPSIBLE;
  if (size <= KEEPALIVE_BYTES) flags |= LIGHT;
  return flags | WRITE | (options.durable ? DURABLE : 0);
}

/** Sets the key, a structured-field string, on our own copy of the headers. One that the caller set there is kept. */
export function addIdempotencyKey({ input, init, options }: Given): void {
  if (typeof input === "string") init.headers ??= new Headers();
  const headers = (init.headers ?? (input as Request).headers) as Headers;
  const given = typeof options.idempotencyKey === "string" && options.idempotencyKey;
  if (given || !headers.has(IDEMPOTENCY_KEY)) headers.set(IDEMPOTENCY_KEY, JSON.stringify(given || randomKey()));
}

/** Everything beside the method and URL that could change a read's answer, or "" if it has a body and cannot be shared. */
export function variantOf(method: string, { input, init }: Given, scope: string): string {
  const source = typeof input === "string" ? init : input;
  if (source === init ? init.body != null : !/^(GET|HEAD)$/.test(method)) return "";
  const { headers, credentials, mode, cache, redirect, integrity, referrer, referrerPolicy } = source;
  return JSON.stringify([
    [...((headers as Headers | undefined)?.entries() ?? [])],
    credentials,
    mode,
    cache,
    redirect,
    integrity,
    referrer,
    referrerPolicy,
    scope,
  ]);
}
