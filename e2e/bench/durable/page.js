import { createGovernor } from "/dist/index.js";

const SLOTS = 6;

const requested = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** The least that a hand-written outbox does, with the same durability. It has no lease, order or bound. */
async function openBare() {
  const opening = indexedDB.open("bare");
  opening.onupgradeneeded = () => opening.result.createObjectStore("writes");
  const database = await requested(opening);
  const transact = (durability, work) =>
    new Promise((resolve, reject) => {
      const transaction = database.transaction("writes", "readwrite", { durability });
      const request = work(transaction.objectStore("writes"));
      transaction.commit();
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
    });
  const keep = async (body) => {
    const write = { key: crypto.randomUUID(), body };
    await transact("strict", (writes) => writes.put(write, write.key));
    return write;
  };
  const send = async ({ key, body }) => {
    const response = await fetch("/accept", { method: "POST", body, headers: { "Idempotency-Key": `"${key}"` } });
    await transact("relaxed", (writes) => writes.delete(key));
    return response;
  };
  return {
    write: async (body) => send(await keep(body)),
    fill: (bodies) => Promise.all(bodies.map(keep)),
    async drain() {
      const writes = (await transact("relaxed", (writes) => writes.getAll())).values();
      const work = async () => {
        for (const write of writes) await send(write);
      };
      await Promise.all(Array.from({ length: SLOTS }, work));
    },
  };
}

const owner = () => "";

/** Stores writes that no governor will send until one with this name is made. */
async function park(name, bodies) {
  const governor = createGovernor({ outbox: { name, owner }, fetch: () => new Promise(() => {}) });
  await governor.outbox();
  const calls = bodies.map((body) =>
    governor.fetch("/accept", { method: "POST", body, durable: true }).catch(() => {}),
  );
  governor.close();
  await Promise.all(calls);
}

async function openFlyball(init) {
  const governor = createGovernor({ outbox: { owner } });
  await Promise.all([governor.ready, (await governor.outbox()).list()]);
  return {
    close: governor.close,
    write: (body) => governor.fetch("/accept", { method: "POST", body, durable: true, ...init }),
    fill: (bodies) => park("earlier", bodies),
    drain: (count) =>
      new Promise((resolve) => {
        let left = count;
        const visit = createGovernor({
          outbox: { name: "earlier", owner, onOutcome: () => --left || resolve(visit.close()) },
        });
      }),
  };
}

/** Random, so that storage cannot compress it away. */
function bodyOf(bytes) {
  const random = new Uint8Array(bytes);
  for (let at = 0; at < bytes; at += 65536) crypto.getRandomValues(random.subarray(at, at + 65536));
  return bytes > 65536 ? random : new TextDecoder().decode(random.map((byte) => 48 + (byte & 63)));
}

const finish = async (sending) => {
  const response = await sending;
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  await response.text();
};

const shapes = {
  async inTurn(outbox, bodies) {
    for (const body of bodies) await finish(outbox.write(body));
  },
  atOnce: (outbox, bodies) => Promise.all(bodies.map((body) => finish(outbox.write(body)))),
  drain: (outbox, bodies) => outbox.drain(bodies.length),
};

/** The least milliseconds a write, over rounds in which the two take turns. */
export async function measure({ Shape, Count, Bytes, Waiting, Serial, Rounds }) {
  const bodiesOf = (count) => Array(count).fill(bodyOf(Bytes));
  if (Waiting) await Promise.all([park("other", bodiesOf(Waiting)), (await openBare()).fill(bodiesOf(Waiting))]);
  const outboxes = { Bare: await openBare(), Flyball: await openFlyball(Serial ? { serial: "key" } : {}) };
  const least = { Bare: Infinity, Flyball: Infinity };
  const bodies = bodiesOf(Count);
  for (let round = 0; round < Rounds; round++) {
    for (const [name, outbox] of Object.entries(outboxes)) {
      if (Shape === "drain") await outbox.fill(bodies);
      const began = performance.now();
      await shapes[Serial && name === "Bare" ? "inTurn" : Shape](outbox, bodies);
      least[name] = Math.min(least[name], (performance.now() - began) / Count);
    }
  }
  outboxes.Flyball.close();
  return least;
}
