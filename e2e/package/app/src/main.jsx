import { createGovernor } from "flyball";
import { defineDevtools } from "flyball/devtools";
import { useSearch, useSnapshot } from "flyball/react";
import { StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";

const governor = createGovernor();
defineDevtools();

function App() {
  const [text, setText] = useState("");
  const { data, error, pending, inputProps } = useSearch(text, {
    governor,
    url: (query) => `/api/search?q=${encodeURIComponent(query)}`,
  });
  const core = useSnapshot(governor, (snapshot) => snapshot.core);
  return (
    <main data-core={core}>
      <input aria-label="City" value={text} onChange={(event) => setText(event.target.value)} {...inputProps} />
      <output aria-busy={pending}>{error ? `${error}` : data?.join(", ")}</output>
      <flyball-devtools governor={governor} />
    </main>
  );
}

createRoot(document.getElementById("root")).render(
  <StrictMode>
    <App />
  </StrictMode>,
);

const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
globalThis.workerCore = new Promise((resolve) => {
  worker.onmessage = (event) => resolve(event.data);
  worker.onerror = (event) => resolve(`the worker failed: ${event.message}`);
});
