// Only so that the test can run the output where there is no node_modules.
export default { output: "standalone" };
