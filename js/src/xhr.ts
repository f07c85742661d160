import { bodyOf } from "./call/form.js";
import type { GovernedInit } from "./call/types.js";

const NO_BODY = [204, 205, 304];

function responseOf(xhr: XMLHttpRequest, request: Request): Response {
  const { status, statusText, responseURL: url } = xhr;
  const lines = xhr.getAllResponseHeaders().matchAll(/^(.+?): (.*)$/gm);
  const headers = Array.from(lines, ([, name = "", value = ""]): [string, string] => [name, value]);
  const facts = {
    url,
    redirected: url !== request.url.split("#")[0],
    type: new URL(url).origin === location.origin ? "basic" : "cors",
  };
  const dress = (response: Response): Response => {
    const layer = Object.create(Response.prototype, Object.getOwnPropertyDescriptors(facts));
    layer.clone = function (this: Response) {
      return dress(Response.prototype.clone.call(this));
    };
    return Object.setPrototypeOf(response, layer);
  };
  return dress(new Response(NO_BODY.includes(status) ? null : xhr.response, { status, statusText, headers }));
}

/**
 * A `fetch` that reports an upload's progress, which it starts again from 0 for each attempt. A request with no
 * `onUploadProgress`, or one that must outlive the page, goes through the global `fetch`.
 *
 * @example
 * const governor = createGovernor({ fetch: xhrFetch });
 * await governor.fetch("/upload", { method: "POST", body: file, onUploadProgress: ({ loaded, total }) => {} });
 */
export async function xhrFetch(input: RequestInfo | URL, init: GovernedInit = {}): Promise<Response> {
  const { onUploadProgress } = init;
  if (!onUploadProgress || init.keepalive) return fetch(input, init);
  if (typeof onUploadProgress !== "function")
    throw new DOMException("flyball: onUploadProgress must be a function", "NotSupportedError");
  const request = new Request(input, init);
  const { signal, credentials } = request;
  const unsupported = Object.entries({
    integrity: request.integrity,
    referrerPolicy: request.referrerPolicy,
    referrer: request.referrer !== "about:client",
    [`redirect: "${request.redirect}"`]: request.redirect !== "follow",
    [`mode: "${request.mode}"`]: request.mode !== "cors",
    'credentials: "omit"': credentials === "omit" && new URL(request.url).origin === location.origin,
  }).find(([, asked]) => asked);
  if (unsupported)
    throw new DOMException(`flyball: onUploadProgress cannot be used with ${unsupported[0]}`, "NotSupportedError");
  // A file goes from the disk as it is.
  const formFields = init.body instanceof FormData ? [...init.body] : undefined;
  const body = init.body instanceof Blob ? init.body : await bodyOf(request, { formFields, ...init });
  signal.throwIfAborted();

  const xhr = new XMLHttpRequest();
  const abort = () => xhr.abort();
  xhr.open(request.method, request.url);
  xhr.responseType = "blob";
  xhr.withCredentials = credentials === "include";
  for (const field of request.headers) xhr.setRequestHeader(...field);
  xhr.upload.onprogress = ({ loaded, total }) => onUploadProgress({ loaded, total });
  signal.addEventListener("abort", abort);
  await new Promise((resolve) => {
    xhr.onloadend = resolve;
    xhr.send(body);
  });
  request.signal.removeEventListener("abort", abort);
  signal.throwIfAborted();
  if (!xhr.status) throw new TypeError("Failed to fetch");
  return responseOf(xhr, request);
}
