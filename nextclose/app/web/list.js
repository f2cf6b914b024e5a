// Tables of many forecasts.

import { link, refresh } from "./address.js";
import { h, table } from "./dom.js";
import { noticeText, problemText } from "./explain.js";
import { growth, pricesOf } from "./format.js";
import { store, stored } from "./stored.js";
import { language, t } from "./words.js";

const ERRORS_SHOWN = 20;

/** A column with a `key` can be sorted by. The order is kept under `name`, and `redraw` is called when it changes. */
export function sortable(name, columns, rows, redraw, usual = {}) {
  const { word, sign } = stored(`sort.${name}`, usual), key = columns.find((column) => column.word === word)?.key;
  const order = (a, b) => (a === undefined || b === undefined ? (a === undefined) - (b === undefined) : sign * (a.localeCompare?.(b, language()) ?? a - b));
  const choose = (column) => (store(`sort.${name}`, { word: column.word, sign: column.word === word ? -sign : 1 }), redraw());
  const headed = columns.map((column) => ({
    ...column,
    sort: column.key && column.word === word ? (sign > 0 ? "ascending" : "descending") : undefined,
    title: column.key ? h("button", { id: `sort-${column.word}`, onclick: () => choose(column) }, t(column.word)) : t(column.word),
  }));
  const sorted = key ? rows.toSorted((a, b) => order(key(a), key(b))) : rows;
  return { sorted, table: (most) => table(t(name), headed, sorted.slice(0, most)) };
}

export const width = (row, made) => (100 * (row.hi_80 - row.lo_80)) / made.last_close;

export function nameCell({ ticker, name, market, notices = [], data }) {
  // During a session every row has this one, and it would hide those that matter.
  const warning = notices.filter(({ code }) => code !== "session_not_included").map(noticeText).join("\n");
  const mark = warning && h("span", { role: "img", title: warning, "aria-label": warning }, " ⚠");
  return [h("a", { href: link({ ticker }) }, name ?? ticker), h("small", {}, name ? ticker : market, mark, data?.stale && ` ${t("stale")}`)];
}

export const closeCell = (made) => [pricesOf(made, made.last_close)(made.last_close), h("small", {}, made.as_of)];

/** `reach` is the move, in percent, that fills half its height. */
export function smallFan({ last_close, forecast }, reach) {
  const point = (row, field) => `${7 * row.step},${(18 - (18 * growth(last_close, row[field])) / reach).toFixed(1)}`;
  const outline = (band) => ["0,18", ...forecast.map((row) => point(row, `hi_${band}`)), ...forecast.toReversed().map((row) => point(row, `lo_${band}`))];
  const shapes = [95, 80, 50].map((band) => h("polygon", { points: outline(band).join(" ") }));
  return h("svg.fan", { width: 70, height: 36, viewBox: "0 0 70 36", "aria-hidden": "true" }, shapes, h("line", { x1: 0, x2: 70, y1: 18, y2: 18 }));
}

export function errorsCard(errors) {
  if (!errors.length) return null;
  const waiting = errors.filter((error) => error.retry_after).length;
  const lines = errors.slice(0, ERRORS_SHOWN).map((error) => h("p", {}, h("strong", {}, error.requested), ` ${problemText(error)}`));
  return h(
    "section.card.problem",
    {},
    h("details", { open: errors.length <= 3 && "" }, h("summary", {}, t("leftOut", { count: errors.length })), lines, errors.length > ERRORS_SHOWN && "…"),
    waiting > 0 && h("div.row", {}, h("p", {}, t("stillComing", { count: waiting })), h("button", { onclick: refresh }, t("again"))),
  );
}
