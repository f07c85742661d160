import { createGovernor } from "flyball";
import wasm from "flyball/flyball.wasm";
import { exercise } from "./exercise.js";

globalThis.result = exercise(createGovernor({ wasm: new URL(wasm, import.meta.url) }));
