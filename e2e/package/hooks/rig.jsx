import { createGovernor } from "flyball";
import { StrictMode } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";

export function equal(got, want) {
  if (JSON.stringify(got) !== JSON.stringify(want)) {
    throw new Error(`got ${JSON.stringify(got)}, want ${JSON.stringify(want)}`);
  }
}

/** Long enough for anything that was going to happen at once. */
export const lull = () => new Promise((resolve) => setTimeout(resolve, 30));

/** Waits until `read` returns `want`. */
export async function until(read, want) {
  const deadline = performance.now() + 30_000;
  while (JSON.stringify(read()) !== JSON.stringify(want) && performance.now() < deadline) {
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  equal(read(), want);
}

/** A governor whose requests the case answers, and a root under StrictMode. */
export async function createRig() {
  const requests = [];
  const fetch = (url, { signal, body }) =>
    new Promise((resolve) => {
      requests.push({ url, signal, body, answer: (value, init) => resolve(Response.json(value, init)) });
    });
  const governor = createGovernor({ fetch, tabs: false });
  await governor.ready;
  const container = document.body.appendChild(document.createElement("div"));
  const root = createRoot(container);
  return {
    governor,
    requests,
    container,
    render: (element) => flushSync(() => root.render(<StrictMode>{element}</StrictMode>)),
    sent: (...urls) => until(() => requests.map(({ url }) => url), urls),
    shows: (text) => until(() => container.textContent, text),
    fire: (event) => flushSync(() => container.querySelector("input").dispatchEvent(event)),
    close() {
      root.unmount();
      container.remove();
      governor.close();
    },
  };
}
