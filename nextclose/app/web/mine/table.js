// The list as a table, in which every figure sorts.

import { h, once } from "../core/dom.js";
import { problemTitle } from "../core/explain.js";
import { dayChange, isInSession, priceNow, width } from "../core/forecasts.js";
import { growth, moneyOf, percent, relativeSpan, signed } from "../core/format.js";
import { t } from "../core/words.js";
import { changeCell, nameCell, nameOf, priceCell } from "../parts/cells.js";
import { SortedTable } from "../parts/table.js";
import { amountCell } from "./amount.js";
import { remove } from "./list.js";

export function stocksTable(list, shown, chosenHorizon) {
  const rows = list.map((stock) => ({
    ...stock, made: shown?.forecasts.get(stock.ticker), held: shown?.positions.get(stock.ticker), failure: shown?.failures.get(stock.ticker),
  }));
  const money = shown?.risk && moneyOf(shown.risk), count = Number(shown?.asked.horizon ?? chosenHorizon);
  const figure = (word, part, key, cell, more) =>
    ({ word, key: (row) => row[part] && key(row[part]), cell: (row) => row[part] && cell(key(row[part]), row[part]), ...more });
  const range = (word, place, title) =>
    figure(word, "made", (made) => width(made.forecast.at(place), made), (_, made) => relativeSpan(made.forecast.at(place), priceNow(made)), { title });
  const sessions = new Set(rows.filter(({ made }) => made).map(({ made }) => isInSession(made)));
  const columns = [
    { word: "name", key: nameOf, cell: (row) => [nameCell({ ...row.made, ticker: row.ticker, name: row.name }), row.failure && h("small.miss", {}, problemTitle(row.failure))] },
    { word: "amount", key: ({ held, lots }) => held?.shares ?? lots[0]?.shares, cell: (row) => amountCell(row, row.made?.currency) },
    figure("price", "made", priceNow, (_, made) => priceCell(made)),
    figure("change", "made", dayChange, (change) => changeCell(change, (value) => signed(value, 2))),
    figure("value", "held", ({ value }) => value, (value) => money(value)),
    figure("gain", "held", ({ day_gain }) => day_gain, (gain) => changeCell(gain, money.signed)),
    range("nextRange", 0, t(!sessions.has(true) ? "nextRange" : sessions.has(false) ? "nextCloseRange" : "todayRange")),
    ...(count > 1 ? [range("laterRange", -1, t("laterRange", { count }))] : []),
    figure("medianMove", "made", (made) => growth(priceNow(made), made.forecast.at(-1).close), (move) => signed(move, 2), { title: t("medianMoveIn", { count }) }),
    figure("shareOfRisk", "held", ({ share_of_es }) => 100 * share_of_es, (share) => percent(share, 0)),
    { word: "remove", cell: (row) => h("button.quiet", { "aria-label": `${t("remove")}: ${nameOf(row)}`, onClick: once(() => remove(row.ticker)) }, "✕") },
  ];
  return h(SortedTable, { name: "myStocks", columns, rows });
}
