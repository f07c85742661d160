// Uses the examples of docs/guide.md, which the test saves in examples/.
export { autosave } from "./examples/autosave";
export { copyItems } from "./examples/bulk-job";
export { governor } from "./examples/governor";
export { searchCities } from "./examples/search-box";

/** Puts each text in the box, with no time between them. */
export function type(box, ...texts) {
  for (const text of texts) {
    box.value = text;
    box.dispatchEvent(new InputEvent("input"));
  }
}
