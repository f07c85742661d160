// governor.fetch against the browser's own fetch, given the same arguments.
import {
  clock,
  counts,
  equal,
  govern,
  governNow,
  governors,
  HOLD,
  matches,
  otherServer,
  real,
  rejection,
  same,
  sent,
  server,
  test,
  times,
  until,
  watch,
} from "../kit/index.js";

/** Runs `use` with each, and checks that they give the same. */
async function likeFetch(use, what) {
  const governor = await govern();
  const want = await use(real.fetch.bind(globalThis));
  equal(await use(governor.fetch), want, what);
  governor.close();
  return want;
}

function lastRequest() {
  const { method, path, headers, bytes } = server.requests.at(-1);
  const boundary = /boundary=(.*)/.exec(headers["content-type"])?.[1] ?? "no boundary";
  const { "content-length": _, ...fields } = headers;
  return JSON.stringify([method, path, fields, String.fromCharCode(...bytes)]).replaceAll(boundary, "BOUNDARY");
}

// It is kept here because WebKit's Request lets its form's files be collected, and then sends them empty.
const photo = new File(["pixels"], "a.png", { type: "image/png" });

function form() {
  const data = new FormData();
  data.set("name", "São Paulo");
  data.set("photo", photo);
  return data;
}

const bodies = {
  string: () => "São Paulo",
  empty: () => "",
  null: () => null,
  object: () => ({ toString: () => "text" }),
  Blob: () => new Blob(["blob"], { type: "text/x-mine" }),
  File: () => new File(["file"], "a.txt"),
  ArrayBuffer: () => Uint8Array.of(0, 255, 128).buffer,
  view: () => Uint8Array.of(1, 2, 3, 4).subarray(1, 3),
  DataView: () => new DataView(Uint8Array.of(1, 2, 3, 4).buffer, 2),
  URLSearchParams: () => new URLSearchParams({ q: "a b&c" }),
  FormData: form,
};

test("every body type arrives as with fetch, in a Request too", async () => {
  const { fetch } = await govern();
  for (const [type, body] of Object.entries(bodies)) {
    for (const args of [
      () => ["/echo", { method: "POST", body: body() }],
      () => [new Request("/echo", { method: "PUT", body: body() })],
    ]) {
      await globalThis.fetch(...args());
      const want = lastRequest();
      await fetch(...args());
      equal(lastRequest(), want, type);
    }
  }
});

test("every form of input and option arrives as with fetch", async () => {
  server.script({ headers: { "Set-Cookie": `mine=1; Path=/only/${location.port}` } }, 200);
  await globalThis.fetch("/sign-in");
  const { fetch } = await govern();
  const inherited = Object.create({ method: "POST", body: "inherited" });
  for (const args of [
    () => [new URL("/a?b=c d#e", location.href)],
    () => ["relative/../é?x"],
    () => ["  /spaces\t"],
    () => [`//${location.host}/no-scheme`],
    () => [location.origin.toUpperCase()],
    () => [{ toString: () => "/stringified" }],
    () => ["/a", null],
    () => ["/a", { method: undefined, headers: undefined, signal: null, body: undefined }],
    () => ["/a", { method: "post" }],
    () => ["/a", { method: "HEAD" }],
    () => ["/a", { method: "REPORT", body: "x" }],
    () => ["/a", inherited],
    () => ["/a", new Request("/unused", { method: "DELETE", headers: { "X-A": "1" } })],
    () => [
      "/a",
      {
        headers: [
          ["X-A", "1"],
          ["x-a", "2"],
        ],
      },
    ],
    () => ["/a", { headers: new Headers({ "X-A": "1" }), cache: "no-cache", referrerPolicy: "no-referrer" }],
    () => ["/a", { headers: new Map([["X-A", "1"]]) }],
    () => [`/only/${location.port}`],
    () => [`/only/${location.port}`, { credentials: "omit" }],
    () => [new Request("/a", { referrer: "/from", headers: { "X-A": "1" } })],
    () => [new Request("/a", { referrerPolicy: "no-referrer" })],
    () => [
      new Request("/a", { method: "POST", body: "old", headers: { "X-A": "1" } }),
      { body: "new", headers: { "X-B": "2" } },
    ],
  ]) {
    await globalThis.fetch(...args());
    const want = lastRequest();
    await fetch(...args());
    equal(lastRequest(), want, `${args}`);
  }
});

test("a Request from another frame is a Request", async () => {
  const { contentWindow } = document.body.appendChild(document.createElement("iframe"));
  const { fetch } = await govern();
  await fetch(new contentWindow.Request(`${location.origin}/orders`, { method: "POST", body: "mine" }));
  equal([server.paths, server.bodies], [["/orders"], ["mine"]]);
});

test("arguments are read at the call, however late it is sent", async () => {
  clock.freeze();
  const { fetch } = await govern({ rate: { limit: 1, intervalMs: 1000 } });
  await fetch("/first");
  const url = new URL("/url", location.href);
  const headers = { "X-Version": "1" };
  const headersObject = new Headers(headers);
  const pairs = Object.entries(headers);
  const bytes = Uint8Array.of(49);
  const params = new URLSearchParams("v=1");
  const data = form();
  const request = new Request("/request", { headers });
  const init = { method: "POST", body: "1", headers };
  const calls = [
    fetch(url, init),
    fetch("relative", { method: "POST", body: bytes, headers: headersObject }),
    fetch("/buffer", { method: "POST", body: bytes.buffer, headers: pairs }),
    fetch("/params", { method: "POST", body: params, headers }),
    fetch("/form", { method: "POST", body: data, headers }),
    fetch(request),
  ];
  url.pathname = "/changed";
  init.body = headers["X-Version"] = pairs[0][1] = "2";
  for (const fields of [headersObject, request.headers]) fields.set("X-Version", "2");
  bytes[0] = 50;
  params.set("v", "2");
  data.set("name", "changed");
  history.replaceState(null, "", "/moved/page");
  await clock.run(Promise.all(calls));
  equal(server.paths.slice(1), ["/url", "/relative", "/buffer", "/params", "/form", "/request"]);
  equal(server.bodies.slice(1, 5), ["1", "1", "1", "v=1"]);
  matches(server.bodies[5], /São Paulo/);
  equal(
    server.requests.slice(1).map((seen) => seen.headers["x-version"]),
    times(6, () => "1"),
  );
});

