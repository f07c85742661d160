// Runs in the top page. Each case gets a frame on an origin of its own, and so its own globals,
// connections and broadcast channels; that lets many run at once.
import { cases } from "./cases.js";
import { createOrigin } from "./server.js";

/** Lists `{ file, name }` for the cases of these modules. */
export async function list(files) {
  const found = [];
  for (const file of files) {
    await import(`../cases/${file}.js`);
    found.push(...cases.splice(0).map(({ name, csp }) => ({ file, name, csp })));
  }
  policies = new Map(found.map(({ name, csp }) => [name, csp]));
  return found.map(({ file, name }) => ({ file, name }));
}

let policies;

/** Resolves with what went wrong, or with "". */
export async function run({ file, name }) {
  const { url, control } = await createOrigin();
  const frame = document.createElement("iframe");
  frame.src = `${url}/_frame?${new URLSearchParams({ file, name, control, csp: policies.get(name) ?? "" })}`;
  const done = new AbortController();
  const failure = await new Promise((resolve) => {
    addEventListener("message", (event) => event.source === frame.contentWindow && resolve(event.data), done);
    document.body.append(frame);
  });
  done.abort();
  frame.remove();
  return failure;
}
