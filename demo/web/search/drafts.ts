// A note's edits are kept in the outbox until the server has saved them. One that it turns down stays there, failed.
import type { OutboxEntry } from "flyball";
import { governor, outbox, watchOutbox } from "./governor.js";

export interface Note {
  text: string;
  version: number;
}

/** An edit. Its version is that of the note which it was written over. */
export interface Draft extends Note {
  city: number;
  editor: string;
  edit: number;
  /** The entries of other editors' drafts that this one has taken in. They go once it is stored. */
  replaces?: string[];
}

export interface StoredDraft extends Draft {
  entry: OutboxEntry;
}

/** The most that unbroken typing puts off a save. */
const MAX_WAIT_MS = 2000;

/** Of every city and tab, oldest first. */
export let drafts: StoredDraft[] = [];
export const draftListeners = new Set<() => void>();

export const draftsListed = watchOutbox((entries) => {
  const all = entries.flatMap((entry): StoredDraft[] => {
    const { pathname, hash } = new URL(entry.url);
    return pathname.startsWith("/api/notes/") ? [{ ...JSON.parse(decodeURIComponent(hash.slice(1))), entry }] : [];
  });
  const outdated = all.filter((draft, i) => isOutdated(draft, all.slice(i + 1)));
  for (const draft of outdated) void discard(draft);
  drafts = all.filter((draft) => !outdated.includes(draft));
  for (const listener of draftListeners) listener();
});

function isOutdated({ city, editor, entry }: StoredDraft, later: StoredDraft[]): boolean {
  if (later.some(({ replaces }) => replaces?.includes(entry.id))) return true;
  const rewritten = entry.reason === "overtaken" || later.some((next) => next.city === city && next.editor === editor);
  return entry.state === "failed" && rewritten;
}

export const discard = async ({ entry }: StoredDraft) => (await outbox).clear(entry.id);

const keyOf = ({ city, editor }: Draft) => `note ${city} by ${editor}`;

/** Ends the wait for more typing. */
export const flush = (draft: Draft) => governor.flush(keyOf(draft));

/** Resolves when the server has saved the draft or turned it down, however long that takes. */
export async function save(draft: Draft): Promise<Response> {
  const { city, text, version, editor, edit } = draft;
  // Each editor has a URL of its own, so that its edits replace one another and nobody else's. The outbox lists no
  // bodies, so the draft is also in the fragment, which is never sent.
  const url = `/api/notes/${city}?editor=${encodeURIComponent(editor)}#${encodeURIComponent(JSON.stringify(draft))}`;
  const put = (durable: boolean) =>
    governor.fetch(url, {
      method: "PUT",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ text, version, editor, edit }),
      latest: keyOf(draft),
      maxWait: MAX_WAIT_MS,
      durable,
    });
  try {
    return await put(true);
  } catch (error) {
    const { code } = error as { code?: string };
    if (code !== "storage-unavailable" && code !== "outbox-full") throw error;
    return put(false); // It still saves, if the tab stays open.
  }
}
