import { bindSearch } from "flyball";
import type { Lane } from "./lane.js";

/**
 * Passes what a person types to every lane, until the function returned is called. `bindSearch` says what counts as a
 * search, which an input method's half-made reading does not. Each lane then makes its own requests.
 */
export function bindBox(input: HTMLInputElement, lanes: Lane[]): () => void {
  return bindSearch(input, {
    governor: { fetch: async () => Response.json(null), cancel() {}, flush() {} },
    url: (query) => query,
    onResult() {},
    onSearch(query) {
      for (const lane of lanes) void lane.type(query);
    },
    onClear() {
      for (const lane of lanes) lane.clear();
    },
  });
}
