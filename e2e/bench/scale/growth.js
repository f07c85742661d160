// The cost of a call and of a cancel as the governor holds more.
import { govern, ignore, nextTask } from "./support.js";

const STEPS = 1500;
const CANCELS_AT_ONCE = 25;
const ROUNDS = 12;

/** A governor that is kept at `size` calls, over a stub that answers when told to. */
async function population({ size, origins = 1, keyed = false }) {
  let open = [];
  const fetch = () => new Promise((resolve) => open.push(resolve));
  const governor = await govern({ fetch, maxQueue: 200_000, concurrency: origins > 1 ? 1 : 6 });
  const cancels = new Map();
  let made = 0;
  let answered = 0;

  function add() {
    const id = made++;
    const origin = `https://api${id % origins}.test`;
    const controller = keyed ? undefined : new AbortController();
    const call = keyed
      ? governor.fetch(`${origin}/items/${id}`, { latest: `key${id}`, debounce: 0 })
      : governor.fetch(`${origin}/items?id=${id}`, { signal: controller.signal });
    cancels.set(id, keyed ? () => governor.cancel(`key${id}`) : () => controller.abort("unwanted"));
    call.then(() => {
      cancels.delete(id);
      answered++;
      add();
    }, ignore);
  }
  while (made < size) add();

  return {
    /** Microseconds for one call to be answered and another to take its place. */
    async call() {
      const [start, first] = [performance.now(), answered];
      while (answered - first < STEPS) {
        const answering = open;
        open = [];
        for (const resolve of answering) resolve(new Response(null, { status: 204 }));
        for (let i = 0; i < 8; i++) await undefined;
        if (!open.length) await nextTask();
      }
      return ((performance.now() - start) * 1000) / (answered - first);
    },
    /** Microseconds to cancel a waiting call, picked at random from the newer half. */
    async cancel() {
      let spent = 0;
      for (let done = 0; done < STEPS; done += CANCELS_AT_ONCE) {
        const picked = [];
        while (picked.length < CANCELS_AT_ONCE) {
          const id = made - 1 - Math.floor(Math.random() * (size / 2));
          if (cancels.has(id)) picked.push(cancels.get(id));
          if (cancels.delete(id)) add();
        }
        const start = performance.now();
        for (const cancel of picked) cancel();
        await undefined;
        spent += performance.now() - start;
      }
      return (spent * 1000) / STEPS;
    },
  };
}

/** The least `{ call, cancel }` of each population, over rounds in which they take turns. */
export async function growth(shapes) {
  const populations = [];
  for (const shape of shapes) populations.push(await population(shape));
  const least = shapes.map(() => ({ call: Number.POSITIVE_INFINITY, cancel: Number.POSITIVE_INFINITY }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const step of ["call", "cancel"]) {
      for (const [i, one] of populations.entries()) {
        await nextTask();
        least[i][step] = Math.min(least[i][step], await one[step]());
      }
    }
  }
  return least;
}
