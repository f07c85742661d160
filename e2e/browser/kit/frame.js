// Runs one case in this frame, and tells the top page what went wrong.
import { cases } from "./cases.js";
import { clock, idle, real } from "./clock.js";
import { governors, logged, sent, spy } from "./observe.js";
import { server } from "./server.js";

/** Far above what any case needs on a loaded machine: it only turns a hang into a message. */
const PATIENCE_MS = 200_000;

const query = new URLSearchParams(location.search);
for (const type of ["error", "unhandledrejection"]) {
  addEventListener(type, (event) => {
    const error = event.error ?? event.reason ?? event.message;
    logged.uncaught.push(`${error}\n${error?.stack}`);
    event.preventDefault();
  });
}
console.error = (...args) => logged.errors.push(args.join(" "));
console.warn = (...args) => logged.warnings.push(args.join(" "));
globalThis.fetch = spy(real.fetch, { network: true });
clock.install();

async function run() {
  await server.connect({ url: location.origin, control: query.get("control") });
  await import(`../cases/${query.get("file")}.js`);
  await cases.find(({ name }) => name === query.get("name")).body();
  for (const governor of governors) governor.close();
  await idle();
  if (logged.uncaught.length) throw new Error(`uncaught: ${logged.uncaught.join("\n")}`);
  if (logged.errors.length) throw new Error(`unexpected console.error: ${logged.errors.join("\n")}`);
}

function describe(error) {
  const attempts = sent
    .slice(-30)
    .map((s) => `${s.method} ${s.path.slice(0, 60)} at ${Math.round(s.at)}: ${s.status ?? "open"}`);
  return [
    `${error}\n${error?.stack ?? ""}`,
    `${sent.length} sent by ${Math.round(clock.now())} ms: ${attempts.join("; ")}`,
    ...governors.slice(-2).map((governor) => JSON.stringify(governor.snapshot())),
    ...logged.errors,
  ].join("\n");
}

const hung = real.sleep(PATIENCE_MS).then(() => Promise.reject(new Error("the case did not finish")));
parent.postMessage(await Promise.race([run(), hung]).then(() => "", describe), "*");
