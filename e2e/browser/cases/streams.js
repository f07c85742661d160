// Responses that are read as streams.
import {
  clock,
  equal,
  govern,
  HOLD,
  idle,
  ok,
  otherServer,
  sent,
  server,
  test,
  times,
  until,
  watch,
} from "../kit/index.js";

async function drain({ body }) {
  let bytes = 0;
  const reader = body.getReader();
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) bytes += chunk.value.length;
  return bytes;
}

test("concurrency counts open streams, whose responses keep their url, type and clone", async () => {
  const other = await otherServer({ h2: true });
  other.script({ body: "data: 1\n\n", more: true });
  const { fetch } = await govern({ concurrency: 2 });
  const read = async (i) => {
    const response = await fetch(`${other.origin}/chat/${i}`);
    const copy = response.clone();
    equal([response.url, response.type, copy.url], [`${other.origin}/chat/${i}`, "cors", response.url]);
    return Promise.all([drain(response), drain(copy)]);
  };
  const reading = Promise.all(times(6, read));
  for (let i = 0; i < 6; i++) {
    const request = await other.received(i + 1);
    await until(() => sent.filter(({ status }) => status).length >= Math.min(i + 2, 6));
    await idle();
    equal(sent.length, Math.min(i + 2, 6));
    request.end("data: 2\n\n");
  }
  equal(
    (await reading).flat(),
    times(12, () => 18),
  );
});

test("a body that is taken, and read only later, keeps its slot", async () => {
  server.script({ body: "first", more: true }, 200);
  const { fetch } = await govern({ concurrency: 1 });
  const [first, second] = [fetch("/first"), watch(fetch("/second"))];
  const { body } = await first;
  await idle();
  equal(sent.length, 1);
  await body.cancel();
  equal((await second.done).state, 200);
});

test("event streams leave the default governor its slots", async () => {
  const other = await otherServer({ h2: true });
  other.answer(({ path }) => (path.startsWith("/events") ? { body: "data: 1\n\n", more: true } : HOLD));
  const { fetch } = await govern();
  for (const response of await Promise.all(times(12, (i) => fetch(`${other.origin}/events/${i}`))))
    watch(drain(response));
  await idle();
  times(100, (i) => watch(fetch(`${other.origin}/items/${i}`)));
  ok(await other.received(12 + 6));
});

test("a job whose bodies are only looked at is not held back", async () => {
  clock.freeze();
  const { fetch } = await govern();
  const bodies = await Promise.all(times(100, async (i) => (await fetch(`/items/${i}`)).body));
  ok(bodies.every(Boolean));
});
