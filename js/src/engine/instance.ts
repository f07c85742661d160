import { MAX_TEXT_BYTES, VERSION } from "../call/constants.js";

/** The exports of wasm/main.go. */
export type Exports = Record<
  | "_initialize"
  | "input"
  | "output"
  | "version"
  | "configure"
  | "submit"
  | "finish"
  | "overhear"
  | "page"
  | "release"
  | "abort"
  | "update"
  | "requeue"
  | "rush"
  | "steer"
  | "online"
  | "receive"
  | "written"
  | "tick"
  | "slept"
  | "greet"
  | "http1"
  | "limits"
  | "recall"
  | "next"
  | "value"
  | "followed"
  | "why"
  | "scopes"
  | "message",
  (...numbers: number[]) => number
> & { memory: WebAssembly.Memory };

const encoder = /* @__PURE__ */ new TextEncoder();
const decoder = /* @__PURE__ */ new TextDecoder();

/** One running copy of the module, and its two buffers. */
export class Instance {
  exports!: Exports;
  #input = new Uint8Array();

  async start(module: WebAssembly.Module): Promise<this> {
    const bytes = (address: number, length: number) => new Uint8Array(this.exports.memory.buffer, address, length);
    // The Go runtime wants a clock and a seed. It has no arguments, environment or files, which 0 tells it.
    const wasi: Record<string, (...numbers: never[]) => number> = {
      clock_time_get: (_clock, _precision, address: number) => {
        new DataView(this.exports.memory.buffer).setBigUint64(
          address,
          BigInt(Math.ceil(performance.now() * 1e6 + 1)),
          true,
        );
        return 0;
      },
      random_get: (address: number, length: number) => {
        crypto.getRandomValues(bytes(address, length));
        return 0;
      },
      proc_exit: () => {
        throw new Error("the core panicked");
      },
    };
    const imports = new Proxy(wasi, { get: (known, name: string) => known[name] ?? (() => 0) });
    this.exports = (await WebAssembly.instantiate(module, { wasi_snapshot_preview1: imports })).exports as Exports;
    this.exports._initialize?.();
    if (!this.exports.version || this.text(this.exports.version()) !== VERSION) {
      throw new Error("flyball.wasm is from another version of the package");
    }
    return this;
  }

  /** Puts text or bytes in the input, and returns their length. */
  write(data: string | Uint8Array): number {
    if (!data) return 0;
    // The view is emptied whenever the memory grows.
    if (!this.#input.length)
      this.#input = new Uint8Array(this.exports.memory.buffer, this.exports.input(), MAX_TEXT_BYTES);
    if (typeof data === "string") return encoder.encodeInto(data, this.#input).written;
    this.#input.set(data);
    return data.length;
  }

  /** A copy of the output. */
  bytes(length: number): Uint8Array {
    const address = this.exports.output();
    return new Uint8Array(this.exports.memory.buffer.slice(address, address + length));
  }

  text(length: number): string {
    return decoder.decode(this.bytes(length));
  }
}
