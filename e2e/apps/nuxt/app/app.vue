<script setup>
// biome-ignore-all lint/correctness/noUnusedVariables: the markup uses them
// biome-ignore-all lint/correctness/useHookAtTopLevel: these are not React's hooks
import { bindSearch } from "flyball";
import { governor, searchUpstream, searchUrl } from "#shared/governor.js";

const { q } = useRoute().query;
const { data: rendered } = await useAsyncData(() => searchUpstream(q));
const input = useTemplateRef("input");
const core = ref("loading");
const found = ref("");

onMounted(async () => {
  bindSearch(input.value, { governor, url: searchUrl, onResult: (cities) => (found.value = cities.join()) });
  await governor.ready.catch(() => {});
  core.value = governor.snapshot().core;
});
</script>

<template>
  <p>{{ rendered }}</p>
  <main :data-core="core">
    <input ref="input" aria-label="City">
    <output>{{ found }}</output>
  </main>
</template>
