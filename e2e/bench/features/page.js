// Each feature beside the nearest thing without it. A row makes, for a size, the two pieces of work to time.
import { createGovernor } from "/dist/index.js";
import { xhrFetch } from "/dist/xhr.js";

const ignore = () => {};
const times = (length, make) => Array.from({ length }, (_, i) => make(i));
const stub = async () => new Response("{}");
const json = (response) => response.json();

async function govern(options) {
  const governor = createGovernor({ fetch: stub, maxQueue: 200_000, remember: false, ...options });
  await governor.ready;
  return governor;
}

const job =
  (fetch, size, init = ignore, url = (i) => `/api/items/${i}`) =>
  () =>
    Promise.all(times(size, (i) => fetch(url(i), init(i)).then(json)));

/** Answers that announce a quota, whose count falls with each or, as with a count for each path, does not. */
function counting(fields, step = 1) {
  let left = 1e9;
  return async () => {
    left -= step;
    return new Response("{}", { headers: fields(left) });
  };
}
const requests = (left) => ({ RateLimit: `"api";r=${left};t=60`, "RateLimit-Policy": '"api";q=1000000000;w=60' });
const tokens = (left) => ({
  "x-ratelimit-limit-tokens": 1e9,
  "x-ratelimit-remaining-tokens": left,
  "x-ratelimit-reset-tokens": "12ms",
});

async function announcing(size, step) {
  const [silent, limited] = [await govern(), await govern({ fetch: counting(requests, step) })];
  return [job(silent.fetch, size), job(limited.fetch, size)];
}

function chunks(count) {
  let sent = 0;
  return new ReadableStream({
    pull: (stream) => (sent++ < count ? stream.enqueue(new Uint8Array(40)) : stream.close()),
  });
}

async function drain(sending) {
  for await (const _ of (await sending).body);
}

function bareUpload(body) {
  const xhr = new XMLHttpRequest();
  xhr.open("POST", "/upload");
  xhr.upload.onprogress = ignore;
  xhr.send(body);
  return new Promise((resolve) => xhr.addEventListener("loadend", resolve));
}

/** Makes calls that stay queued, and ends them all. */
const abandon = (governor, size, init, end) => () => {
  const calls = times(size, (i) => governor.fetch(`/tiles/${i}`, init()).catch(ignore));
  end();
  return Promise.all(calls);
};

const rows = {
  quota: (size) => announcing(size, 1),
  quotas: (size) => announcing(size, 0),
  async cost(size) {
    const post = () => ({ method: "POST", body: '{"prompt":"hello"}' });
    const fetch = counting(tokens, 18);
    const [plain, costed] = [await govern({ fetch }), await govern({ fetch, cost: ({ body }) => body.length })];
    return [job(plain.fetch, size, post), job(costed.fetch, size, post)];
  },
  async remember(size) {
    const fetch = counting(requests);
    const url = (i) => `https://api${i % 20}.test/${"abcdefg"[i % 7]}/${i}`;
    const [forgetful, remembering] = [await govern({ fetch }), await govern({ fetch, remember: true })];
    return [job(forgetful.fetch, size, ignore, url), job(remembering.fetch, size, ignore, url)];
  },
  async group(size) {
    const { fetch } = await govern();
    return [job(fetch, size), job(fetch, size, (i) => ({ group: `row ${i >> 3}` }))];
  },
  async cancel(size) {
    const governor = await govern();
    governor.pause();
    let controller = new AbortController();
    const abort = () => {
      controller.abort();
      controller = new AbortController();
    };
    return [
      abandon(governor, size, () => ({ signal: controller.signal }), abort),
      abandon(
        governor,
        size,
        () => ({ group: "view" }),
        () => governor.cancel("view"),
      ),
    ];
  },
  async install(size) {
    const [direct, installed] = [await govern(), await govern({ fetch: undefined })];
    const through = async () => {
      const real = globalThis.fetch;
      globalThis.fetch = stub;
      const uninstall = installed.install();
      await job((...request) => fetch(...request), size)();
      uninstall();
      globalThis.fetch = real;
    };
    return [job(direct.fetch, size), through];
  },
  async stream(size) {
    const fetch = async () => new Response(chunks(size));
    const governor = await govern({ fetch, concurrency: 5 });
    return [() => drain(fetch()), () => drain(governor.fetch("/chat"))];
  },
  async upload(size) {
    const body = new Blob([new Uint8Array(size * 1000)]);
    const governor = await govern({ fetch: xhrFetch });
    return [
      () => bareUpload(body),
      () => governor.fetch("/upload", { method: "POST", body, onUploadProgress: ignore }).then(json),
    ];
  },
};

/** Milliseconds without the feature and with it: the least over rounds in which the two take turns. */
export async function measure(row, size, budgetMs) {
  const works = await rows[row](size);
  const least = [Infinity, Infinity];
  for (let round = 0, began = performance.now(); round < 6 || performance.now() - began < budgetMs; round++) {
    await new Promise((resolve) => setTimeout(resolve));
    const start = performance.now();
    await works[round % 2]();
    least[round % 2] = Math.min(least[round % 2], performance.now() - start);
  }
  return least;
}
