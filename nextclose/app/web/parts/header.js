// What stands above every page.

import { current, go, link } from "../core/address.js";
import { h } from "../core/dom.js";
import { chooseFile, openFile } from "../core/files.js";
import { language, switchLanguage, switchTheme, theme } from "../core/looks.js";
import { t } from "../core/words.js";
import { Search } from "./search.js";

function take({ target }) {
  openFile(target.files[0]);
  target.value = "";
}

export function Header() {
  // Before any chart is drawn, since those read their colours from the page.
  [document.documentElement.lang, document.documentElement.dataset.theme] = [language(), theme()];
  const tab = (view, word) => h("a", { href: link({ view }), "aria-current": current().view === view ? "page" : undefined }, t(word));
  return h(
    "header",
    {},
    h("a.brand", { href: link({}) }, h("img", { src: "static/icon.svg", alt: "", width: 24, height: 24 }), "nextclose"),
    h(Search, { id: "query", label: t("search"), onPick: ({ ticker }) => go({ ticker }) }),
    h("nav", {}, tab("watchlist", "myStocks"), tab("screener", "screener"), h("button", { onClick: chooseFile }, t("openFile"))),
    h("div.switches", {}, h("button", { onClick: switchLanguage }, t("otherLanguage")), h("button", { "aria-label": t("theme"), onClick: switchTheme }, "◐")),
    h("input", { id: "file", type: "file", accept: ".csv,.tsv,.txt,.xlsx", hidden: true, onChange: take }),
  );
}
