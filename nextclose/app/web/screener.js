// A universe's forecasts side by side, to sort, filter and download.

import { adjust } from "./core/address.js";
import { FILLING_MS, useAnswer } from "./core/answer.js";
import { get, post } from "./core/api.js";
import { busy, h, labelled, note, useTitle } from "./core/dom.js";
import { csv, DownloadButton } from "./core/download.js";
import { isInSession, width } from "./core/forecasts.js";
import { growth, percent, signed, times } from "./core/format.js";
import { typedIn } from "./core/typed.js";
import { t } from "./core/words.js";
import { stocks } from "./mine/list.js";
import { nameCell, nameOf, priceCell } from "./parts/cells.js";
import { choice, dayOptions } from "./parts/choice.js";
import { Field } from "./parts/field.js";
import { leftOutCard, shortfall } from "./parts/problem.js";
import { inOrder, SortedTable } from "./parts/table.js";

const MINE = "mine", FULL_MS = 300_000;
const FILTERS = {
  text: { passes: (row, text) => `${row.ticker} ${row.name ?? ""}`.toUpperCase().includes(text.toUpperCase()) },
  least_up: { unit: "%", passes: (row, least) => row.up >= least },
  most_width: { unit: "%", passes: (row, most) => row.width <= most },
  least_unusual: { unit: "×", passes: (row, least) => row.unusual >= least },
};
const COLUMNS = [
  { word: "name", key: nameOf, cell: nameCell },
  { word: "close", key: (row) => row.last_close, cell: priceCell, minor: true },
  { word: "medianMove", key: (row) => row.move, cell: (row) => signed(row.move, 2) },
  { word: "chanceUp", key: (row) => row.up, cell: (row) => percent(row.up, 0) },
  { word: "width", key: (row) => row.width, cell: (row) => percent(row.width) },
  { word: "unusual", key: (row) => row.unusual, cell: (row) => row.unusual !== undefined && times(row.unusual) },
];

const awaited = (errors) => errors.filter((error) => error.retry_after);

export function ScreenerPage({ state }) {
  useTitle(t("screener"));
  const offered = useAnswer("universes", () => get("universes")), universes = offered.value?.universes ?? [];
  const { universe = offered.value && (universes[0] ?? MINE), horizon = "10" } = state;
  const tickers = universe === MINE ? stocks().map(({ ticker }) => ticker) : universe && [universe];
  const answer = useAnswer(tickers?.length && [tickers, horizon], async () => {
    const { forecasts, errors } = await post("forecasts", { tickers, horizon });
    return { universe, rows: forecasts.map(figures), errors };
  }, ({ errors }) => (awaited(errors).length ? FILLING_MS : FULL_MS));

  const options = [...new Set([...universes, universe ?? MINE, MINE])].map((each) => [each, universeName(each)]);
  const form = [choice("universe", "universe", options, universe), choice("horizon", "daysAhead", dayOptions(), horizon), Object.keys(FILTERS).map((name) => filter(name, state))];
  const content = tickers?.length === 0 ? h("p", {}, t("noStocks")) : [shortfall(universe ? answer : offered), answer.value && results(answer.value, state)];
  return [
    h("h1", {}, t("screener")),
    note(t("rankingCaution")),
    h("section.card.row.choices", {}, form),
    h("div.stack", { id: "results", ...busy(universe ? answer : offered) }, content),
  ];
}

function filter(name, state) {
  const { unit } = FILTERS[name], read = (text) => (unit && text ? typedIn(unit, text)?.toString() : text);
  const field = { id: name, size: 9, eager: true, inputmode: unit && "decimal", value: state[name] ?? "", read, complaint: t("notANumber") };
  return labelled(t(`filter_${name}`), h(Field, { ...field, onValue: (value) => adjust({ [name]: value }) }));
}

function results({ universe, rows: all, errors }, state) {
  const rows = all.filter((row) => Object.entries(FILTERS).every(([name, { passes }]) => !state[name] || passes(row, state[name])));
  const missing = awaited(errors).length, counts = { count: all.length, all: all.length + missing };
  const download = { name: `${universe}-screener${missing ? "-partial" : ""}`, word: missing ? "downloadPartial" : "download" };
  const failed = errors.filter(({ code }) => code !== "busy").map((problem) => ({ name: problem.values.name ?? universeName(problem.requested), problem }));
  return [
    missing > 0 && h("p.notice.filling", { role: "status" }, h("progress", { value: all.length / counts.all }), t(all.length ? "partial" : "nothingYet", counts)),
    all.length > 0 && h(
      "section.card",
      {},
      h(
        "div.row.spread",
        {},
        h("p", { role: "status" }, t("stockCount", { count: rows.length, all: all.length })),
        rows.length > 0 && h(DownloadButton, { ...download, text: () => csv(inOrder("screener", COLUMNS, rows).map(exported)) }),
      ),
      all.some(isInSession) && note(t("screenerNotLive")),
      rows.length > 0 && h(SortedTable, { name: "screener", columns: COLUMNS, rows }),
      h("p.soft", {}, t("screenerKey")),
    ),
    leftOutCard("leftOut", failed),
  ];
}

function universeName(universe) {
  const [name, count] = universe.split(":"), whole = { LOCAL: t("allStocks"), [MINE]: t("myStocks") }[name] ?? name;
  return count > 0 ? t("largest", { name: whole, count }) : count ? universe : whole;
}

function figures(made) {
  const row = made.forecast.at(-1), usual = made.usual_volatility * Math.sqrt(row.step);
  return { ...made, row, move: growth(made.last_close, row.close), up: 100 * row.prob_up, width: width(row, made), unusual: usual ? row.volatility / usual : undefined };
}

function exported({ ticker, name, currency, as_of, last_close, row, move, width, unusual, notices }) {
  const rounded = (value) => value && Number(value.toFixed(3));
  return {
    ticker, name, currency, as_of, last_close, date: row.date, median_move_percent: rounded(move), prob_up: row.prob_up,
    width_80_percent: rounded(width), width_against_usual: rounded(unusual), notices: notices.map(({ code }) => code).join(" "),
  };
}
