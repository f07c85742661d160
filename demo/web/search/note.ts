import type { Governor } from "flyball";
import { explain } from "../api.js";
import { find, show } from "../dom.js";

interface Note {
  text: string;
  version: number;
}

/** An edit as the server takes it. It is also kept in localStorage until it is saved, to outlive an offline tab. */
interface Draft extends Note {
  editor: string;
  edit: number;
}

/** The most that unbroken typing puts off a save. */
const MAX_WAIT_MS = 2000;

const DRAFTS = "flyball-demo/v1/note/";
const draftKey = (city: number) => DRAFTS + city;
const draftOf = (city: number) =>
  drafts((storage): Draft | undefined => JSON.parse(storage.getItem(draftKey(city)) ?? "null") ?? undefined);

/** Where storage is blocked or full, a note still saves, and only the spare copy is missing. */
function drafts<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

/** The autosaving note of the city on show. */
export class NoteEditor {
  readonly #box = find<HTMLTextAreaElement>("#note");
  readonly #editor = crypto.getRandomValues(new Uint32Array(3)).join("-");
  #edits = 0;
  #city = 0;
  /** The version last seen, or undefined until the note has loaded. */
  #version: number | undefined;
  #unsaved: Draft | undefined;
  /** Someone else's note, which stopped the last save. */
  #theirs: Note | undefined;

  constructor(private readonly governor: Governor) {
    this.#box.oninput = () => this.#edit();
    this.#box.onblur = () => governor.flush(`note ${this.#city}`);
    find("#note-retry").onclick = () => this.#retry();
    find("#note-mine").onclick = () => this.#resolve(this.#box.value);
    find("#note-theirs").onclick = () => this.#resolve(this.#theirs?.text ?? "");
    addEventListener("online", () => {
      this.#retry();
      this.#saveOtherDrafts();
    });
    addEventListener("offline", () => this.#unsaved && !this.#theirs && this.#show("waiting"));
    this.#saveOtherDrafts();
  }

  open(city: number): void {
    const draft = draftOf(city);
    this.#city = city;
    this.#unsaved = draft;
    this.#version = draft?.version;
    this.#box.value = draft?.text ?? "";
    this.#box.readOnly = !draft;
    this.#retry();
  }

  #retry() {
    if (this.#unsaved) void this.#save(this.#city, this.#unsaved);
    else if (this.#city && this.#version === undefined) void this.#load(this.#city);
  }

  /** One that meets a conflict is kept, and shown when its city is next opened. */
  #saveOtherDrafts() {
    for (const key of drafts(Object.keys) ?? []) {
      const city = key.startsWith(DRAFTS) ? Number(key.slice(DRAFTS.length)) : 0;
      const draft = city && city !== this.#city && draftOf(city);
      if (draft) void this.#save(city, draft);
    }
  }

  async #load(city: number) {
    this.#show("loading");
    try {
      const response = await this.governor.fetch(`/api/notes/${city}`, { latest: "open note", debounce: 0 });
      if (!response.ok) throw new Error(await explain(response));
      const note: Note = await response.json();
      if (city !== this.#city || this.#unsaved) return;
      this.#version = note.version;
      this.#box.value = note.text;
      this.#box.readOnly = false;
      this.#show(note.version > 0 ? "saved" : "");
    } catch (error) {
      if (city === this.#city && (error as Error).name !== "AbortError") this.#fail("The note did not load.", error);
    }
  }

  #edit() {
    const draft = { text: this.#box.value, version: this.#version ?? 0, editor: this.#editor, edit: ++this.#edits };
    this.#unsaved = draft;
    drafts((storage) => storage.setItem(draftKey(this.#city), JSON.stringify(draft)));
    if (!this.#theirs) void this.#save(this.#city, draft);
  }

  #resolve(text: string) {
    this.#version = this.#theirs?.version;
    this.#theirs = undefined;
    this.#box.value = text;
    this.#box.focus();
    this.#edit();
  }

  async #save(city: number, draft: Draft) {
    const body = JSON.stringify(draft);
    if (draft === this.#unsaved) this.#show("waiting");
    try {
      const response = await this.governor.fetch(`/api/notes/${city}`, {
        method: "PUT",
        headers: { "Content-Type": "application/json" },
        body,
        latest: `note ${city}`,
        maxWait: MAX_WAIT_MS,
      });
      if (!response.ok && response.status !== 409) throw new Error(await explain(response));
      const note: Note = await response.json();
      if (response.ok) {
        drafts((storage) => storage.getItem(draftKey(city)) === body && storage.removeItem(draftKey(city)));
        if (city === this.#city) this.#version = Math.max(this.#version ?? 0, note.version);
      }
      if (draft !== this.#unsaved) return;
      if (!response.ok) return this.#show("failed", `This note was changed elsewhere, to “${note.text}”.`, note);
      this.#unsaved = undefined;
      if (this.#box.value !== note.text) this.#box.value = note.text; // An old draft that its own tab has overtaken.
      this.#show("saved");
    } catch (error) {
      if (draft === this.#unsaved) this.#fail("The note is not saved yet.", error);
    }
  }

  #fail(what: string, error: unknown) {
    const why = (error as Error).constructor === Error ? (error as Error).message : "The server is not answering.";
    if (navigator.onLine) this.#show("failed", `${what} ${why}`);
    else this.#show("offline");
  }

  #show(state: string, trouble = "", theirs?: Note) {
    const shown = (state === "waiting" || state === "loading") && !navigator.onLine ? "offline" : state;
    this.#theirs = theirs;
    show(find("#note-state"), shown, shown);
    show(find("#note-why"), trouble);
    find("#note-trouble").hidden = !trouble;
    find("#note-retry").hidden = !!theirs;
    find("#note-mine").hidden = find("#note-theirs").hidden = !theirs;
  }
}
