// The address bar holds the page's state, so that links can be shared and back and forward work.

export const current = () => Object.fromEntries(new URLSearchParams(location.search));

export const link = (state) =>
  `?${new URLSearchParams(Object.entries({ lang: current().lang, ...state }).filter(([, value]) => value))}`;

/** With `replace`, Back does not stop at the address that is left. */
export function go(state, { replace = false } = {}) {
  const address = link(state);
  if (address !== location.search) history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("show"));
}

export const change = (fields, options) => go({ ...current(), ...fields }, options);

/** Shows the page again, from new replies. */
export const refresh = () => dispatchEvent(new Event("refresh"));
