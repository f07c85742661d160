// Random writes of every kind against a flaky server, with callers that leave and governors that come and go.
import { createGovernor } from "flyball";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** By key: where its writes go, and how. */
const KINDS = {
  serial: { method: "POST", serial: "a" },
  patch: { method: "PATCH", latest: "patch", debounce: 0 },
  put: { method: "PUT" },
  note: { method: "PUT", latest: "note", debounce: 3 },
};

/** Returns what went wrong. */
export async function churn(seed, writes) {
  let state = seed;
  const random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const faults = [];
  const applied = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, []]));
  const keys = new Set();
  const fetch = async (input, init) => {
    const request = new Request(input, init);
    const [kind, n] = (await request.text()).split(" ");
    const key = request.headers.get("idempotency-key");
    const luck = random();
    await pause(random() * 3);
    init.signal.throwIfAborted();
    if (luck < 0.1) return new Response("", { status: luck < 0.05 ? 500 : 401 });
    if (!key || !keys.has(key)) applied[kind]?.push(Number(n));
    keys.add(key);
    if (luck < 0.2) throw new TypeError("the answer was lost");
    return new Response(n);
  };
  const open = () =>
    createGovernor({ fetch, retry: false, tabs: false, concurrency: 2, outbox: { name: `${seed}`, owner: () => "" } });

  const bystander = open();
  let governor = open();
  let settling = [];
  const promised = [];
  // Nobody waits out a backoff here.
  const nudging = setInterval(async () => (await bystander.outbox()).retry(), 40);
  for (let n = 0; n < writes; n++) {
    const kind = Object.keys(KINDS)[Math.floor(random() * 4)];
    const durable = random() < 0.75;
    const leaving = new AbortController();
    const body = random() < 0.5 ? `${kind} ${n}` : new Blob([`${kind} ${n}`]);
    const init = { ...KINDS[kind], body, durable, signal: leaving.signal };
    const check = async (response) => {
      const heard = Number(await response.text().catch(() => n));
      if (durable && response.status === 500 && /put|note/.test(kind)) return; // It was overtaken.
      if (durable && !(response.ok && (kind === "note" ? heard >= n : heard === n))) faults.push(`${n} heard ${heard}`);
    };
    settling.push(governor.fetch(`/api/${kind}`, init).then(check, () => {}));
    if (durable) promised.push([kind, n]);
    if (random() < 0.15) pause(random() * 20).then(() => leaving.abort());
    if (random() < 0.4) await pause(random() * 10);
    if (random() < 0.03) {
      // This one is told that the governor has closed once it is stored, and so are all before it.
      settling.push(governor.fetch("/api/last", { method: "POST", body: "last", durable: true }).catch(() => {}));
      governor.close();
      await Promise.all(settling);
      [governor, settling] = [open(), []];
    }
  }
  await Promise.all(settling);
  const waiting = async () => (await (await bystander.outbox()).list()).some(({ reason }) => reason !== "overtaken");
  while (await waiting()) await pause(10);
  const overtaken = (await (await bystander.outbox()).list()).length;
  clearInterval(nudging);
  governor.close();
  bystander.close();

  for (const [kind, order] of Object.entries(applied))
    if (order.some((n, i) => n <= order[i - 1])) faults.push(`${kind} was applied as ${order}`);
  const lost = promised.filter(
    ([kind, n]) => !(kind === "note" ? applied.note.at(-1) >= n : applied[kind].includes(n)),
  );
  if (lost.length > overtaken || lost.some(([kind]) => !/put|note/.test(kind))) faults.push(`lost: ${lost}`);
  return faults;
}
