import { explain } from "../api.js";
import { type Draft, discard, drafts, flush, type Note, type StoredDraft, save } from "./drafts.js";
import { uniqueName } from "./governor.js";
import { read } from "./read.js";

/** The server's bound, in characters. A text far past it is too long even to send. */
const MAX_TEXT = 10_000;

/** What there is to show of a note. */
export interface NoteView {
  /** Undefined until it has loaded. */
  text?: string;
  state: "" | "loading" | "waiting" | "saved" | "failed";
  message: string;
  /** Set if the message offers a text besides the one on show, for {@link OpenNote.choose}. */
  offer?: string;
  canRetry?: boolean;
}

/** One city's note, from when it is opened until it is left. */
export class OpenNote {
  readonly #editor = uniqueName();
  #edits = 0;
  /** What the next edit is written over: the saved note, or a draft that was waiting when this was opened. */
  #base: Note | StoredDraft | undefined;
  /** The last edit made here, until it is saved. */
  #unsaved: Draft | undefined;
  /** Someone else's note, which stopped it. */
  #theirs: Note | undefined;
  readonly #replaces = new Set<string>();
  #loading: AbortController | undefined;
  #trouble = "";
  #closed = false;

  constructor(
    readonly city: number,
    private readonly onChange: () => void,
  ) {}

  get view(): NoteView {
    const text = (this.#unsaved ?? this.#base)?.text;
    const failed = (message: string, more: Partial<NoteView>): NoteView => ({
      text,
      state: "failed",
      message,
      ...more,
    });
    if (text === undefined) return { state: "loading", message: this.#trouble };
    if (this.#theirs) {
      return failed(`This note was changed elsewhere, to “${this.#theirs.text}”.`, { offer: this.#theirs.text });
    }
    if (this.#unsaved && this.#trouble) return failed(this.#trouble, { canRetry: true });
    const offer = this.#stranded?.text;
    const message = offer === undefined ? "" : `This text, from another tab or visit, was not saved: “${offer}”.`;
    return { text, state: this.#progress, message, offer };
  }

  /** Shows the newest draft that is waiting, or else the saved note. Once that has loaded or been edited, it does nothing. */
  follow(): void {
    if (this.#unsaved || (this.#base && !this.#borrowed)) return;
    const waiting = drafts.findLast(({ city, entry }) => city === this.city && entry.state === "waiting");
    if (waiting) this.#startFrom(waiting);
    else if (!this.#loading) void this.#load();
  }

  /** Reads the saved note again, if that is what is on show. */
  refresh(): void {
    if (!this.#base || this.#borrowed || this.#unsaved) return;
    this.#stopLoading();
    void this.#load();
  }

  edit(text: string): void {
    if (!this.#base) return;
    this.#stopLoading();
    if (this.#borrowed) this.#replaces.add(this.#borrowed.entry.id);
    this.#unsaved = {
      city: this.city,
      text,
      version: this.#base.version,
      editor: this.#editor,
      edit: ++this.#edits,
      replaces: [...this.#replaces],
    };
    void this.#save(this.#unsaved);
    this.onChange();
  }

  /** Answers the offer: the note is to be `text`. */
  choose(text: string): void {
    const stranded = this.#stranded;
    if (this.#theirs) {
      this.#base = this.#theirs;
      this.#theirs = undefined;
    } else if (stranded) {
      if (text === this.view.text) return void discard(stranded);
      this.#replaces.add(stranded.entry.id);
    }
    this.edit(text);
  }

  flush(): void {
    if (this.#unsaved) flush(this.#unsaved);
  }

  /** The outbox goes on with what is unsaved. */
  close(): void {
    this.#closed = true;
    this.#stopLoading();
  }

  get #progress() {
    if (this.#unsaved || this.#borrowed) return "waiting";
    return this.#base?.version ? "saved" : "";
  }

  /** Another editor's waiting draft, if this note started from one. */
  get #borrowed() {
    return this.#base && "entry" in this.#base ? this.#base : undefined;
  }

  /** Another editor's draft that the server has turned down. */
  get #stranded() {
    return drafts.find(
      ({ city, editor, entry }) =>
        city === this.city && editor !== this.#editor && entry.state === "failed" && !this.#replaces.has(entry.id),
    );
  }

  #startFrom(base: Note) {
    this.#stopLoading();
    this.#base = base;
    this.onChange();
  }

  #stopLoading() {
    this.#loading?.abort();
    this.#loading = undefined;
    this.#trouble = "";
  }

  async #load() {
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    try {
      const onTrouble = (why: string) => this.#complain(`The note has not loaded. ${why} Still trying…`);
      const note = await read<Note>(`/api/notes/${this.city}`, { signal, onTrouble });
      if (!signal.aborted) this.#startFrom(note);
    } catch (error) {
      if (!signal.aborted) this.#complain(`The note did not load. ${(error as Error).message}`);
    }
  }

  async #save(draft: Draft) {
    try {
      const response = await save(draft);
      if (response.ok || response.status === 409) this.#hear(draft, await response.json(), response.ok);
      else this.#notSaved(draft, await explain(response));
    } catch (error) {
      if ((error as { code?: string }).code === "removed") this.#letGo(draft);
      else this.#notSaved(draft, [...draft.text].length > MAX_TEXT ? "It is too long." : "The server did not answer.");
    }
  }

  /** Another tab has taken the draft in, or has sent it and closed. */
  #letGo(draft: Draft) {
    if (draft !== this.#unsaved || this.#closed) return;
    this.#unsaved = this.#base = this.#theirs = undefined;
    this.follow();
    this.onChange();
  }

  #hear(draft: Draft, note: Note, saved: boolean) {
    const isLast = draft === this.#unsaved;
    if (saved) {
      if (this.#borrowed || note.version >= (this.#base?.version ?? 0)) this.#base = note;
      if (isLast) this.#unsaved = this.#theirs = undefined;
    } else if (isLast && note.text === this.#base?.text) {
      // No conflict: the draft that this was written over has been saved meanwhile.
      this.#base = note;
      this.#theirs = undefined;
      this.edit(draft.text);
    } else if (isLast) {
      this.#theirs = note;
    }
    this.onChange();
  }

  #notSaved(draft: Draft, why: string) {
    if (draft === this.#unsaved) this.#complain(`The note is not saved. ${why}`);
  }

  #complain(trouble: string) {
    this.#trouble = trouble;
    this.onChange();
  }
}
