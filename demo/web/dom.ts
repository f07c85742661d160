/** The element that `selector` finds, which the page's own HTML must have. */
export function find<T extends Element = HTMLElement>(selector: string, within: ParentNode = document): T {
  const found = within.querySelector<T>(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return found;
}

/** A copy of a `<template>`'s element. */
export function stamp(template: string): HTMLElement {
  return find<HTMLTemplateElement>(template).content.firstElementChild?.cloneNode(true) as HTMLElement;
}

/** Sets an element's text, and the state that colours it. A live region repeats nothing that has not changed. */
export function show(element: HTMLElement, text: string, state?: string): void {
  if (element.textContent !== text) element.textContent = text;
  if (state !== undefined) element.dataset.state = state;
}

export const count = (n: number, noun: string) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const duration = (ms: number) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
