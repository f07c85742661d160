import { builtin } from "../call/platform.js";
import type { Settings } from "../call/types.js";

/** Governors share one compiled module for each URL or buffer. */
const byUrl = new Map<string, Promise<WebAssembly.Module>>();
const byBytes = new WeakMap<object, Promise<WebAssembly.Module>>();

interface Files {
  promises: { readFile(url: URL): Promise<BufferSource> };
}

/** For its edge runtime, Next.js moves this call into a plain function, where an `await` in its argument cannot be. */
const compile = (bytes: BufferSource) => WebAssembly.compile(bytes);

/** Before version 8, Vite's dev server moves the script into its cache, or Nuxt's, and leaves the module behind. */
const VITE_CACHE = /node_modules\/\.(vite|cache\/.+)\/deps/;

async function download(url: string, fetch: typeof globalThis.fetch): Promise<WebAssembly.Module> {
  if (url.startsWith("file:")) return (builtin("fs") as Files).promises.readFile(new URL(url)).then(compile);
  const response = await fetch(url, { priority: "low" });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.headers.get("content-type") === "application/wasm"
    ? WebAssembly.compileStreaming(response)
    : response.arrayBuffer().then(compile);
}

/** Starts in a microtask, so that the app's own first request leaves before the module's. */
export async function loadModule(source: Settings["wasm"]): Promise<WebAssembly.Module> {
  const { fetch } = globalThis;
  await undefined;
  // The tracers that copy a server's dependencies, as Nuxt's does, find the file only if this expression stands alone.
  source ??= new URL("./flyball.wasm", import.meta.url);
  if (source instanceof WebAssembly.Module) return source;
  const key = source instanceof URL ? source.href.replace(VITE_CACHE, "node_modules/flyball/js/dist") : source;
  const cache = (typeof key === "string" ? byUrl : byBytes) as Map<unknown, Promise<WebAssembly.Module>>;
  let module = cache.get(key);
  if (!module) {
    module = typeof key === "string" ? download(key, fetch) : compile(key);
    cache.set(key, module);
    module.catch(() => cache.delete(key));
  }
  return module;
}
