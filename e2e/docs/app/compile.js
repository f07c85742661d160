// Compiles the recipes that are components, as their frameworks' bundler plugins would.
import { readFileSync, writeFileSync } from "node:fs";
import { compile } from "svelte/compiler";
import { compileScript, parse } from "vue/compiler-sfc";

const compilers = {
  "examples/VueSearch.vue": (source) =>
    compileScript(parse(source).descriptor, { id: "search", inlineTemplate: true }).content,
  "examples/SvelteSearch.svelte": (source) => compile(source, {}).js.code,
};
for (const [file, translate] of Object.entries(compilers))
  writeFileSync(`${file}.js`, translate(readFileSync(file, "utf8")));
