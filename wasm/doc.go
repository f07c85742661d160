//go:build wasip1

// Command wasm is the core's boundary: a WASI reactor whose exports pass numbers as arguments, and text through
// one buffer. Every export that reports an event takes the time first. js/src/engine/core.ts is its only caller.
// A call to an export costs nanoseconds where syscall/js costs microseconds, and needs no wasm_exec.js.
//
// # Size
//
// Most of the module is Go's runtime. These choices keep it small; js/build-core.mjs has the flags.
//
//   - No fmt, time, strconv, strings, regexp or encoding: each brings tables or reflection. The shim turns dates into
//     numbers.
//   - Lists hold pointers, so that the compiler makes one copy of their code for all kinds of item.
//   - One data segment. Go's linker writes some 40,000, whose headers compress worse than the zeros between them.
//   - No inlining, which would add 19 KB for these packages alone. The hot path is flattened by hand instead.
//   - No nil checks, and no bounds checks in governor, limit or the standard library: they come to 8 KB. The packages
//     that parse text keep their bounds checks, and the Go tests run with all of them.
//   - The older garbage collector, which is smaller. The heap is tiny.
//   - No wasm-opt, whose output compresses to 50 KB more.
package main
