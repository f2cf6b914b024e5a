// My stocks: the list, and the portfolio that its amounts make.

import { useAnswer } from "../core/answer.js";
import { attempt, get } from "../core/api.js";
import { busy, h, note, useEvents, useLayoutEffect, useState, useTitle } from "../core/dom.js";
import { csv, DownloadButton } from "../core/download.js";
import { chooseFile, holdingsFile } from "../core/files.js";
import { store, stored } from "../core/stored.js";
import { t } from "../core/words.js";
import { nameOf } from "../parts/cells.js";
import { choice, dayOptions } from "../parts/choice.js";
import { leftOutCard, ProblemCard, shortfall } from "../parts/problem.js";
import { Search } from "../parts/search.js";
import { History, UndoButton } from "./edits.js";
import { add, isCounted, isListSaved, positionsOf, stocks } from "./list.js";
import { OpenedFile } from "./opened-file.js";
import { PastRiskCard } from "./past-risk.js";
import { riskCard } from "./risk.js";
import { snapshot, snapshotPace } from "./snapshot.js";
import { summary } from "./summary.js";
import { stocksTable } from "./table.js";
import { WhatIfCard } from "./what-if.js";

export function MyStocksPage() {
  useTitle(t("myStocks"));
  useEvents(["popstate"], () => document.activeElement.blur()); // ends an amount that is being typed
  const list = stocks(), horizon = stored("riskDays", "10"), currency = stored("currency", "");
  const asked = { tickers: list.map(({ ticker }) => ticker), positions: positionsOf(list), horizon, currency };
  const answer = useAnswer(list.length && asked, () => snapshot(asked), snapshotPace), shown = answer.value, opened = holdingsFile();
  const failed = list.filter(({ ticker }) => shown?.failures.has(ticker)).map((stock) => ({ name: nameOf(stock), problem: shown.failures.get(stock.ticker) }));
  const unsure = list.filter(({ lots }) => !lots.every(isCounted)).map(nameOf);
  const kept = (name, word, options, chosen) => choice(name, word, options, chosen, (value) => store(name, value));
  const choices = [kept("riskDays", "daysAhead", dayOptions(), horizon), kept("currency", "currency", [["", t("automatic")], ["KRW", "KRW"], ["USD", "USD"]], currency)];
  const exported = list.length > 0 && !unsure.length && h(DownloadButton, { name: "my-stocks", word: "export", text: () => csv(exportRows(list)) });
  return [
    h("div.row.spread", {}, h("h1", {}, t("myStocks")), h("div.row", {}, h(UndoButton), h("button", { onClick: chooseFile }, t("openHoldings")), exported)),
    !isListSaved() && h("p.notice", { role: "alert" }, t("listNotSaved")),
    opened && h(OpenedFile, { key: opened.opening, file: opened.file }),
    answer.problem && shortfall(answer),
    list.length > 0 && summary(answer, list),
    h(
      "section.card",
      { id: "stocks" },
      h("div.row.choices", {}, h(AddStock), list.length > 0 && choices),
      unsure.length > 0 && note(t("whichCurrency", { names: unsure })),
      list.length ? h("div.figures", busy(answer), stocksTable(list, shown, horizon)) : h(EmptyList),
      h(History),
    ),
    leftOutCard("leftOut", failed),
    shown?.problem && h(ProblemCard, { problem: shown.problem }),
    shown?.risk && [h("div.stack", busy(answer), riskCard(shown), h(WhatIfCard, { shown })), h(PastRiskCard, { shown })],
  ];
}

const KRX_CODE = /^\d{4}[0-9A-Z]{2}$/;

/** As a holdings file has them, so that an export can be opened again. The exchange tells a Korean stock that is held in dollars. */
const exportRows = (list) => list.flatMap(({ ticker, name, lots }) =>
  (lots.length ? lots : [{ shares: 0 }]).map(({ shares, value, price, currency }) => ({ ticker, name, shares, value, price, currency, exchange: KRX_CODE.test(ticker) ? "KRX" : undefined })));

function AddStock() {
  const [picked, setPicked] = useState(null);
  useLayoutEffect(() => void (picked && document.getElementById(`amount-${picked.ticker}-0`)?.focus()), [picked]);
  return h(Search, { id: "add", label: t("addStock"), onPick: (stock) => (add([stock]), setPicked({ ...stock })) });
}

function EmptyList() {
  const { tickers = [] } = useAnswer("watchlist", () => attempt(get("watchlist", {}, { quiet: true }))).value ?? {};
  const takeAll = () => add(tickers.map((ticker) => ({ ticker })));
  return [h("p", {}, t("emptyList")), tickers.length > 0 && h("button", { onClick: takeAll }, t("addWatchlist", { count: tickers.length }))];
}
