import { createGovernor } from "flyball";

createGovernor().ready.then(
  () => postMessage("ready"),
  (error) => postMessage(error.message),
);
