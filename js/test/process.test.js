// What the package does to the Node process that holds it. Each case runs in a process of its own.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";

/** Runs `main`, which may use nothing outside itself, and returns what it printed. The process must end by itself. */
async function output(main) {
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ["--input-type=module", "--eval", `(${main})()`],
    { cwd: import.meta.dirname, timeout: 50_000 },
  );
  assert.equal(stderr, "");
  return stdout.trim();
}

test("importing adds no global, and starts no timer, request or compilation", async () => {
  const printed = await output(async () => {
    await import("react");
    const used = [];
    for (const name of ["fetch", "setTimeout", "setInterval", "MessageChannel", "BroadcastChannel", "WebAssembly"]) {
      Object.defineProperty(globalThis, name, { get: () => void used.push(name) });
    }
    const before = Reflect.ownKeys(globalThis);
    for (const entry of ["flyball", "flyball/react", "flyball/devtools"]) await import(entry);
    await new Promise(setImmediate);
    console.log(JSON.stringify({ used, added: Reflect.ownKeys(globalThis).filter((key) => !before.includes(key)) }));
  });
  assert.deepEqual(JSON.parse(printed), { used: [], added: [] });
});

test("a governor that has worked adds no global, and changes none", async () => {
  const printed = await output(async () => {
    await new Response(new Request("http://localhost").url).text(); // Node adds globals of its own at first use
    const state = () => [Reflect.ownKeys(globalThis), fetch, Object.getOwnPropertyDescriptors(Response.prototype)];
    const before = state();
    const governor = (await import("flyball")).createGovernor({ fetch: async () => new Response("ok") });
    await governor.ready;
    console.log(await (await governor.fetch("/a")).text());
    (await import("node:assert")).deepStrictEqual(state(), before);
  });
  assert.equal(printed, "ok");
});

test("an idle governor lets the process exit, with no timer left to wait for", async () => {
  const printed = await output(async () => {
    const governor = (await import("flyball")).createGovernor({ tabs: true });
    governor.subscribe(() => {});
    process.on("exit", () => console.log(governor.snapshot().core));
    await governor.ready;
    console.log(process.getActiveResourcesInfo().includes("Timeout"));
  });
  assert.equal(printed, "false\nready");
});

test("an hour's pause, and an unread body with an hour's timeout, let the process exit", async () => {
  const printed = await output(async () => {
    const fetch = async (url) =>
      new Response("…", url === "/a" ? { status: 429, headers: { "Retry-After": "3600" } } : {});
    const governor = (await import("flyball")).createGovernor({ fetch });
    await governor.ready;
    globalThis.unread = await governor.fetch("/b", { timeout: 3_600_000 });
    console.log((await governor.fetch("/a")).status, globalThis.unread.status);
  });
  assert.equal(printed, "429 200");
});

test("a call that waits for the core, a debounce and then a retry keeps the process alive", async () => {
  const printed = await output(async () => {
    const statuses = [429, 200];
    const fetch = async () => new Response("", { status: statuses.shift(), headers: { "Retry-After-Ms": "100" } });
    const governor = (await import("flyball")).createGovernor({ fetch });
    governor.fetch("/a", { latest: "a", debounce: 100 }).then((response) => console.log(response.status));
  });
  assert.equal(printed, "200");
});

test("closing a governor with a waiting call lets the process exit", async () => {
  const printed = await output(async () => {
    const governor = (await import("flyball")).createGovernor();
    await governor.ready;
    governor.run(() => {}, { latest: "a", debounce: 3_600_000 }).catch((error) => console.log(error.code));
    governor.close();
  });
  assert.equal(printed, "closed");
});

test("importing works where process has functions that throw, as in Next.js's edge runtime", async () => {
  const printed = await output(async () => {
    const { version } = Object.getOwnPropertyDescriptors(process);
    Object.defineProperty(process, "version", { value: undefined });
    process.getBuiltinModule = () => {
      throw new Error("not supported");
    };
    const { createGovernor } = await import("flyball");
    Object.defineProperty(process, "version", version);
    console.log(typeof createGovernor);
  });
  assert.equal(printed, "function");
});

test("a runtime whose location is undefined is a server, where one user's read leaves another's alone", async () => {
  const printed = await output(async () => {
    globalThis.location = undefined;
    const governor = (await import("flyball")).createGovernor({ fetch: async () => new Response() });
    await governor.ready;
    const read = (authorization) => governor.fetch("http://localhost/a", { latest: "a", headers: { authorization } });
    console.log((await Promise.allSettled([read("ann"), read("bob")])).map(({ status }) => status).join());
  });
  assert.equal(printed, "fulfilled,fulfilled");
});
