import {
  createElement,
  createGovernor,
  createRoot,
  flushSync,
  useEffect,
  useLayoutEffect,
  useSearch,
  useSnapshot,
  useState,
} from "/libraries.js";

const stub = async (url) => new Response(JSON.stringify(url.slice(1)));
const governor = createGovernor({ fetch: stub, wasm: "/dist/flyball.wasm" });
const nextTask = () => scheduler.postTask(() => {});

function usePlainSearch(text) {
  const [state, setState] = useState({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    setState(({ data }) => ({ data, pending: true }));
    stub(`/${encodeURIComponent(text)}`, { signal })
      .then((response) => (response.ok ? response.json() : Promise.reject(response)))
      .then(
        (data) => signal.aborted || setState({ data }),
        (error) => signal.aborted || setState({ error }),
      );
    return () => controller.abort();
  }, [text]);
  return state;
}

function usePlainQueued() {
  const [snapshot, setSnapshot] = useState(governor.snapshot);
  useEffect(() => governor.subscribe(setSnapshot), []);
  return snapshot.queued > 0;
}

const useGovernedSearch = (text) =>
  useSearch(text, { governor, url: (query) => `/${encodeURIComponent(query)}`, init: { debounce: 0 } });
const useGovernedQueued = () => useSnapshot(governor, ({ queued }) => queued > 0);

const contenders = {
  plain: { useFound: usePlainSearch, useQueued: usePlainQueued },
  flyball: { useFound: useGovernedSearch, useQueued: useGovernedQueued },
};

let renders = 0;

function Box({ useFound, text, onShown }) {
  const { data, pending } = useFound(text);
  renders++;
  useLayoutEffect(() => {
    if (data === text) onShown();
  }, [data, text, onShown]);
  return pending ? `${data}…` : data;
}

function Light({ useQueued }) {
  renders++;
  return `${useQueued()}`;
}

const show = (root, count, component, props) =>
  flushSync(() => root.render(Array.from({ length: count }, (_, key) => createElement(component, { key, ...props }))));

const type = (root, hooks, boxes, text) =>
  new Promise((resolve) => {
    let left = boxes;
    show(root, boxes, Box, { ...hooks, text, onShown: () => --left || resolve() });
  });

/** A round is `steps` calls of `step`, each of which counts `units` times. */
const rows = {
  search: { steps: 20, step: (root, hooks, i) => type(root, hooks, 1, `q${i}`) },
  searchMany: { steps: 1, units: 100, step: (root, hooks, i) => type(root, hooks, 100, `q${i}`) },
  rerender: { steps: 200, step: (root, hooks) => type(root, hooks, 1, "q") },
  snapshot: {
    steps: 10,
    async step(root, hooks, i) {
      if (i < 0) show(root, 100, Light, hooks);
      await governor.run(() => {});
      await nextTask(); // for the subscribers
      await nextTask(); // for React
    },
  },
};

async function round({ steps, units = 1, step }, hooks) {
  const root = createRoot(document.createElement("div"));
  await step(root, hooks, -1);
  renders = 0;
  const began = performance.now();
  for (let i = 0; i < steps; i++) await step(root, hooks, i);
  const microseconds = ((performance.now() - began) * 1000) / steps / units;
  root.unmount();
  return { microseconds, renders: renders / steps / units };
}

export async function measure(id, budgetMs) {
  await governor.ready;
  const best = {};
  for (const end = performance.now() + budgetMs; performance.now() < end; ) {
    for (const [name, hooks] of Object.entries(contenders)) {
      const cost = await round(rows[id], hooks);
      if (!best[name] || cost.microseconds < best[name].microseconds) best[name] = cost;
    }
  }
  return best;
}
