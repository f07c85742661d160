import { find, show } from "../dom.js";
import { draftListeners, draftsListed } from "./drafts.js";
import { OpenNote } from "./note.js";
import { moveOldDrafts } from "./old-drafts.js";

/** The autosaving box for the note of the city on show. */
export class NoteBox {
  readonly #box = find<HTMLTextAreaElement>("#note");
  /** A note is not read before its drafts are known, since one of them may be newer. */
  readonly #ready = Promise.all([draftsListed, moveOldDrafts()]);
  #note: OpenNote | undefined;

  constructor() {
    const box = this.#box;
    box.oninput = find("#note-retry").onclick = () => this.#note?.edit(box.value);
    box.onblur = () => this.#note?.flush();
    find("#note-mine").onclick = () => this.#choose(() => box.value);
    find("#note-theirs").onclick = () => this.#choose((offer) => offer);
    find("#note-both").onclick = () => this.#choose((offer) => `${box.value}\n${offer}`);
    for (const type of ["online", "offline"]) addEventListener(type, () => this.#draw());
    // It may have been changed while the user was away.
    for (const type of ["focus", "pageshow"]) addEventListener(type, () => this.#note?.refresh());
    void this.#ready.then(() => draftListeners.add(() => this.#follow()));
  }

  open(city: number): void {
    this.#note?.close();
    this.#note = new OpenNote(city, () => this.#draw());
    this.#draw();
    void this.#ready.then(() => this.#follow());
  }

  #follow() {
    this.#note?.follow();
    this.#draw();
  }

  #choose(textFrom: (offer: string) => string) {
    this.#note?.choose(textFrom(this.#note.view.offer ?? ""));
    this.#box.focus();
  }

  #draw() {
    if (!this.#note) return;
    const { text, state, message, offer, canRetry } = this.#note.view;
    if (this.#box.value !== (text ?? "")) this.#box.value = text ?? "";
    this.#box.readOnly = text === undefined;
    const badge = (state === "waiting" || state === "loading") && !navigator.onLine ? "offline" : state;
    show(find("#note-state"), badge, badge);
    show(find("#note-why"), message);
    find("#note-trouble").dataset.state = state === "loading" ? "busy" : "failed";
    find("#note-trouble").hidden = !message;
    find("#note-retry").hidden = !canRetry;
    find("#note-choices").hidden = offer === undefined;
  }
}