test("a relative URL follows the page's base as it changes", async () => {
  const { fetch } = await govern();
  await fetch("item");
  history.replaceState(null, "", "/moved/page");
  await fetch("item");
  const other = await otherServer();
  document.head.append(Object.assign(document.createElement("base"), { href: `${other.origin}/base/` }));
  await fetch("item");
  await fetch("/rooted");
  equal(
    [server.paths, other.paths],
    [
      ["/item", "/moved/item"],
      ["/base/item", "/rooted"],
    ],
  );
});

test("the response is the browser's own", async () => {
  const other = await otherServer();
  server.answer(({ path }) => {
    if (path === "/moved") return { status: 302, headers: { Location: "/target" } };
    return path === "/empty" ? { status: 204, body: "" } : { status: path === "/missing" ? 404 : 200 };
  });
  const facts = (r) => [
    r instanceof Response,
    r.constructor.name,
    Object.keys(r),
    r.url,
    r.redirected,
    r.type,
    r.status,
    r.ok,
    r.bodyUsed,
  ];
  for (const args of [
    ["/plain#fragment"],
    ["/missing"],
    ["/empty"],
    ["/moved"],
    ["/moved", { redirect: "manual" }],
    [`${other.origin}/cors`],
    [`${other.origin}/opaque`, { mode: "no-cors" }],
    ["data:text/plain,hello"],
    [URL.createObjectURL(new Blob(["blob"]))],
  ]) {
    await likeFetch(async (fetch) => {
      const response = await fetch(...args);
      const clone = response.clone();
      return [
        facts(response),
        facts(clone),
        await response.text(),
        await clone.text(),
        response.bodyUsed,
        response.body === null,
      ];
    }, `${args[0]}`);
  }
});

test("a response can be cached, streamed and read only once", async () => {
  server.answer(({ path }) =>
    path === "/form" ? { body: "a=1", headers: { "Content-Type": "application/x-www-form-urlencoded" } } : 200,
  );
  await likeFetch(async (fetch) => {
    const cache = await caches.open("mine");
    await cache.put("/key", await fetch("/cached"));
    const cached = await cache.match("/key");
    const streamed = await fetch("/streamed");
    const twice = await fetch("/twice");
    await twice.text();
    return [
      [cached.url, cached.type, await cached.text()],
      new Set([streamed.body, streamed.body]).size,
      await new Response(streamed.body).text(),
      (await rejection(twice.text())).name,
      await Response.prototype.text.call(await fetch("/borrowed")),
      (await (await fetch("/form")).formData()).get("a"),
    ];
  });
});

test("a Request's body is used up, as with fetch", async () => {
  await likeFetch(async (fetch) => {
    const request = new Request("/a", { method: "POST", body: "x" });
    const call = fetch(request);
    const used = request.bodyUsed;
    await call;
    return [used, (await rejection(fetch(request))).name];
  });
});

test("abort reasons are the caller's own, from a Request's signal too", async () => {
  server.script(HOLD);
  for (const reason of [undefined, "text", null, new TypeError("mine")]) {
    for (const args of [(signal) => ["/a", { signal }], (signal) => [new Request("/a", { signal })]]) {
      const { fetch } = await govern();
      const controller = new AbortController();
      const next = server.received(server.requests.length + 1);
      const call = rejection(fetch(...args(controller.signal)));
      const request = await next;
      controller.abort(reason);
      same(await call, controller.signal.reason);
      await until(() => request.gone);
    }
  }
});

test("what fetch rejects at once is rejected at once, and not retried", async () => {
  clock.freeze();
  const invalid = [
    ["/a", { body: "a GET with a body" }],
    ["/a", { method: "HEAD", body: "x" }],
    ["/a", { method: "no spaces" }],
    ["/a", { method: "CONNECT" }],
    ["/a", { headers: { "bad name": "x" } }],
    ["/a", { headers: { "X-A": "line\nbreak" } }],
    ["/a", { mode: "navigate" }],
    ["/a", { cache: "sometimes" }],
    ["/a", { signal: "not a signal" }],
    ["http://"],
    [`http://user:password@${location.host}/a`],
  ];
  const governor = await govern();
  for (const args of invalid) {
    const call = watch(governor.fetch(...args));
    await clock.advance(0);
    equal(call.state, "TypeError", JSON.stringify(args));
  }
  equal(server.requests.length, 0);
  equal(counts(governor), { queued: 0, inFlight: 0 });
  equal((await governor.fetch("/a")).status, 200, "they were not held against the server");
});

test("it can replace the global fetch", async () => {
  clock.freeze();
  globalThis.fetch = governNow().fetch;
  await governors[0].ready;
  equal(await (await fetch("/a")).text(), "/a");
  equal(sent.length, 1);
});
