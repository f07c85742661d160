// A page of an app with accounts. What it knows of each write goes to localStorage, which outlives it.
import { createGovernor } from "flyball";

const KINDS = {
  order: ["/api/orders", { method: "POST" }],
  step: ["/api/steps", { method: "POST", serial: "steps" }],
  doc: ["/api/doc", { method: "PUT" }],
  note: ["/api/note", { method: "PUT", latest: "note", debounce: 150 }],
};

const owner = () => /owner=(\w+)/.exec(document.cookie)?.[1] ?? null;
const note = (id, fact, value = true) => localStorage.setItem(`${id} ${fact}`, value);

/** The newest write that this page's governor can know of. */
let heard = 0;
let channel;
addEventListener("pagehide", () => channel.close());
addEventListener("pageshow", () => {
  heard = Number(localStorage.getItem("newest"));
  channel = new BroadcastChannel("writes");
  channel.onmessage = ({ data }) => {
    heard = Math.max(heard, data);
  };
});

/** This page's writes whose callers have not been told. */
const open = new Set();
let inFlight = 0;
const bareFetch = fetch;
globalThis.fetch = (url, init) => {
  if (!url.includes("/api/")) return bareFetch(url, init);
  const headers = new Headers(init.headers);
  // Writes that leave with the page, or before the core has come, are in no certain order with another tab's.
  headers.set("Heard", init.keepalive || governor.snapshot().core !== "ready" ? 0 : heard);
  headers.set("Leaving", !!init.keepalive);
  const id = Number.parseInt(init.body, 10);
  // What goes once it is too late to ask is a last try at best.
  if (!document.hidden && globalThis.event?.type !== "pagehide")
    note(id, "attempts", Number(localStorage.getItem(`${id} attempts`)) + 1);
  inFlight++;
  return bareFetch(url, { ...init, headers }).finally(() => inFlight--);
};

const governor = createGovernor({ outbox: { owner } });
const outbox = await governor.outbox();
const until = async (condition) => {
  while (!(await condition())) await new Promise((resolve) => setTimeout(resolve, 20));
};

globalThis.app = {
  life: `${Math.random()}`,
  open: () => [...open],
  list: () => outbox.list(),
  landed: () => until(() => !inFlight),
  write(id, kind, durable) {
    const [url, init] = KINDS[kind];
    const told = (how) => open.delete(id) && note(id, "told", how);
    open.add(id);
    governor.fetch(url, { ...init, durable, body: `${id}` }).then(
      ({ status }) => told(status),
      (error) => told(error.code ?? error.name),
    );
    heard = id;
    localStorage.setItem("newest", id);
    channel.postMessage(id);
  },
  /** Returns the bodies of the entries that are listed as failed. */
  async drain() {
    const listed = await outbox.list();
    for (const { id, state } of listed) if (state === "waiting") await outbox.retry(id);
    await until(async () => (await outbox.list()).every(({ state }) => state === "failed"));
    const result = (request) =>
      new Promise((resolve) => request.addEventListener("success", () => resolve(request.result)));
    const database = await result(indexedDB.open("flyball-outbox"));
    const bodyOf = async ({ id }) =>
      (await result(database.transaction("requests").objectStore("requests").get(id))).body;
    return (await Promise.all((await outbox.list()).map(bodyOf))).map(Number);
  },
  settled: () => until(() => !open.size),
};
