/** A stream that has had no read pending for this long has been abandoned. */
const IDLE_MS = 30_000;

const counted = new WeakMap<object, ReadableStream>();

/**
 * A stream of the same bytes, which reports whether it ended or was only abandoned. A byte stream takes the buffers that
 * it is given, so those that `mayBeShared` are copied.
 */
export function countedStream(
  body: ReadableStream,
  mayBeShared: boolean,
  end: (done: boolean) => void,
): ReadableStream {
  let reader: ReadableStreamDefaultReader<Uint8Array<ArrayBuffer>> | undefined;
  let idle: ReturnType<typeof setTimeout> | undefined;
  const rest = () => {
    idle = setTimeout(end, IDLE_MS, false);
    (idle as { unref?(): void }).unref?.();
  };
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
        start: rest,
        async pull(controller) {
          clearTimeout(idle);
          if (!reader) {
            reader = body.getReader();
            reader.closed.then(done, done);
          }
          for (;;) {
            const { value } = await reader.read();
            if (!value) break;
            if (!value.length) continue;
            rest();
            return controller.enqueue(mayBeShared ? new Uint8Array(value) : value);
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
