// The address bar holds what is shown, so that links can be shared and back and forward work.

import { redraw } from "./drawing.js";

export const current = () => Object.fromEntries(new URLSearchParams(location.search));

export const link = (state) => `?${new URLSearchParams(Object.entries({ lang: current().lang, ...state }).filter(([, value]) => value))}`;

/** With `replace`, Back does not stop at the address that is left. */
export function go(state, { replace = false } = {}) {
  const address = link(state);
  if (address !== location.search) history[replace ? "replaceState" : "pushState"](null, "", address);
  redraw();
}

export const change = (fields, options) => go({ ...current(), ...fields }, options);

/** For what is changed too often to be a step back, such as a filter. */
export const adjust = (fields) => change(fields, { replace: true });

addEventListener("popstate", redraw);
addEventListener("click", (event) => {
  const address = event.target.closest?.("a[href^='?']")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(Object.fromEntries(new URLSearchParams(address)));
  scrollTo(0, 0);
});
