// Import maps do not reach workers.
import { createGovernor } from "/node_modules/flyball/js/dist/index.js";
import { exercise } from "./exercise.js";

exercise(createGovernor()).then(postMessage, reportError);
