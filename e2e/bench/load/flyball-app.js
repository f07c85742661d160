import { createGovernor } from "../../../js/dist/index.js";
import { visit } from "./visit.js";

const governor = createGovernor();
visit({
  get: async (url) => (await governor.fetch(url)).json(),
  search: async (url) => (await governor.fetch(url, { latest: "search" })).json(),
  ready: governor.ready,
});
