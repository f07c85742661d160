export default {
  esbuild: { jsx: "automatic" },
  // The set-up that docs/js-api.md gives.
  worker: { format: "es" },
};
