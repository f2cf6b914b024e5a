// Elements, and the few controls that every page has. Strings become text, so a name from a file is never markup.

import { createElement } from "../vendor/preact.js";
import { useLayoutEffect } from "../vendor/preact-hooks.js";

export { render } from "../vendor/preact.js";
export { useErrorBoundary, useLayoutEffect, useRef, useState } from "../vendor/preact-hooks.js";

const DOUBLE_CLICK_MS = 600, DOUBLE_CLICK_PIXELS = 12;
let lastClick = { timeStamp: -Infinity };

/** `tag` is a component, or an element with its classes, as in "div.card". */
export function h(tag, attributes, ...children) {
  if (typeof tag !== "string") return createElement(tag, attributes, ...children);
  const [name, ...classes] = tag.split(".");
  return createElement(name, { class: classes.join(" ").trim() || undefined, ...attributes }, ...children);
}

export const labelled = (label, control) => h("label", {}, h("span", {}, label), control);

/** `options` are [value, text]. */
export const select = (attributes, options, chosen, choose) =>
  h("select", { ...attributes, value: chosen, onChange: ({ target }) => choose(target.value) }, options.map(([value, text]) => h("option", { key: value, value }, text)));

export const titled = (title, ...controls) => h("div.row.spread", {}, h("h2", {}, title), h("div.row", {}, ...controls));

export const note = (text) => h("p.notice", { role: "note" }, text);

/** For a part of the page that shows an answer. It is dimmed while that is being replaced. */
export const busy = (answer) => ({ "aria-busy": answer.isLoading || undefined });

/** Ignores the second click of a double click, which would land on whatever the first has put there. */
export const once = (act) => (click) => {
  const isNear = Math.hypot(click.clientX - lastClick.clientX, click.clientY - lastClick.clientY) < DOUBLE_CLICK_PIXELS;
  if (click.detail && isNear && click.timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS) return;
  lastClick = click;
  act();
};

export const useTitle = (title) => useLayoutEffect(() => void (document.title = title ? `${title} · nextclose` : "nextclose"), [title]);

/** Listens to the window for as long as the component is shown. */
export function useEvents(names, listener) {
  useLayoutEffect(() => {
    const gone = new AbortController();
    for (const name of names) addEventListener(name, listener, { signal: gone.signal, capture: true });
    return () => gone.abort();
  });
}
