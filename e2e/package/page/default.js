import { createGovernor } from "flyball";
import { exercise } from "./exercise.js";

globalThis.result = exercise(createGovernor());
