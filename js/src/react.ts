// `useSearch` is driven by a value and does not wrap `bindSearch`: a changed URL must search again, and setting state
// from a native listener can reset a controlled input.
import { useEffect, useMemo, useRef, useState, useSyncExternalStore } from "react";
import { isReading, isSubmit } from "./composition.js";
import { type Governor, SearchError, type SearchOptions, type Snapshot, warmUp } from "./index.js";

export type UseSearchOptions<T> = Pick<SearchOptions<T>, "governor" | "url" | "parse" | "init" | "warm">;

export interface SearchState<T> {
  /** The newest result. It stands while the next search is under way, and goes when one fails or the box is emptied. */
  data: T | undefined;
  /** The query that `data` answers, or "" if there is none. */
  dataQuery: string;
  /** Why the current search failed: a `SearchError` for a status other than 2xx, or what `fetch` or `parse` threw. */
  error: unknown;
  /** The current search has not ended. */
  pending: boolean;
  /** Searches again at once. */
  retry(): void;
  /** Spread these on the text box: an input method's half-made reading is not searched for, and Enter sends at once. */
  inputProps: {
    onCompositionStart(): void;
    onCompositionEnd(): void;
    onInput(event: { nativeEvent: Event }): void;
    onKeyDown(event: { key: string; nativeEvent?: Event }): void;
    onFocus(): void;
  };
}

/** One search. Its identity tells its outcome from any other's. */
interface Search<T> extends UseSearchOptions<T> {
  query: string;
  href: string;
}

interface Outcome<T> {
  search: Search<T>;
  found?: [T];
  error?: unknown;
}

/** Not `useId`, whose ids repeat between separately hydrated roots that may share a governor. */
let boxes = 0;

async function perform<T>(search: Search<T>, latest: string, hurry: boolean): Promise<Outcome<T>> {
  const { governor, href, init, parse = (response) => response.json() } = search;
  try {
    const sent = governor.fetch(href, { ...init, latest });
    if (hurry) governor.flush(latest);
    const response = await sent;
    if (!response.ok) throw new SearchError(response);
    return { search, found: [await parse(response)] };
  } catch (error) {
    return (error as Error)?.name === "AbortError" ? { search } : { search, error };
  }
}

/**
 * Searches whenever `text`, its URL or a textual `init.body` changes. An older answer never replaces a newer one, and
 * blank text or unmounting cancels. The options need not be memoized. Nothing is sent during server rendering.
 *
 * @example
 * const [text, setText] = useState("");
 * const { data, inputProps } = useSearch<City[]>(text, { governor, url: (q) => `/api?q=${encodeURIComponent(q)}` });
 * return <input value={text} onChange={(event) => setText(event.target.value)} {...inputProps} />;
 */
export function useSearch<T = unknown>(text: string, options: UseSearchOptions<T>): SearchState<T> {
  const { governor, url, init, warm } = options;
  const [ownKey] = useState(() => `flyball-react-${++boxes}`);
  const [retries, setRetries] = useState(0);
  const [beforeComposing, setBeforeComposing] = useState("");
  const [reading, setReading] = useState(false);
  const [last, setLast] = useState<Outcome<T>>();
  const hurry = useRef(false);
  const lastCode = useRef("");

  const latest = init?.latest ?? ownKey;
  const query = (reading && text ? beforeComposing : text).trim();
  const href = query && `${url(query)}`;
  const body = init?.body instanceof URLSearchParams || typeof init?.body === "string" ? `${init.body}` : "";
  // biome-ignore lint/correctness/useExhaustiveDependencies: options are new at every render; only these start a search
  const search = useMemo(
    () => (query ? { ...options, query, href } : undefined),
    [governor, query, href, body, retries],
  );
  if (!search && last) setLast(undefined); // in an effect, the next key could come first

  useEffect(() => {
    if (!search) return;
    let wanted = true;
    // StrictMode undoes and repeats an effect at once. Starting in a microtask makes that one request.
    queueMicrotask(async () => {
      if (!wanted) return;
      const ending = perform(search, latest, hurry.current);
      hurry.current = false;
      const outcome = await ending;
      if (wanted) setLast(outcome);
    });
    return () => {
      wanted = false;
    };
  }, [search, latest]);

  // Between one search and the next there is nothing to cancel: the newer supersedes the older.
  const searching = !!search;
  useEffect(() => (searching ? () => governor.cancel(latest) : undefined), [searching, governor, latest]);

  const ended = last?.search === search ? last : undefined;
  const retry = () => {
    hurry.current = searching;
    setRetries((count) => count + 1);
  };
  return {
    data: last?.found?.[0],
    dataQuery: last?.found ? last.search.query : "",
    error: ended?.error,
    pending: searching && !ended,
    retry,
    inputProps: {
      onCompositionStart: () => setBeforeComposing(text),
      onCompositionEnd: () => setReading(false),
      onInput: ({ nativeEvent }) => setReading(isReading(nativeEvent as InputEvent, lastCode.current)),
      onKeyDown(event) {
        const key = (event.nativeEvent ?? event) as KeyboardEvent;
        lastCode.current = key.code;
        if (!isSubmit(key)) return;
        if (ended && !ended.found) retry();
        else governor.flush(latest);
      },
      onFocus() {
        if (warm) warmUp(governor, warm, init);
      },
    },
  };
}

/** What the server renders, and the client while it hydrates: a server's own calls are no part of the page. */
const UNSTARTED: Snapshot = { queued: 0, inFlight: 0, core: "loading", scopes: [] };

/** Pauses and waits change with no event to announce it, so they are read again this often. */
const TICK_MS = 1000;

type Observed = Pick<Governor, "snapshot" | "subscribe">;

/** Holds one snapshot between changes, as `useSyncExternalStore` requires. */
function storeOf(governor: Observed) {
  let current: Snapshot | undefined;
  return {
    read() {
      current ??= governor.snapshot();
      return current;
    },
    subscribe(changed: () => void) {
      let timer: ReturnType<typeof setTimeout> | undefined;
      const take = (snapshot = governor.snapshot()) => {
        current = snapshot;
        if (timer === undefined && snapshot.scopes.some((scope) => scope.pauseMs || scope.queued)) {
          timer = setTimeout(() => {
            timer = undefined;
            take();
          }, TICK_MS);
        }
        changed();
      };
      const stop = governor.subscribe(take);
      take(); // it may have changed since the render
      return () => {
        stop();
        clearTimeout(timer);
      };
    },
  };
}

/**
 * The governor's snapshot, kept current. With `select`, the component renders only when what it returns changes.
 *
 * @example
 * const busy = useSnapshot(governor, ({ queued, inFlight }) => queued + inFlight > 0);
 */
export function useSnapshot(governor: Observed): Snapshot;
export function useSnapshot<T>(governor: Observed, select: (snapshot: Snapshot) => T): T;
export function useSnapshot(governor: Observed, select?: (snapshot: Snapshot) => unknown): unknown {
  const store = useMemo(() => storeOf(governor), [governor]);
  // One value for each snapshot, so that a `select` that makes an object does not look like endless change.
  let seen: Snapshot | undefined;
  let value: unknown;
  const selected = (snapshot: Snapshot) => {
    if (snapshot !== seen) [seen, value] = [snapshot, select ? select(snapshot) : snapshot];
    return value;
  };
  return useSyncExternalStore(
    store.subscribe,
    () => selected(store.read()),
    () => selected(UNSTARTED),
  );
}
