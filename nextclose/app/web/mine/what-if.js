// What the portfolio does if an index, the dollar or one of its own stocks moves as the user says.

import { useAnswerInSight } from "../core/answer.js";
import { post } from "../core/api.js";
import { busy, h, labelled, titled } from "../core/dom.js";
import { exact, moneyOf, shortDay, signed } from "../core/format.js";
import { store, stored } from "../core/stored.js";
import { typedIn } from "../core/typed.js";
import { t } from "../core/words.js";
import { changeCell, stockLink } from "../parts/cells.js";
import { choice } from "../parts/choice.js";
import { Field } from "../parts/field.js";
import { awaited } from "../parts/problem.js";
import { SortedTable } from "../parts/table.js";
import { listedName } from "./list.js";
import { notCounted } from "./not-counted.js";
import { quotesOf } from "./snapshot.js";

const SERIES = { KS11: "kospi", KQ11: "kosdaq", "^GSPC": "sp500", "^IXIC": "nasdaq", "USD/KRW": "dollar" };
const USUAL_MOVE = -5, HOLDINGS_OFFERED = 30;

const bySize = (rows, read) => rows.toSorted((a, b) => Math.abs(read(b)) - Math.abs(read(a)));

function readMove(text) {
  const move = typedIn("%", text);
  return move > -100 && move < 1000 && move ? move : undefined;
}

export function WhatIfCard({ shown: { asked, risk } }) {
  const largest = bySize(risk.positions, ({ value }) => value).slice(0, HOLDINGS_OFFERED);
  const names = new Map([...Object.entries(SERIES).map(([ticker, word]) => [ticker, t(word)]), ...largest.map(({ ticker }) => [ticker, listedName(ticker)])]);
  const chosen = stored("whatIf", {}), { move = USUAL_MOVE } = chosen;
  const series = names.has(chosen.series) ? chosen.series : largest.some(({ currency }) => currency === "KRW") ? "KS11" : "^GSPC";
  const { positions, horizon } = asked, request = { positions, horizon, currency: risk.currency, live: true, skip_errors: true, quotes: quotesOf(risk.positions), given: { [series]: move / 100 } };
  const answer = useAnswerInSight([request, risk.value, risk.as_of], async () => ({ ...(await post("risk", request)), series, move })), found = answer.value;
  return h(
    "section.card",
    { id: "what-if", ref: answer.ref },
    titled(t("whatIf")),
    h(
      "div.row.choices",
      {},
      choice("given", "ifThis", [...names], series, (ticker) => store("whatIf", { series: ticker, move })),
      labelled(t("movesBy"), h(Field, { id: "move", size: 7, value: moveText(move), read: readMove, complaint: t("stopPercentWanted"), onValue: (number) => store("whatIf", { ...chosen, move: number }) })),
    ),
    h("div", busy(answer), found ? outcome(found, names) : awaited(answer)),
  );
}

const moveText = (move) => `${move > 0 ? "+" : ""}${exact(move)}%`;

function outcome({ scenario, series, move, ...risk }, names) {
  const money = moneyOf(risk), rows = bySize(scenario.positions, ({ median }) => median).map((part) => ({ ...part, name: listedName(part.ticker) }));
  const columns = [
    { word: "name", key: ({ name }) => name, cell: stockLink },
    { word: "partOfChange", key: ({ median }) => median, cell: ({ median }) => changeCell(median, money.signed) },
  ];
  const values = { name: names.get(series) ?? series, move: moveText(move), day: shortDay(scenario.date), low: money.signed(scenario.lo_80), high: money.signed(scenario.hi_80) };
  const change = h("p", {}, h("strong.worth", {}, changeCell(scenario.median, money.signed)), ` ${signed((100 * scenario.median) / (risk.gross || 1))}`);
  return h("div.pair", {}, h("div", {}, change, h("p", {}, t("whatIfText", values)), notCounted(risk)), h("div.parts", {}, h(SortedTable, { name: "whatIf", columns, rows })));
}
