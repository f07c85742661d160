import type { Delivery } from "./delivery.js";

/** The most that a shared read buffers to give each caller a body. Past it, each makes its own request. */
const MAX_SHARED_BYTES = 8 << 20;

const DELIVERY = Symbol("flyball");
type Watched = Response & { [DELIVERY]: Delivery };
type Method = (this: Response) => Promise<unknown>;

/** For each kind of response, a prototype above its own that tells the delivery when its body is read. */
const layers = new WeakMap<object, object>();

function layerAbove(base: Response): object {
  const layer = Object.create(base, {
    body: {
      configurable: true,
      enumerable: true,
      get(this: Watched) {
        return this[DELIVERY].stream(Reflect.get(base, "body", this), this);
      },
    },
  });
  layer.clone = function (this: Watched) {
    return watch(base.clone.call(this), this[DELIVERY]);
  };
  for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"] as const) {
    if (name in base) {
      layer[name] = function (this: Watched) {
        return this[DELIVERY].read(() => (base[name] as Method).call(this));
      };
    }
  }
  layers.set(base, layer).set(layer, layer);
  return layer;
}

/** Keeps the browser's own Response: one rebuilt around a new stream would lose its `url` and `type`. */
export function watch(response: Response, delivery: Delivery): Response {
  const base = Object.getPrototypeOf(response);
  (response as Watched)[DELIVERY] = delivery;
  return Object.setPrototypeOf(response, layers.get(base) ?? layerAbove(base));
}

/** Buffers a response's body, and says whether it is small enough to share. */
export async function fitsSharing(response: Response): Promise<boolean> {
  if (Number(response.headers.get("content-length")) > MAX_SHARED_BYTES) return false;
  const reader = response.clone().body?.getReader();
  for (let size = 0; size <= MAX_SHARED_BYTES; ) {
    const chunk = await reader?.read();
    if (!chunk?.value) return true;
    size += chunk.value.length;
  }
  reader?.cancel().catch(() => {});
  return false;
}
