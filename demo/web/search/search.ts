import { bindSearch, type Governor, GovernorError, SearchError } from "flyball";
import { type City, explain, isRefusal, type Results, searchUrl } from "../api.js";
import { find, show } from "../dom.js";
import { Listbox } from "./listbox.js";

/** After this long without an answer, the results on show are marked as old. */
const OLD_AFTER_MS = 800;
/** The least wait before searching again, once the governor has given up. */
const AGAIN_MS = 3000;
const BUSY = "The server is busy. Trying again…";
const UNREACHABLE = "No connection. Trying again…";

/** Wires the search box, its list and the line of status between them. */
export function startSearch(governor: Governor, onPick: (city: City) => void): void {
  const input = find<HTMLInputElement>("#q");
  const list = find("#results");
  const status = find("#status");
  /** The query that the list answers, if it has any cities. */
  let listed = "";
  let slow: number | undefined;
  let again: number | undefined;

  const say = (text: string, state: string, old: boolean) => {
    show(status, text, state);
    list.classList.toggle("old", old);
    show(find("#old"), old && listed ? "Old results" : "");
    list.ariaLabel = old ? `Old results, for ${listed}` : "Cities";
    clearTimeout(slow);
    clearTimeout(again);
    slow = undefined;
  };
  const settle = (cities: City[], query: string, text: string) => {
    listed = cities.length > 0 ? query : "";
    listbox.set(cities);
    say(text, "ready", false);
  };
  const search = () => input.dispatchEvent(new Event("input"));

  const listbox = new Listbox(input, list, (city) => {
    input.value = "";
    search(); // Ends any search under way, and closes the list.
    input.value = city.name;
    onPick(city);
  });

  bindSearch<Results>(input, {
    governor,
    url: searchUrl,
    warm: searchUrl(""),
    onSearch() {
      clearTimeout(again);
      if (status.dataset.state !== "busy") slow ??= setTimeout(() => say("Searching…", "waiting", true), OLD_AFTER_MS);
    },
    onResult({ results }, query) {
      const found = results.length === 1 ? "One city" : `${results.length} cities, by population`;
      settle(results, query, results.length > 0 ? found : `No city matches “${query}”.`);
    },
    onClear: () => settle([], "", ""),
    async onError(error) {
      if (error instanceof SearchError && error.response.status < 500 && !isRefusal(error.response.status)) {
        return say(await explain(error.response), "failed", true);
      }
      say(error instanceof TypeError || !navigator.onLine ? UNREACHABLE : BUSY, "busy", true);
      const asked = error instanceof GovernorError && error.retryAt ? error.retryAt - Date.now() : 0;
      again = setTimeout(search, Math.max(AGAIN_MS, asked));
    },
  });

  // The governor retries by itself, so a refusal shows here long before it could reach onError.
  governor.trace((event, call, answer) => {
    if (event !== "answered" || !/\/api\/search\?q=./.test(call.url)) return;
    if (isRefusal(answer)) say(BUSY, "busy", true);
    else if (answer === 0 && !navigator.onLine) say(UNREACHABLE, "busy", true);
  });

  for (const example of document.querySelectorAll<HTMLElement>("#examples button")) {
    example.onclick = () => {
      input.value = example.textContent ?? "";
      input.focus();
      search();
    };
  }
  if (input.value) search(); // Typed before this script arrived.
  if (matchMedia("(pointer: fine)").matches) input.focus();
}
