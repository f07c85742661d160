/** Makes an element. Strings become text nodes, so a URL or a scope's name is never read as markup. */
export function part(tag: string, className = "", ...children: (Node | string)[]): HTMLElement {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** Leaves unchanged text alone, so that it can be selected while the timeline moves. */
export function setText(node: Node | null, text: string): void {
  if (node && node.textContent !== text) node.textContent = text;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}\u00a0ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)}\u00a0s` : `${Math.round(ms / 60_000)}\u00a0min`;
}
