import { type Arguments, KEEPALIVE_BYTES } from "../call/fetch-call.js";
import type { WithForm } from "../call/form.js";
import { CALL_RULES, check } from "../call/options.js";
import type { GovernedInit } from "../call/types.js";
import { copyHeaders } from "./headers.js";

export interface Given extends Arguments {
  /** The governor's options. */
  options: GovernedInit;
  /** The body is a stream, which can be sent only once. */
  oneShot: boolean;
}

/** Covers a part's boundary and headers in a FormData. */
const PART_BYTES = 1024;

function sizeOf(body: unknown): number {
  if (body instanceof FormData)
    return [...body].reduce((sum, [name, value]) => sum + sizeOf(name) + sizeOf(value) + PART_BYTES, 0);
  if (typeof body === "string")
    return body.length > KEEPALIVE_BYTES || !/\P{ASCII}/u.test(body)
      ? body.length
      : new TextEncoder().encode(body).length;
  if (body instanceof URLSearchParams) return `${body}`.length;
  return body == null ? 0 : ((body as Blob).size ?? (body as ArrayBuffer).byteLength ?? NaN);
}

/** Giving a Request any options resets its referrer, unless that is given again. */
export const referrerOf = ({ referrer, referrerPolicy }: Request): RequestInit => ({ referrer, referrerPolicy });

/** Reads the arguments now, so that later changes to them make no difference, however late the request is sent. */
export function readArguments(input: RequestInfo | URL, given: GovernedInit | undefined): Given {
  const init: WithForm = {};
  const options: GovernedInit = {};
  for (const name in given) {
    const value = given[name as never];
    const rule = CALL_RULES[name];
    if (value === undefined) continue;
    if (rule) check(name, value, rule);
    (rule ? options : init)[name as never] = value;
  }
  if (options.priority) init.priority = options.priority;
  if (init.headers) init.headers = copyHeaders(init.headers);

  // One from another frame.
  if (!(input instanceof Request) && (input as { [Symbol.toStringTag]?: string })?.[Symbol.toStringTag] === "Request")
    input = new Request(input);

  // WebKit's Request keeps the caller's buffer or parameters, and would send whatever they hold later.
  const view = init.body as Uint8Array<ArrayBuffer>;
  const bytes = view?.byteLength >= 0;
  if (bytes) init.body = new Uint8Array(view.buffer ?? view, view.byteOffset, view.byteLength).slice();
  if (view instanceof URLSearchParams) init.body = new URLSearchParams(view);
  const { body } = init;
  let oneShot = body instanceof ReadableStream || Symbol.asyncIterator in Object(body);
  if (!(input instanceof Request)) {
    input = `${input}`;
    const immutable = bytes || body == null || typeof body === "string" || body instanceof Blob;
    // The constructor refuses a GET with a body, as fetch would.
    if (body != null && /^(get|head)$/i.test(init.method ?? "get")) new Request("http://a", init);
    if (immutable || oneShot) return { input, init, options, oneShot, size: sizeOf(body) };
  } else {
    if (options.signal === undefined) options.signal = input.signal;
    if (body == null && input.body !== null && !/^(GET|HEAD)$/.test(input.method)) {
      // Only a body made from a stream is refused in no-cors mode, and a refusal leaves it unread.
      const { method, mode, cache, headers } = input;
      const restored = { method, mode, cache, headers, ...referrerOf(input) };
      try {
        input = new Request(new Request(input, { method: "POST", mode: "no-cors", cache: "default" }), restored);
      } catch {
        oneShot = true;
      }
    }
  }
  // A Request copies a body that could change, and gives a FormData its one boundary.
  const kept = input instanceof Request && Object.keys(init).length === 0 ? referrerOf(input) : {};
  const request = new Request(input, { ...kept, ...init, signal: null });
  for (const name in request) delete init[name as keyof RequestInit];
  delete init.body; // Firefox's Request has no such property
  const size = body == null && request.body !== null ? NaN : sizeOf(body);
  if (body instanceof FormData) init.formFields = [...body];
  const read = { input: request, init: { ...init, ...referrerOf(request) }, options, oneShot, size };
  // A Request does not tell the size of its body, which a save needs in case it has to leave with `keepalive`.
  if (Number.isNaN(size) && !oneShot && options.latest !== undefined) measure(read, request).catch(() => {});
  return read;
}

async function measure(read: Arguments, request: Request) {
  read.size = (await request.clone().blob()).size;
}
