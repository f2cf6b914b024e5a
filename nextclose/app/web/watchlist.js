// The watchlist: one sortable row a ticker, each with a small fan on a common scale.

import { change, link } from "./address.js";
import { get, post } from "./api.js";
import { h, table } from "./dom.js";
import { growth, pricesLike, relativeSpan } from "./format.js";
import { advice } from "./problem.js";
import { language, noticeText, t } from "./words.js";

const width = (row, made) => (row.hi_80 - row.lo_80) / made.last_close;

export async function watchlistView() {
  const watched = await get("watchlist");
  const found = watched.tickers.length ? await post("forecasts", { tickers: watched.tickers }) : { forecasts: [], errors: [] };
  const errors = [...watched.errors, ...found.errors];
  const reach = Math.min(30, Math.max(...found.forecasts.map((made) => growth(made.last_close, made.forecast.at(-1).hi_95))));
  const columns = [
    { word: "name", key: (made) => made.name ?? made.ticker, cell: nameCell },
    { word: "close", key: (made) => made.last_close, cell: (made) => [pricesLike(made.last_close)(made.last_close), h("small", {}, made.as_of)] },
    { word: "nextRange", key: (made) => width(made.forecast[0], made), cell: (made) => relativeSpan(made.forecast[0], made.last_close), minor: true },
    { word: "tenthRange", key: (made) => width(made.forecast.at(-1), made), cell: (made) => relativeSpan(made.forecast.at(-1), made.last_close) },
  ];
  const holder = h("div");
  function show(sorted, sign) {
    const order = (a, b) => (typeof a === "string" ? a.localeCompare(b, language()) : a - b);
    const rows = sorted ? found.forecasts.toSorted((a, b) => sign * order(sorted.key(a), sorted.key(b))) : found.forecasts;
    const sortable = columns.map((column) => ({
      ...column,
      sort: column === sorted ? (sign > 0 ? "ascending" : "descending") : undefined,
      title: h("button", { id: `sort-${column.word}`, onclick: () => show(column, column === sorted ? -sign : 1) }, t(column.word)),
    }));
    holder.replaceChildren(table(t("watchlist"), [...sortable, { title: t("fan"), cell: (made) => fan(made, reach) }], rows));
    if (sorted) document.getElementById(`sort-${sorted.word}`).focus();
  }
  show();
  return [
    h("h1", {}, t("watchlist")),
    found.forecasts.length > 0 && h("section.card", {}, holder),
    errors.length > 0 && h(
      "section.card.problem",
      {},
      h("h2", {}, t("leftOut")),
      errors.map((error) => h("p", {}, h("strong", {}, error.requested), ` ${advice(error.code)}`)),
      errors.some((error) => error.retry_after) && h("button", { onclick: () => change({}) }, t("again")),
    ),
  ];
}

function nameCell({ ticker, name, market, notices, data }) {
  const warning = notices.map(noticeText).join("\n");
  const mark = warning && h("span", { role: "img", title: warning, "aria-label": warning }, " ⚠");
  return [h("a", { href: link({ ticker }) }, name ?? ticker), h("small", {}, name ? ticker : market, mark, data.stale && ` ${t("stale")}`)];
}

function fan({ last_close, forecast }, reach) {
  const point = (row, field) => `${7 * row.step},${(18 - (18 * growth(last_close, row[field])) / reach).toFixed(1)}`;
  const outline = (band) => ["0,18", ...forecast.map((row) => point(row, `hi_${band}`)), ...forecast.toReversed().map((row) => point(row, `lo_${band}`))];
  const shapes = [95, 80, 50].map((band) => h("polygon", { points: outline(band).join(" ") }));
  return h("svg.fan", { width: 70, height: 36, viewBox: "0 0 70 36", preserveAspectRatio: "none", "aria-hidden": "true" }, shapes, h("line", { x1: 0, x2: 70, y1: 18, y2: 18 }));
}
