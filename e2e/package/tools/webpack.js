// Builds with webpack's defaults, and prints its complaints. The hints on asset size take no account of compression.
import webpack from "webpack";

webpack({ mode: "production", entry: "./default.js", performance: false }, (error, stats) => {
  if (error) throw error;
  console.log(stats.toString("errors-warnings"));
});
