// The first page fetches expressions, and evaluates them or passes them on to the page that they are for.
async function evaluate(expression) {
  try {
    return JSON.stringify({ value: (await new Function(`return ${expression}`)()) ?? null });
  } catch (error) {
    return JSON.stringify({ error: `${error}\n${error?.stack}` });
  }
}

const driver = opener ?? parent;
if (driver === window) {
  const pages = new Map();
  globalThis.openPage = (name, url, asWindow) => {
    const frame = asWindow ? undefined : Object.assign(document.createElement("iframe"), { src: url });
    const page = frame ? document.body.appendChild(frame).contentWindow : open(url);
    pages.set(name, { page, close: () => (frame ? frame.remove() : page.close()) });
    return new Promise((resolve) => addEventListener("message", ({ source }) => source === page && resolve()));
  };
  globalThis.closePage = (name) => pages.get(name).close();
  const report = (id, body) => fetch(`/results/${id}`, { method: "POST", body });
  addEventListener("message", ({ data }) => data.id && report(data.id, data.result));
  for (;;) {
    const { id, page, expression } = await (await fetch("/next", { method: "POST" })).json();
    if (page) pages.get(page).page.postMessage({ id, expression }, "*");
    else evaluate(expression).then((result) => report(id, result));
  }
} else {
  addEventListener("message", async ({ source, data: { id, expression } }) => {
    if (source === driver) driver.postMessage({ id, result: await evaluate(expression) }, "*");
  });
  driver.postMessage({}, "*");
}
