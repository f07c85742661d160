// Cases that Firefox cannot run, because it does not send a stream as a request's body.
import { between, equal, govern, HOLD, idle, otherServer, same, sent, test } from "../kit/index.js";

function upload(megabytes) {
  const source = { pulled: 0 };
  source.stream = new ReadableStream({
    pull(controller) {
      if (source.pulled++ < megabytes) controller.enqueue(new Uint8Array(1 << 20));
      else controller.close();
    },
  });
  return source;
}

test("a stream body of 50 MB is sent once, uncopied, and not retried", async () => {
  const other = await otherServer({ h2: true });
  other.script(503, 200);
  const { fetch } = await govern();
  const { stream } = upload(50);
  equal((await fetch(`${other.origin}/upload`, { method: "PUT", body: stream, duplex: "half" })).status, 503);
  equal(
    other.requests.map((request) => request.size),
    [50 << 20],
  );
  same(sent[0].init.body, stream);
});

test("a Request with a stream body is not read ahead, and not retried", async () => {
  const other = await otherServer({ h2: true });
  other.script(HOLD, 503, 200);
  const { fetch } = await govern({ concurrency: 1 });
  const first = fetch(`${other.origin}/first`);
  const source = upload(20);
  const call = fetch(new Request(`${other.origin}/upload`, { method: "PUT", body: source.stream, duplex: "half" }));
  const held = await other.received(1);
  await idle();
  between(source.pulled, 0, 3, "megabytes read while it waits");
  held.reply();
  equal([(await first).status, (await call).status], [200, 503]);
  equal(
    other.requests.map((request) => request.size),
    [0, 20 << 20],
  );
});
