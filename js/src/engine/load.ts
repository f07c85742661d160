import { builtin } from "../call/platform.js";
import type { Settings } from "../call/types.js";

/** Governors share one compiled module for each URL or buffer. */
const byUrl = new Map<string, Promise<WebAssembly.Module>>();
const byBytes = new WeakMap<object, Promise<WebAssembly.Module>>();

interface Files {
  promises: { readFile(url: URL): Promise<BufferSource> };
}

async function download(url: string, fetch: typeof globalThis.fetch): Promise<WebAssembly.Module> {
  if (url.startsWith("file:"))
    return WebAssembly.compile(await (builtin("fs") as Files).promises.readFile(new URL(url)));
  const response = await fetch(url, { priority: "low" });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.headers.get("content-type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}

/** Starts in a microtask, so that the app's own first request leaves before the module's. */
export async function loadModule(source: Settings["wasm"]): Promise<WebAssembly.Module> {
  const { fetch } = globalThis;
  await undefined;
  // Before version 8, Vite's dev server moves the script into its cache and leaves the module behind.
  source ??= new URL("./flyball.wasm", import.meta.url).href.replace("/.vite/deps/", "/flyball/js/dist/");
  if (source instanceof WebAssembly.Module) return source;
  const key = source instanceof URL ? source.href : source;
  const cache = (typeof key === "string" ? byUrl : byBytes) as Map<unknown, Promise<WebAssembly.Module>>;
  let module = cache.get(key);
  if (!module) {
    module = typeof key === "string" ? download(key, fetch) : WebAssembly.compile(key);
    cache.set(key, module);
    module.catch(() => cache.delete(key));
  }
  return module;
}
