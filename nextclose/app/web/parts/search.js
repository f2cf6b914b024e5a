// A search box: a combobox that works by keyboard, and while Hangul is being composed.

import { tryAgain } from "../core/answer.js";
import { attempt, get } from "../core/api.js";
import { h, useRef, useState } from "../core/dom.js";
import { problemTitle } from "../core/explain.js";
import { t } from "../core/words.js";
import { nameOf } from "./cells.js";

const TYPING_PAUSE_MS = 100, NOTHING = { q: "", matches: [], active: -1 };
const names = new Map();

/** Of a stock that was picked here, for its page's heading while that loads. */
export const pickedName = (ticker) => names.get(ticker);

/** Only a sure match is chosen unasked. */
async function look(q, quiet) {
  const { tickers = [], sure, unlisted, has_listing, problem } = await attempt(get("tickers", { q, limit: 8 }, { quiet }));
  const matches = [...tickers, ...(unlisted ? [{ ticker: unlisted }] : [])], active = matches.findIndex(({ ticker }) => ticker === sure);
  const lacksNames = has_listing === false && (/[^ -~]/.test(q) ? active < 0 : !tickers.length && /^[a-z ]+$/i.test(q));
  return { q, matches, active, problem, remark: lacksNames ? "noListing" : !matches.length && "noMatches" };
}

export function Search({ id, label, onPick }) {
  const input = useRef(), timer = useRef(), [found, setFound] = useState(NOTHING), { matches, active, problem } = found;
  const typed = () => input.current.value.trim();
  function close() {
    clearTimeout(timer.current);
    setFound(NOTHING);
  }
  function pick(match) {
    names.set(match.ticker, match.name);
    input.current.value = "";
    input.current.blur();
    close();
    onPick(match);
  }
  function type() {
    const q = typed();
    if (!q) return close();
    if (q === found.q) return; // an input method repeats the text when it settles a syllable
    clearTimeout(timer.current);
    setFound({ ...found, q: "", active: -1 });
    timer.current = setTimeout(async () => {
      const answer = await look(q, true);
      if (q === typed() && document.activeElement === input.current) setFound((shown) => (shown.q === q ? shown : answer));
    }, TYPING_PAUSE_MS);
  }
  function press(event) {
    if (event.isComposing || event.keyCode === 229) return void (event.key === "Enter" && event.preventDefault()); // the input method's own
    const move = { ArrowDown: 1, ArrowUp: active < 0 ? 0 : -1 }[event.key];
    if (event.key === "Escape") close();
    if (move === undefined || !matches.length) return;
    event.preventDefault();
    setFound({ ...found, active: (active + move + matches.length) % matches.length });
  }
  async function enter(event) {
    event.preventDefault();
    const q = typed();
    if (!q) return;
    clearTimeout(timer.current);
    if (active >= 0) return pick(matches[active]);
    if (problem?.code === "unauthorized") tryAgain();
    const answer = q === found.q && !problem ? found : await look(q, false);
    if (q !== typed()) return;
    if (answer.active >= 0) pick(answer.matches[answer.active]);
    else setFound({ ...answer, ...(answer.matches.length && { active: 0, remark: "notSure" }) });
  }

  const remark = problem ? (problem.code === "unauthorized" ? t("searchNeedsKey") : problemTitle(problem)) : found.remark && t(found.remark);
  const option = (match, place) => h(
    "li",
    // The box must not lose the focus, which would close the list before the click.
    { id: `${id}-${place}`, role: "option", "aria-selected": place === active, onMouseDown: (event) => event.preventDefault(), onClick: () => pick(match) },
    h("span", {}, nameOf(match)),
    h("small", {}, match.market ? `${match.ticker} · ${match.market}` : t("asACode")),
  );
  const roles = { role: "combobox", "aria-autocomplete": "list", "aria-controls": `${id}-matches`, "aria-expanded": matches.length > 0, "aria-activedescendant": active < 0 ? undefined : `${id}-${active}` };
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: false, maxlength: 80 };
  return h(
    "form.search",
    { role: "search", onSubmit: enter },
    h("input", { id, ref: input, placeholder: label, "aria-label": label, ...roles, ...plain, onInput: type, onKeyDown: press, onBlur: close }),
    (remark || matches.length > 0) && h(
      "div.matches",
      {},
      h("ul", { id: `${id}-matches`, role: "listbox", "aria-label": t("matches") }, matches.map(option)),
      remark && h("p", { role: "status" }, remark),
    ),
  );
}
