/** A stream that has had no read pending for this long has been abandoned. */
const IDLE_MS = 30_000;

const counted = new WeakMap<object, ReadableStream>();

/** A stream of the same bytes, which reports its first read, and then whether it ended or was only abandoned. */
export function countedStream(body: ReadableStream, begin: () => void, end: (done: boolean) => void): ReadableStream {
  let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  let idle: ReturnType<typeof setTimeout> | undefined;
  const done = () => {
    clearTimeout(idle);
    end(true);
  };
  const stream =
    counted.get(body) ??
    new ReadableStream(
      {
        // WebKit has no byte streams.
        type: (globalThis.ReadableByteStreamController && "bytes") as "bytes",
        async pull(controller) {
          clearTimeout(idle);
          if (!reader) {
            reader = body.getReader();
            reader.closed.then(done, done);
            begin();
          }
          for (;;) {
            const { value } = await reader.read();
            if (!value) break;
            if (!value.length) continue;
            idle = setTimeout(end, IDLE_MS, false);
            // A byte stream takes the buffer that it is given, which may be shared.
            return controller.enqueue(new Uint8Array(value));
          }
          controller.close();
          controller.byobRequest?.respond(0);
        },
        cancel(reason) {
          done();
          return (reader ?? body).cancel(reason);
        },
      },
      { highWaterMark: 0 },
    );
  counted.set(body, stream);
  return stream;
}
