import { check, FUNCTION } from "./call/options.js";
import { isReading, isSubmit } from "./composition.js";
import type { Governor, SearchOptions } from "./types.js";

/** A search that was answered with a status other than 2xx, after any retries. */
export class SearchError extends Error {
  override name = "SearchError";

  constructor(readonly response: Response) {
    super(`flyball: the search was answered with status ${response.status}`);
  }
}

/** Asks a cheap URL, so that its server's level is known before the first search. Failures are ignored. */
export function warmUp(
  governor: Pick<Governor, "fetch">,
  url: string | URL,
  { headers, credentials }: RequestInit = {},
): void {
  governor
    .fetch(url, { cache: "no-store", retry: false, share: true, headers, credentials })
    .then((response) => response.blob())
    .catch(() => {});
}

let boxes = 0;

/**
 * Searches as a person types in a text box. An input method's half-made reading is not searched for, Enter sends at
 * once, and emptying the box cancels. Returns a function that undoes it.
 */
export function bindSearch<T = unknown>(
  input: HTMLInputElement | HTMLTextAreaElement,
  options: SearchOptions<T>,
): () => void {
  const {
    governor,
    url,
    onResult,
    onError = console.error,
    parse = (response) => response.json(),
    init,
    warm,
  } = options;
  check("url", url, FUNCTION);
  check("onResult", onResult, FUNCTION);
  const latest = init?.latest ?? `flyball-search-${++boxes}`;
  const bound = new AbortController();
  /** The newest search, while it is under way or its result stands. */
  let current: { query: string } | undefined;
  let beforeComposing = "";
  let lastCode: string | undefined;

  const stop = () => {
    current = undefined;
    governor.cancel(latest);
  };

  const search = async (text = input.value) => {
    const query = text.trim();
    if (query === current?.query) return;
    if (!query) {
      stop();
      return options.onClear?.();
    }
    const mine = { query };
    current = mine;
    let result: T;
    try {
      options.onSearch?.(query);
      const response = await governor.fetch(url(query), { ...init, latest });
      if (!response.ok) throw new SearchError(response);
      result = await parse(response);
    } catch (error) {
      if (current !== mine) return;
      current = undefined; // so that Enter tries again
      return (error as Error)?.name === "AbortError" ? undefined : onError(error, query);
    }
    if (current === mine) onResult(result, query);
  };

  const on = <K extends keyof HTMLElementEventMap>(type: K, listener: (event: HTMLElementEventMap[K]) => unknown) =>
    (input as HTMLElement).addEventListener(type, listener, { signal: bound.signal });

  on("input", (event) => {
    if (!isReading(event as InputEvent, lastCode)) search();
    else if (current) search(beforeComposing); // its first letters may have passed for a word
  });
  on("compositionstart", () => {
    beforeComposing = input.value;
  });
  on("compositionend", () => search());
  on("keydown", (event) => {
    lastCode = event.code;
    if (!isSubmit(event)) return;
    search();
    governor.flush(latest);
  });
  if (warm) {
    const ask = () => warmUp(governor, warm, init);
    on("focus", ask);
    if (input.matches(":focus")) ask();
  }
  return () => {
    bound.abort();
    stop();
  };
}
