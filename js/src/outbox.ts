// Importing "flyball/outbox" has every governor use this copy, where it would otherwise load one on demand.
import { createGovernor } from "./index.js";
import { openOutbox } from "./outbox/index.js";

Reflect.set(createGovernor, "outbox", openOutbox);
