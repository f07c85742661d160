import { ignore } from "./errors.js";
import type { Fields, Stored } from "./format.js";

/** The largest body that is carried to a caller in another tab, and how long it may take to arrive. */
const MAX_CARRIED_BYTES = 1 << 20;
const CARRY_MS = 5000;

export type Verdict = "accepted" | "failed" | "waiting" | "redirected";

const pathOf = (url: string) => new URL(url).pathname.replace(/\/$/, "");

/** What a response means for an entry. If it was `repeated`, an earlier attempt may have been applied. */
export function judge(response: Response, { method, url }: Stored, repeated: boolean): Verdict {
  const { status } = response;
  // Script cannot tell a login page from a receipt. Only a move to the same path, as from http to https, is believed.
  if (response.redirected && pathOf(response.url) !== pathOf(url)) return status < 500 ? "redirected" : "waiting";
  if (response.ok || (repeated && method === "DELETE" && [404, 410].includes(status))) return "accepted";
  if (status < 400) return "redirected";
  if (status >= 500 || [401, 408, 429].includes(status)) return "waiting";
  return [403, 409].includes(status) && response.headers.has("retry-after") ? "waiting" : "failed";
}

/** The wait that `Retry-After` asks for. The core obeys it within a visit; this is for storing. */
export function askedWaitMs({ headers }: Response): number {
  const value = headers.get("retry-after") ?? "";
  const now = Date.parse(headers.get("date") ?? "") || Date.now();
  return Math.max(0, (/gmt/i.test(value) ? Date.parse(value) - now : Number(value) * 1000) || 0);
}

/** A response in a form that can be posted to another tab. */
export interface Answer {
  status: number;
  statusText: string;
  headers: Fields;
  url: string;
  /** Missing if it was too large or too slow. */
  body?: Uint8Array<ArrayBuffer>[];
}

export async function pack(response: Response): Promise<Answer> {
  const { status, statusText, url } = response;
  const answer: Answer = { status, statusText, url, headers: [...response.headers] };
  const reader = response.clone().body?.getReader();
  let stopped = false;
  const stop = () => {
    stopped = true;
    reader?.cancel().catch(ignore);
  };
  const timer = setTimeout(stop, CARRY_MS);
  try {
    const chunks = [];
    let bytes = 0;
    for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
      chunks.push(chunk.value);
      bytes += chunk.value.length;
      if (bytes > MAX_CARRIED_BYTES) stop();
    }
    if (!stopped) answer.body = chunks;
  } catch {
    // The status stands without the body.
  }
  clearTimeout(timer);
  return answer;
}

/** A body that could not be carried fails when it is read, and does not pass for an empty one. */
export function unpack({ body, url, ...init }: Answer): Response {
  const missing = new TypeError("flyball: another tab got this response, and its body could not be passed on");
  const content = body ? new Blob(body) : new ReadableStream({ start: (stream) => stream.error(missing) });
  const response = new Response([204, 205].includes(init.status) ? null : content, init);
  return Object.defineProperty(response, "url", { value: url });
}

/** `count` responses, copied in a balanced tree, because each copy adds a link that every byte must pass through. */
export function copies(response: Response, count: number): Response[] {
  const all = [response];
  for (let i = 1; i < count; i++) all.push((all[i - 2 ** (31 - Math.clz32(i))] as Response).clone());
  return all;
}
