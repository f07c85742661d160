import type { TraceListener } from "../call/types.js";
import type { Governor } from "../types.js";
import { CallHistory } from "./history.js";
import { styles } from "./styles.js";
import { describeScopes, describeWaits } from "./summary.js";
import { Timeline } from "./timeline.js";
import { part, setText } from "./view.js";

/** A governor, or anything else that can trace its calls. */
export type Inspectable = Pick<Governor, "trace"> & Partial<Pick<Governor, "snapshot" | "subscribe">>;

/**
 * `<flyball-devtools>`. Attributes: `rows`, the calls shown (1 to 200, default 10), and `seconds`, the width of the
 * timeline (1 to 600, default 5).
 *
 * It follows up to 1,000 unsettled calls and remembers 1,000 that have ended. A call is in flight while it holds its
 * slot. A row shows the end of a URL as text, and its tooltip the whole. It takes the page's font and colour, and has no
 * timer while the governor is idle.
 */
export interface DevtoolsElement extends HTMLElement {
  /** What to show. It is watched only while the element is in a document. Setting it clears the timeline. */
  governor: Inspectable | undefined;
}

declare global {
  interface HTMLElementTagNameMap {
    "flyball-devtools": DevtoolsElement;
  }
}

/** Twenty frames a second reads as motion and leaves the main thread to the app. */
const FRAME_MS = 50;

/**
 * Defines `<flyball-devtools>`. Does nothing if it is defined already, or where there is no DOM.
 *
 * @example
 * defineDevtools();
 * document.body.append(Object.assign(document.createElement("flyball-devtools"), { governor }));
 */
export function defineDevtools(): void {
  if (typeof customElements === "undefined" || customElements.get("flyball-devtools")) return;
  const sheet = new CSSStyleSheet(); // Unlike <style>, this passes any style-src policy.
  sheet.replaceSync(styles);

  class Devtools extends HTMLElement implements DevtoolsElement {
    static observedAttributes = ["rows", "seconds"];

    #governor: Inspectable | undefined;
    #history = new CallHistory();
    #stops: ((() => void) | undefined)[] = [];
    #frame: ReturnType<typeof setTimeout> | undefined;
    readonly #timeline = new Timeline();
    readonly #waits = part("p", "waits");
    readonly #scopes = part("div", "scopes");

    constructor() {
      super();
      const root = this.attachShadow({ mode: "open" });
      root.adoptedStyleSheets = [sheet];
      root.append(this.#timeline.element, this.#waits, this.#scopes);
      // A value set before the element was defined would hide the accessor.
      const early = Object.getOwnPropertyDescriptor(this, "governor");
      if (early && Reflect.deleteProperty(this, "governor")) this.#governor = early.value;
    }

    get governor() {
      return this.#governor;
    }

    set governor(governor) {
      this.#governor = governor;
      if (this.isConnected) this.connectedCallback();
    }

    connectedCallback() {
      this.disconnectedCallback();
      // A stand-in whose `trace` takes no options will never say that a call has ended.
      this.#history = new CallHistory(Number(this.#governor?.trace.length) > 1);
      const record: TraceListener = (event, call, detail) => {
        this.#history.record(event, call, detail);
        this.#schedule();
      };
      this.#stops = [
        this.#governor?.trace(record, { ended: true }),
        this.#governor?.subscribe?.(() => this.#schedule()),
      ];
      this.#draw();
    }

    disconnectedCallback() {
      for (const stop of this.#stops.splice(0)) stop?.();
      clearTimeout(this.#frame);
      this.#frame = undefined;
      this.#history = new CallHistory();
    }

    attributeChangedCallback() {
      if (this.isConnected) this.#schedule();
    }

    #schedule() {
      this.#frame ??= setTimeout(() => {
        this.#frame = undefined;
        this.#draw();
      }, FRAME_MS);
    }

    #draw() {
      const open = this.#history.poll();
      const snapshot = this.#governor?.snapshot?.();
      this.#timeline.draw(this.#history, this.#number("rows", 10, 200), this.#number("seconds", 5, 600) * 1000);
      setText(this.#waits, describeWaits(open, snapshot));
      const lines = snapshot ? describeScopes(snapshot) : [];
      while (this.#scopes.children.length > lines.length) this.#scopes.lastChild?.remove();
      lines.forEach(([name, state], i) => {
        const line = this.#scopes.children[i] ?? this.#scopes.appendChild(part("p", "", part("b"), " ", part("span")));
        setText(line.firstChild, name);
        setText(line.lastChild, state);
      });
      if (open.length > 0 || snapshot?.scopes.some((scope) => scope.pauseMs > 0)) this.#schedule();
    }

    #number(attribute: string, fallback: number, most: number) {
      const value = Math.floor(Number(this.getAttribute(attribute)));
      return value >= 1 ? Math.min(value, most) : fallback;
    }
  }

  customElements.define("flyball-devtools", Devtools);
}
