<script>
// biome-ignore-all lint/correctness/noUnusedVariables: the markup uses them
import { bindSearch } from "flyball";
import { onMount } from "svelte";
import { governor, searchUrl } from "../lib/governor.js";

let { data } = $props();
let input;
let core = $state("loading");
let found = $state("");

onMount(async () => {
  bindSearch(input, { governor, url: searchUrl, onResult: (cities) => (found = cities.join()) });
  await governor.ready.catch(() => {});
  core = governor.snapshot().core;
});
</script>

<p>{data.rendered}</p>
<main data-core={core}>
  <input bind:this={input} aria-label="City">
  <output>{found}</output>
</main>
