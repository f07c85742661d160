// Uses the recipes of docs/recipes.md, which the test saves in examples/.
import { QueryClientProvider } from "@tanstack/react-query";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { SWRConfig } from "swr";
import { governor as shared } from "./examples/governor";
import * as axios from "./examples/with-axios";
import * as ky from "./examples/with-ky";
import * as query from "./examples/with-query";
import * as swr from "./examples/with-swr";

function Probe({ useCities, text, resolve, reject }) {
  const { data, error } = useCities(text);
  if (data) resolve(data);
  if (error) reject(error);
  return null;
}

/** Turns a hook into a function that renders it with a text, and settles as that render does. */
function mounted(Provider, props, useCities) {
  const root = createRoot(document.createElement("div"));
  return (text) =>
    new Promise((resolve, reject) => {
      const probe = <Probe {...{ useCities, text, resolve, reject }} />;
      flushSync(() => root.render(<Provider {...props}>{probe}</Provider>));
    });
}

const libraries = {
  query: mounted(QueryClientProvider, { client: query.queryClient }, query.useCities),
  // SWR reports an error and retries later, so its wait is shortened to bring any retry into view.
  swr: mounted(SWRConfig, { value: { errorRetryInterval: 1 } }, swr.useCities),
  ky: ky.findCities,
  axios: axios.findCities,
};

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Searches for each text in turn. Returns what the app ends by showing, and what each call first waited for. */
export async function search(library, texts) {
  const governor = library === "axios" ? axios.governor : shared;
  await governor.ready;
  const waits = [];
  governor.trace((event, call) => event === "called" && waits.push(Promise.resolve().then(() => call.reason())));
  let showing;
  for (const text of texts) {
    showing = libraries[library](text).then(JSON.stringify, () => "failed");
    await sleep(20);
  }
  const shown = await showing;
  await sleep(100);
  return { shown, waits: await Promise.all(waits) };
}
