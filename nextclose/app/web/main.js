// Shows the page that the address names. The whole page is drawn from the state, and Preact changes only what differs.

import { current } from "./core/address.js";
import { useRedraws } from "./core/drawing.js";
import { h, render, useErrorBoundary } from "./core/dom.js";
import { t } from "./core/words.js";
import { Toast } from "./mine/edits.js";
import { MyStocksPage } from "./mine/page.js";
import { Header } from "./parts/header.js";
import { KeyDialog } from "./parts/key-dialog.js";
import { ProblemCard } from "./parts/problem.js";
import { ScreenerPage } from "./screener.js";
import { StockPage } from "./stock/page.js";
import { WelcomePage } from "./welcome.js";

function Page({ state }) {
  const [error] = useErrorBoundary(console.error);
  const Shown = state.ticker || state.file ? StockPage : { watchlist: MyStocksPage, screener: ScreenerPage }[state.view];
  return error ? h(ProblemCard, { problem: {} }) : h(Shown ?? WelcomePage, { state });
}

function App() {
  useRedraws();
  const state = current();
  return [
    h(Header),
    h("main", {}, h(Page, { key: JSON.stringify([state.ticker, state.file, state.view]), state })),
    h("footer", {}, t("disclaimer"), " ", h("a", { href: "docs" }, "API")),
    h(Toast),
    h(KeyDialog),
  ];
}

render(h(App), document.body);
