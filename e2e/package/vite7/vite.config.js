export default {
  esbuild: { jsx: "automatic" },
  // The set-up that docs/js-api.md gives.
  optimizeDeps: { exclude: ["flyball"] },
  worker: { format: "es" },
};
