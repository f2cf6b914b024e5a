// A universe's forecasts side by side, to sort, filter and download.

import { change } from "./address.js";
import { get, post } from "./api.js";
import { choice, dayOptions } from "./choice.js";
import { h, labelled, put } from "./dom.js";
import { csv, downloadButton } from "./download.js";
import { growth, percent, signed, typedNumber } from "./format.js";
import { closeCell, errorsCard, nameCell, sortable, width } from "./list.js";
import { slot } from "./slot.js";
import { t } from "./words.js";

const PAGE = 100;
const FILTERS = {
  text: (row, text) => `${row.ticker} ${row.name ?? ""}`.toUpperCase().includes(text.trim().toUpperCase()),
  least_up: (row, text) => !(row.up < typedNumber(text)),
  most_width: (row, text) => !(row.width > typedNumber(text)),
  least_unusual: (row, text) => !(row.unusual < typedNumber(text)),
};
const COLUMNS = [
  { word: "name", key: (row) => row.name ?? row.ticker, cell: nameCell },
  { word: "close", key: (row) => row.last_close, cell: closeCell, minor: true },
  { word: "medianMove", key: (row) => row.move, cell: (row) => signed(row.move, 2) },
  { word: "chanceUp", key: (row) => row.up, cell: (row) => percent(row.up, 0) },
  { word: "width", key: (row) => row.width, cell: (row) => percent(row.width) },
  { word: "unusual", key: (row) => row.unusual, cell: (row) => row.unusual !== undefined && `${row.unusual.toFixed(2)}×` },
];

export function screenerPage() {
  document.title = `${t("screener")} · nextclose`;
  const results = slot("results"), choices = h("div.contents");
  const filters = Object.keys(FILTERS).map((name) => h("input", {
    id: name, size: 9, autocomplete: "off", inputmode: name !== "text" && "decimal",
    oninput: ({ target }) => change({ [name]: target.value }, { replace: true }),
  }));
  let shown = PAGE;

  function update(state) {
    for (const field of filters) if (field !== document.activeElement) field.value = state[field.id] ?? "";
    results.fill(async () => {
      const { universes } = await get("universes"), { universe = universes[0], horizon = "10" } = state;
      if (!universe) return h("p", {}, t("noUniverse"));
      put(
        choices,
        choice("universe", "universe", [...new Set([...universes, universe])].map((each) => [each, universeName(each)]), universe),
        choice("horizon", "daysAhead", dayOptions(), horizon),
      );
      const { forecasts, errors } = await post("forecasts", { tickers: [universe], horizon: Number(horizon) });
      const rows = forecasts.map(figures).filter((row) => Object.entries(FILTERS).every(([name, passes]) => passes(row, state[name] ?? "")));
      const list = sortable("screener", COLUMNS, rows, () => change({}));
      const more = h("button", { id: "more", onclick: () => ((shown += PAGE), change({})) }, t("more"));
      const head = h(
        "div.row.spread",
        {},
        h("p", { role: "status" }, t("stockCount", { count: rows.length, all: forecasts.length })),
        rows.length > 0 && downloadButton(`${universe}-screener`, () => csv(list.sorted.map(exported))),
      );
      const card = h("section.card", {}, head, rows.length > 0 && list.table(shown), rows.length > shown && more, h("p.soft", {}, t("screenerKey")));
      return errors.some((error) => error.retry_after) ? [errorsCard(errors), card] : [card, errorsCard(errors)];
    });
  }
  const form = h("section.card.row.choices", {}, choices, filters.map((field) => labelled(t(`filter.${field.id}`), field)));
  return { content: [h("h1", {}, t("screener")), h("p.notice", { role: "note" }, t("rankingCaution")), form, results], update };
}

function universeName(universe) {
  const [name, count] = universe.split(":"), whole = name === "LOCAL" ? t("allStocks") : name;
  return count ? t("largest", { name: whole, count }) : whole;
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
