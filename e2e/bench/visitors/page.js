// A search box, with Flyball on its defaults or with the usual debounce.
import { bindSearch, createGovernor } from "/dist/index.js";
import { debounce, ky } from "/peers.js";

const input = document.body.appendChild(document.createElement("input"));
const url = (query) => `/search?q=${query}`;
let onResult;

export function bind(flyball) {
  if (flyball) {
    const parse = (response) => response.text();
    bindSearch(input, { governor: createGovernor(), url, parse, onResult: (text) => onResult(text) });
  } else {
    input.oninput = debounce(() => ky(url(input.value)).text().then(onResult), 300);
  }
}

/** Types a new word at these times from now, and returns the milliseconds from its last key to its result. */
export async function search(keys) {
  const began = performance.now();
  const word = keys.map(() => Math.floor(Math.random() * 36).toString(36)).join("");
  const answeredAt = new Promise((resolve) => {
    onResult = (text) => text === word && resolve(performance.now());
  });
  let pressedAt;
  for (const [i, at] of keys.entries()) {
    await new Promise((resolve) => setTimeout(resolve, began + at - performance.now()));
    pressedAt = performance.now();
    input.value = word.slice(0, i + 1);
    input.dispatchEvent(new InputEvent("input"));
  }
  return (await answeredAt) - pressedAt;
}
