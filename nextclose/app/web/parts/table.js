// Tables. A column is {word or title, cell(row), minor}, and a minor one is hidden on a phone.

import { h, select, useRef, useState } from "../core/dom.js";
import { language } from "../core/looks.js";
import { store, stored } from "../core/stored.js";
import { t } from "../core/words.js";

const PAGE = 100;

const titleOf = (column) => column.title ?? t(column.word);

export function table(label, columns, rows, bodyRef) {
  const kind = (column) => (column.minor ? "minor" : undefined);
  const head = columns.map((column) => h("th", { scope: "col", class: kind(column), "aria-sort": column.sort }, column.heading ?? titleOf(column)));
  const cells = (row) => columns.map((column) => h("td", { class: kind(column), "data-column": column.word, "data-title": column.word && titleOf(column) }, column.cell(row)));
  const body = rows.map((row, place) => h("tr", { key: row.ticker ?? place }, cells(row)));
  const content = h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", { ref: bodyRef }, body));
  return h("div.scroll", { tabindex: 0, role: "region", "aria-label": label }, content);
}

/** In the order that is kept under `name`, by the `key` of a column. A row without one comes last. */
export function inOrder(name, columns, rows) {
  const { word, sign } = stored(`sort.${name}`, {}), key = columns.find((column) => column.word === word)?.key;
  if (!key) return rows;
  const { compare } = new Intl.Collator(language());
  const order = ([a], [b]) => (a === null || b === null ? (a === null) - (b === null) : sign * (typeof a === "string" ? compare(a, b) : a - b));
  return rows.map((row) => [key(row) ?? null, row]).sort(order).map(([, row]) => row);
}

/** Of rows that each have a `ticker`. */
export function SortedTable({ name, columns, rows }) {
  const body = useRef(), last = useRef({}), [most, setMost] = useState(PAGE);
  const { word, sign = 1 } = stored(`sort.${name}`, {}), choose = (word, sign) => store(`sort.${name}`, { word, sign });
  let sorted = inOrder(name, columns, rows);
  // New figures move no row that the user is pointing at or typing in.
  const { places, choice } = last.current, isSame = choice === `${word} ${sign}` && places.size === rows.length && rows.every(({ ticker }) => places.has(ticker));
  if (isSame && body.current?.matches(":hover, :focus-within")) sorted = rows.toSorted((a, b) => places.get(a.ticker) - places.get(b.ticker));
  last.current = { places: new Map(sorted.map(({ ticker }, place) => [ticker, place])), choice: `${word} ${sign}` };

  const headed = columns.map((column) => (!column.key ? column : {
    ...column,
    sort: column.word === word ? (sign > 0 ? "ascending" : "descending") : undefined,
    heading: h("button", { onClick: () => choose(column.word, column.word === word ? -sign : 1) }, titleOf(column)),
  }));
  const orders = [["", t("asAdded")], ...columns.filter(({ key }) => key).map((column) => [column.word, titleOf(column)])];
  return [
    h(
      "div.row.sorting", // for a phone, where the rows are cards and have no headings
      {},
      select({ "aria-label": t("sortBy") }, orders, word ?? "", (chosen) => choose(chosen, sign)),
      h("button", { "aria-label": t("reverse"), onClick: () => choose(word, -sign) }, sign > 0 ? "▲" : "▼"),
    ),
    table(t(name), headed, sorted.slice(0, most), body),
    rows.length > most && h("button", { id: "more", onClick: () => setMost(most + PAGE) }, t("more")),
  ];
}
