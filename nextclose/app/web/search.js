// The search box: a combobox that works by keyboard, and while Hangul is being composed.

import { go, link } from "./address.js";
import { get } from "./api.js";
import { h } from "./dom.js";

export function setUpSearch() {
  const input = document.getElementById("query");
  const list = document.getElementById("matches");
  let matches = [], active = -1, turn = 0, timer;

  function show(found, chosen = -1) {
    [matches, active] = [found, chosen];
    list.replaceChildren(...matches.map((match, place) => h(
      "li",
      // Not a click, which would come after the box has lost focus and closed the list.
      { id: `match-${place}`, role: "option", "aria-selected": String(place === active), onmousedown: () => open(match.ticker) },
      h("span", {}, match.name ?? match.ticker),
      h("small", {}, `${match.ticker} · ${match.market}`),
    )));
    list.hidden = !matches.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
    if (active < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `match-${active}`);
  }

  function close() {
    clearTimeout(timer);
    turn += 1;
    show([]);
  }

  function open(ticker) {
    input.blur();
    input.value = "";
    close();
    go(link({ ticker }));
  }

  async function look() {
    const q = input.value.trim(), mine = ++turn;
    const found = q ? await get("tickers", { q, limit: 8 }).catch(() => null) : null; // Enter works without a list
    if (mine !== turn) return;
    const tickers = found?.tickers ?? [];
    const isExact = [tickers[0]?.ticker, tickers[0]?.name?.toUpperCase()].includes(q.toUpperCase());
    // F may be Ford, though no listing has it: only a match that leaves no doubt is chosen unasked.
    show(tickers, tickers.length && (isExact || /[^ -~]/.test(q)) ? 0 : -1);
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(look, 100);
    turn += 1;
    show(matches);
  });
  input.addEventListener("blur", close);
  input.addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === 229) { // the input method's own Enter and arrows
      if (event.key === "Enter") event.preventDefault();
      return;
    }
    const move = { ArrowDown: 1, ArrowUp: active < 0 ? 0 : -1 }[event.key];
    if (event.key === "Escape") close();
    if (move !== undefined && matches.length) {
      event.preventDefault();
      show(matches, (active + move + matches.length) % matches.length);
    }
  });
  input.form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (input.value.trim()) open(matches[active]?.ticker ?? input.value.trim());
  });
}
