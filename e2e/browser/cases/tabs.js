// Governors of one origin share what they learn. The Go tests close and freeze real tabs.
import { equal, governAsTab, matches, ok, otherServer, refusal, rejection, server, test, until } from "../kit/index.js";

const pauseMs = (governor) => Math.max(0, ...governor.snapshot().scopes.map((scope) => scope.pauseMs));

/** Governors that have heard from each other. */
async function company(count) {
  const all = [];
  for (let i = 0; i < count; i++) all.push(await governAsTab());
  const other = await otherServer();
  other.script(refusal(200));
  await all.at(-1).fetch(`${other.origin}/greeting`);
  await until(() => all.every(pauseMs));
  return all;
}

const pausedHere = (governor) =>
  governor.snapshot().scopes.some(({ name, pauseMs }) => name === location.origin && pauseMs > 0);

test("a pause reaches the other tabs, later ones too, unless they opt out", async () => {
  const [first, second] = await company(2);
  const apart = await governAsTab({ tabs: false });
  server.script(refusal(900), 200);
  await first.fetch("/login");
  for (const governor of [second, await governAsTab()]) {
    await until(() => pausedHere(governor));
    equal((await rejection(governor.fetch("/login"))).code, "paused");
    equal((await governor.fetch("/feed")).status, 200);
  }
  equal((await apart.fetch("/login")).status, 200);
});

test("tabs spend one quota between them", async () => {
  const [first, second] = await company(2);
  let left = 4;
  server.answer(() => ({ headers: { RateLimit: `limit=4, remaining=${--left}, reset=900` } }));
  for (const { fetch } of [second, first, first, first]) await fetch("/api");
  await until(() => pausedHere(second));
  equal((await rejection(second.fetch("/api"))).code, "paused");
});

test("a worker shares a pause", async () => {
  const governor = await governAsTab();
  server.script(refusal(900));
  await governor.fetch("/login");
  const source = `
    import { createGovernor } from "${import.meta.resolve("flyball")}";
    const governor = createGovernor();
    const stop = governor.subscribe(({ scopes }) => {
      if (!scopes.some((scope) => scope.pauseMs > 0)) return;
      stop();
      governor.fetch("${location.origin}/login").catch((error) => postMessage(error.code));
    });`;
  const worker = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })), { type: "module" });
  const heard = await new Promise((resolve, reject) => Object.assign(worker, { onmessage: resolve, onerror: reject }));
  worker.terminate();
  equal([heard.data, server.requests.length], ["paused", 1]);
});

/** Collects the page's broadcasts, as text. */
function tapChannels() {
  const tapped = [];
  const { postMessage } = BroadcastChannel.prototype;
  const text = (value) =>
    ArrayBuffer.isView(value) || value instanceof ArrayBuffer ? new TextDecoder().decode(value) : value;
  BroadcastChannel.prototype.postMessage = function (message) {
    tapped.push({
      name: this.name,
      message: structuredClone(message),
      text: JSON.stringify(message, (_, value) => text(value)),
    });
    postMessage.call(this, message);
  };
  return tapped;
}

test("messages carry no query, header, key or body", async () => {
  const tapped = tapChannels();
  const [first, second] = await company(2);
  server.script({ ...refusal(900, { RateLimit: '"SECRET";r=0;t=900', "X-Token": "SECRET" }), body: "SECRET" });
  const init = {
    method: "POST",
    body: "SECRET",
    headers: { Authorization: "SECRET" },
    serial: "SECRET",
    idempotencyKey: "SECRET",
  };
  await first.fetch("/login?token=SECRET#SECRET", init);
  await first.fetch("data:text/plain,SECRET");
  await until(() => pausedHere(second));
  const third = await governAsTab();
  await until(() => pausedHere(third));
  const all = tapped.map(({ text }) => text).join();
  matches(all, /\/login/);
  ok(!/secret/i.test(all), all);
});

test("a message that makes no sense is ignored", async () => {
  const tapped = tapChannels();
  const [first, second] = await company(2);
  const channel = new BroadcastChannel(tapped[0].name);
  const [, bytes] = tapped.at(-1).message;
  const garbled = [
    new Uint8Array(3),
    new Uint8Array(2 << 20),
    bytes.slice(0, -5),
    bytes.map((byte, i) => (i < 16 ? byte : 255)),
  ];
  for (const message of [null, "text", {}, [], ...garbled.map((bytes) => [0, bytes])]) channel.postMessage(message);
  server.script(refusal(900));
  await first.fetch("/login");
  await until(() => pausedHere(second));
  equal(
    [first, second].map((governor) => governor.snapshot().core),
    ["ready", "ready"],
  );
});
