// Version 1 of the drafts' format kept the body of a note's PUT in localStorage, under one key for each city.
import { type Draft, draftListeners, drafts, save } from "./drafts.js";
import { storage } from "./storage.js";

const PREFIX = "flyball-demo/v1/note/";

/** Moves each into the outbox. Its key is removed only once it is stored there, or saved. */
export async function moveOldDrafts(): Promise<void> {
  const moves = storage.list<Draft>(PREFIX).map(async ([key, old]) => {
    const draft = { ...old, city: Number(key.slice(PREFIX.length)) };
    if (!Number.isInteger(draft.city) || typeof draft.text !== "string") return;
    const isSame = (other?: Draft) => other?.editor === draft.editor && other.edit === draft.edit;
    let look = () => {};
    const safe = await new Promise((resolve) => {
      look = () => drafts.some(isSame) && resolve(true);
      draftListeners.add(look);
      save(draft).then(
        ({ ok }) => resolve(ok),
        () => resolve(false),
      );
    });
    draftListeners.delete(look);
    if (safe && isSame(storage.get<Draft>(key))) storage.remove(key); // A tab of that version may still be writing.
  });
  await Promise.all(moves);
}
