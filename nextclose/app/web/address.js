// The address bar holds the page's state, so that links can be shared and back and forward work.

export const current = () => Object.fromEntries(new URLSearchParams(location.search));

export const link = (state) => `?${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;

export function go(address) {
  if (address !== location.search) history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

export const change = (fields) => go(link({ ...current(), ...fields }));
