import { ignore } from "./errors.js";
import type { Fields } from "./format.js";

/** The largest body that is carried to a caller in another tab, and how long it may take to arrive. */
const MAX_CARRIED_BYTES = 1 << 20;
const CARRY_MS = 5000;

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
