// flyball/xhr.
import {
  equal,
  govern,
  HOLD,
  idle,
  otherServer,
  outcomes,
  refusal,
  rejection,
  server,
  test,
  times,
  until,
  watch,
} from "../kit/index.js";

const { xhrFetch } = await import(new URL("../dist/xhr.js", import.meta.url));
const SIZE = 300_000;

test("40 uploads report progress through a pause, a resume, a cancel and refusals", async () => {
  const { fetch, trace, pause, resume, cancel } = await govern({
    fetch: xhrFetch,
    concurrency: 3,
    retry: { baseDelayMs: 1, limit: 9 },
  });
  let attempts = 0;
  trace((event) => {
    attempts += event === "sent";
  });
  const refused = new Set();
  server.answer(({ path }, i) => {
    if (path === "/files/20") return HOLD;
    return i % 5 === 4 && !refused.has(path) && refused.add(path) ? refusal(0) : 201;
  });
  const progress = [];
  const calls = times(40, (i) => {
    const onUploadProgress = (now) => {
      progress[i] = now;
    };
    const body = new Blob([new Uint8Array(SIZE)]);
    return watch(fetch(`/files/${i}`, { method: "POST", body, group: `file ${i}`, onUploadProgress }));
  });
  await server.received(6);
  pause();
  const sentBefore = attempts;
  await until(() => server.requests.length === sentBefore && server.requests.every(({ ended }) => ended));
  await idle();
  equal(attempts, sentBefore, "nothing starts during the pause");
  resume();
  const held = await server.received("/files/20");
  cancel("file 20");
  equal(
    await outcomes(calls),
    times(40, (i) => (i === 20 ? "cancelled" : 201)),
  );
  await until(() => held.gone);
  equal(new Set(server.requests.map(({ size }) => size)).size, 1);
  equal(
    progress.toSpliced(20, 1),
    times(39, () => ({ loaded: SIZE, total: SIZE })),
  );
  equal(refused.size > 3, true);
});

test("an upload's response is like fetch's, and a form arrives whole on each attempt", async () => {
  const other = await otherServer();
  other.script(refusal(0), { status: 201, headers: { Location: "/made" }, body: "done" });
  const { fetch } = await govern({ fetch: xhrFetch, retry: { baseDelayMs: 1 } });
  const body = new FormData();
  body.set("photo", new File(["pixels"], "São Paulo.png"));
  const response = await fetch(`${other.origin}/photos`, { method: "POST", body, onUploadProgress() {} });
  const copy = response.clone();
  equal(
    [response.status, response.headers.get("location"), copy.url, copy.type, copy.redirected, await response.text()],
    [201, "/made", `${other.origin}/photos`, "cors", false, "done"],
  );
  const [first, { bytes, text, headers }] = other.requests;
  equal(first.text, text);
  const photo = (await new Response(bytes, { headers: { "Content-Type": headers["content-type"] } }).formData()).get(
    "photo",
  );
  equal([photo.name, await photo.text()], ["São Paulo.png", "pixels"]);
});

test("an upload fails as fetch would, and names an option that it cannot keep", async () => {
  const { fetch } = await govern({ fetch: xhrFetch });
  const upload = (init) => rejection(fetch("/files", { method: "POST", body: "x", onUploadProgress() {}, ...init }));
  server.script({ drop: true });
  equal((await upload()).name, "TypeError");
  equal(
    (await upload({ redirect: "manual" })).message,
    'flyball: onUploadProgress cannot be used with redirect: "manual"',
  );
  server.script(HOLD);
  equal((await upload({ attemptTimeout: 50 })).name, "TimeoutError");
});
