import { bindSearch, SearchError } from "flyball";
import { type City, explain, type Results, searchUrl } from "../api.js";
import { find, show } from "../dom.js";
import { governor } from "./governor.js";
import { Listbox } from "./listbox.js";
import { AGAIN_MS, isTemporary, likelyTrouble, reporting } from "./trouble.js";

/** How long after a key the page says that it is searching, and then why that is taking so long. */
const SEARCHING_MS = 700;
const TOO_LONG_MS = 1500;

/** Wires the search box, its list and the line of status between them. */
export function startSearch(onPick: (city: City) => void): void {
  const input = find<HTMLInputElement>("#q");
  const status = find("#status");
  const listbox = new Listbox(input, find("#results"), onPick);
  const search = () => input.dispatchEvent(new Event("input"));
  /** Those of the search under way. Without one there are none. */
  let timers: number[] = [];

  const setTimers = (...next: number[]) => {
    for (const timer of timers) clearTimeout(timer);
    timers = next;
  };
  const settle = (cities: City[], query: string, text: string, state = "ready") => {
    setTimers();
    show(status, text, state);
    listbox.set(cities, query);
  };
  const complain = (why: string) => timers.length > 0 && show(status, `${why} Still trying…`, "busy");

  bindSearch<Results>(input, {
    governor,
    url: searchUrl,
    init: reporting(complain),
    onSearch() {
      setTimers(
        setTimeout(() => status.dataset.state === "busy" || show(status, "Searching…", "waiting"), SEARCHING_MS),
        setTimeout(() => complain(likelyTrouble(governor.snapshot())), TOO_LONG_MS),
      );
    },
    onResult({ results }, query) {
      const found = results.length === 1 ? "One city" : `${results.length} cities`;
      settle(results, query, results.length > 0 ? found : `No city matches “${query}”.`);
    },
    onClear: () => settle([], "", ""),
    async onError(error, query) {
      if (error instanceof SearchError && !isTemporary(error.response)) {
        const why = await explain(error.response);
        if (query === input.value.trim()) settle([], query, why, "failed");
      } else {
        setTimers(setTimeout(search, AGAIN_MS));
        complain(likelyTrouble(governor.snapshot()));
      }
    },
  });

  for (const example of document.querySelectorAll<HTMLElement>("#examples button")) {
    example.onclick = () => {
      input.value = example.textContent ?? "";
      input.focus();
      search();
      input.click(); // Opens the list, even if the text is the same.
    };
  }
  if (input.value) search(); // Typed before this script arrived.
  if (matchMedia("(pointer: fine)").matches) input.focus();
}
