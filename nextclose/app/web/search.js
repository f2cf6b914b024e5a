// The search box: a combobox that works by keyboard, and while Hangul is being composed.

import { go } from "./address.js";
import { getQuietly } from "./api.js";
import { h } from "./dom.js";
import { problemTitle } from "./explain.js";
import { t } from "./words.js";

export const knownNames = new Map(); // by ticker, for a page's heading while it loads

export function setUpSearch() {
  const [input, list, remark] = ["query", "matches", "no-matches"].map((id) => document.getElementById(id));
  let matches = [], active = -1, wanted = "", answered = "", lookup, timer;

  function show(found, chosen = -1, instead = "") {
    [matches, active] = [found, chosen];
    list.replaceChildren(...matches.map((match, place) => h(
      "li",
      // Not a click, which would come after the box has lost focus and closed the list.
      { id: `match-${place}`, role: "option", "aria-selected": String(place === active), onmousedown: () => open(match) },
      h("span", {}, match.name ?? match.ticker),
      h("small", {}, `${match.ticker} · ${match.market}`),
    )));
    [list.hidden, remark.hidden, remark.textContent] = [!matches.length, !instead, instead];
    input.setAttribute("aria-expanded", String(!list.hidden));
    if (active < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `match-${active}`);
  }

  function close() {
    clearTimeout(timer);
    wanted = answered = "";
    show([]);
  }

  function open({ ticker, name }) {
    if (name) knownNames.set(ticker, name);
    input.blur();
    input.value = "";
    close();
    go({ ticker });
  }

  async function look() {
    const q = wanted;
    const { tickers = [], ...problem } = await getQuietly("tickers", { q, limit: 8 }).catch((refusal) => refusal);
    if (q !== wanted) return;
    answered = q;
    const isExact = [tickers[0]?.ticker, tickers[0]?.name?.toUpperCase()].includes(q.toUpperCase());
    const instead = problem.code === "unauthorized" ? t("searchNeedsKey") : problem.code ? problemTitle(problem) : t("noMatches");
    // F may be Ford, though no listing has it: only a match that leaves no doubt is chosen unasked.
    show(tickers, tickers.length && (isExact || /[^ -~]/.test(q)) ? 0 : -1, tickers.length ? "" : instead);
  }

  input.addEventListener("input", () => {
    const q = input.value.trim();
    if (q === wanted) return; // an input method repeats the text when it settles a syllable
    if (!q) return close();
    clearTimeout(timer);
    [wanted, lookup, timer] = [q, null, setTimeout(() => (lookup = look()), 100)];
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
  input.form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const typed = input.value.trim();
    if (/[^ -~]/.test(typed) && typed !== answered && active < 0) { // part of a name is no ticker, so its match is worth a moment
      clearTimeout(timer);
      wanted = typed;
      await Promise.race([lookup ?? look(), new Promise((resolve) => setTimeout(resolve, 1000))]);
    }
    if (typed && typed === input.value.trim()) open(matches[active] ?? { ticker: typed });
  });
}
