// Shows the page that the address names, in the chosen language and theme.

import { current, go, link } from "./address.js";
import { forgetReplies } from "./api.js";
import { put } from "./dom.js";
import { setUpFiles } from "./files.js";
import { myStocksPage } from "./my-stocks.js";
import { screenerPage } from "./screener.js";
import { setUpSearch } from "./search.js";
import { stockPage } from "./stock.js";
import { store, stored } from "./stored.js";
import { welcomePage } from "./welcome.js";
import { t } from "./words.js";

const root = document.documentElement;
let page, subject;

/** A page is {content, update(state)}. It stays while only its options change, so that no control is redrawn under a hand. */
function show({ anew = false } = {}) {
  const state = current(), wanted = JSON.stringify([state.ticker, state.file, state.view]);
  if (state.lang && state.lang !== root.lang) history.replaceState(null, "", link({ ...state, lang: root.lang }));
  if (wanted !== subject) forgetReplies();
  if (wanted !== subject || anew) {
    const make = state.ticker || state.file ? stockPage : { watchlist: myStocksPage, screener: screenerPage }[state.view];
    document.title = "nextclose";
    [page, subject] = [(make ?? welcomePage)(state), wanted];
    put(document.getElementById("view"), page.content);
  }
  for (const each of document.querySelectorAll("header a")) each.href = link({ view: new URL(each.href).searchParams.get("view") });
  page.update?.(state);
}

function setLanguage(language) {
  root.lang = language;
  for (const element of document.querySelectorAll("[data-text]")) element.textContent = t(element.dataset.text);
  for (const element of document.querySelectorAll("[data-label]")) element.setAttribute("aria-label", t(element.dataset.label));
  document.getElementById("query").placeholder = t("search");
  show({ anew: true });
}

document.getElementById("language").addEventListener("click", () => {
  const lang = root.lang === "ko" ? "en" : "ko";
  store("language", lang);
  history.replaceState(null, "", link({ ...current(), lang }));
  setLanguage(lang);
});
document.getElementById("theme").addEventListener("click", () => {
  store("theme", (root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark"));
  dispatchEvent(new Event("theme"));
});
addEventListener("click", (event) => {
  const address = event.target.closest?.("a[href^='?']")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(Object.fromEntries(new URLSearchParams(address)));
  scrollTo(0, 0);
});
for (const name of ["popstate", "show"]) addEventListener(name, () => show());
addEventListener("refresh", () => {
  forgetReplies();
  show({ anew: true });
});

setUpFiles();
setUpSearch();
root.dataset.theme = stored("theme", matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
setLanguage([current().lang, stored("language"), navigator.language.slice(0, 2), "en"].find((each) => ["ko", "en"].includes(each)));
