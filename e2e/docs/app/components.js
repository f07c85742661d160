// Each function mounts a recipe's component, and returns what unmounts it.
import { mount, unmount } from "svelte";
import { createApp } from "vue";
import SvelteSearch from "./examples/SvelteSearch.svelte.js";
import VueSearch from "./examples/VueSearch.vue.js";

export { governor } from "./examples/governor";

export function vue() {
  const app = createApp(VueSearch);
  app.mount(document.body);
  return () => app.unmount();
}

export function svelte() {
  const component = mount(SvelteSearch, { target: document.body });
  return () => unmount(component);
}
