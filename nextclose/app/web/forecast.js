// A forecast in figures: the headline ranges, and a row for each day.

import { h, table, titled } from "./dom.js";
import { csv, downloadButton } from "./download.js";
import { growth, percent, pricesOf, relativeSpan, shortDay, signed, span } from "./format.js";
import { t } from "./words.js";

export const splitDays = (series) => series?.notices.find(({ code }) => code === "level_shift")?.values.days ?? [];

/** By date, what followed the forecast. From a split on, closes are in other units and say nothing of it. */
export function outcomes(made, past) {
  const split = splitDays(past).find((day) => day > made.as_of);
  const later = (past?.prices ?? []).filter((row) => row.date > made.as_of && !(row.date >= split));
  return { happened: new Map(later.map((row) => [row.date, row])), split };
}

export function headline(made, other, past) {
  const { as_of, last_close, forecast } = made, price = pricesOf(made, last_close);
  const [before, last] = (past?.prices ?? []).filter((row) => row.date <= as_of).slice(-2);
  const moved = last?.date === as_of && !splitDays(made).includes(as_of) ? growth(before.close, last_close) : null;
  const byModel = (each, place) => h("small.model", {}, t("modelFigures", {
    name: each.model.name, median: price(each.forecast[place].close), span: span(each.forecast[place], 80, price),
  }));
  const range = (place) => h(
    "div.card.range",
    {},
    h("small", {}, t(place ? "laterDay" : "nextDay", { count: place + 1, day: shortDay(forecast[place].date) })),
    h("strong", {}, span(forecast[place], 80, price)),
    h("small", {}, t("eightInTen", { span: relativeSpan(forecast[place], last_close) })),
    other && [byModel(made, place), byModel(other, place)],
  );
  const tone = moved > 0 ? "up" : moved < 0 ? "down" : "";
  const day = moved !== null && h("small", {}, h(`span.${tone}`, {}, signed(moved, 2)), ` ${t("onTheDay")}`);
  const close = h("div.card", {}, h("small", {}, t("lastClose", { day: as_of })), h("strong", {}, price(last_close)), day);
  return h("section.headline", {}, close, range(0), forecast.length > 1 && range(forecast.length - 1));
}

export const outcomeCell = (row, close, price) =>
  close && [price(close), (close < row.lo_80 || close > row.hi_80) && h("small", {}, t("outside"))];

export function rowsCard(made, other, past) {
  const price = pricesOf(made, made.last_close), { happened, split } = outcomes(made, past);
  const isSplit = split <= made.forecast.at(-1).date;
  const outcome = (row) => (row.date >= split ? h("small", {}, t("afterSplit")) : outcomeCell(row, happened.get(row.date)?.close, price));
  const of = (each, title) => (other ? [title, h("small", {}, each.model.name)] : title);
  const range = (each, band) => ({ title: of(each, t("band", { band })), cell: ({ step }) => span(each.forecast[step - 1], band, price) });
  const median = (each) => ({ title: of(each, t("median")), cell: ({ step }) => price(each.forecast[step - 1].close) });
  const columns = [
    { title: t("date"), cell: (row) => shortDay(row.date) },
    ...(happened.size || isSplit ? [{ title: t("outcome"), cell: outcome }] : []),
    range(made, 80),
    median(made),
    ...(other ? [range(other, 80), median(other)] : [range(made, 50), range(made, 95)]),
    { title: of(made, t("chanceUp")), cell: (row) => percent(100 * row.prob_up, 0) },
  ];
  const rows = other ? [made, other].flatMap((each) => each.forecast.map((row) => ({ ...row, model: each.model.name }))) : made.forecast;
  return h(
    "section.card",
    {},
    titled(t("dayByDay"), downloadButton(`${made.ticker}-${made.as_of}`, () => csv(rows))),
    isSplit && h("p.notice", { role: "note" }, t("splitAhead", { day: split })),
    table(t("dayByDay"), columns, made.forecast),
  );
}
