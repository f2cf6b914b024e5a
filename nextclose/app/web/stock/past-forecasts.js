// Past forecasts beside what happened, as a chart and a table. A replay and the record both show them so.

import { h, useState } from "../core/dom.js";
import { percent, signed, span } from "../core/format.js";
import { t } from "../core/words.js";
import { Fan } from "../parts/fan.js";
import { table } from "../parts/table.js";
import { pricesIn } from "./chart.js";
import { outcomeCell, pastDays, splitBetween } from "./past.js";

/** By name, a model's scores and then GARCH's. */
export const withGarch = (name, summary) => new Map([[name, summary], ["garch", { ...summary.garch, vs_garch: 0 }]]);

/** `scored` has scores by name. */
export function scoresFold(scored, { mape_last_close }) {
  const figure = (field, format) => ([, scores]) => (scores[field] === null ? "–" : format(scores[field]));
  const columns = [
    { title: t("model"), cell: ([name]) => name },
    { title: t("vsGarch"), cell: figure("vs_garch", signed) },
    { title: t("inside", { band: 80 }), cell: figure("cover80", (value) => percent(value, 0)) },
    { title: t("medianError"), cell: figure("mape", (value) => percent(value, 2)) },
  ];
  const still = h("p.soft", {}, t("stillError", { error: percent(mape_last_close, 2) }));
  return h("details", {}, h("summary", {}, t("besideGarch")), table(t("quality"), columns, [...scored]), still);
}

/** `rows` and `others` are the API's, oldest first, by the models `name` and `otherName`. */
export function PastForecasts({ shown, rows, others = [], name, otherName }) {
  const [isListed, setListed] = useState(false), price = pricesIn(shown), byDate = pastDays(shown.past);
  const othersByDay = new Map(others.map((row) => [row.as_of, row]));
  const outcomes = rows.map((row) => {
    const date = row.outcome_date ?? row.date, isAfterSplit = Boolean(splitBetween(shown.past, row.as_of, date));
    return { ...byDate.get(date), date, close: row.actual, volume: null, isAfterSplit, forecast: row, other: othersByDay.get(row.as_of) };
  });
  // Days that no forecast is about, such as those of a halt, keep their place in the chart.
  const between = [...byDate.values()].filter(({ date }) => date > outcomes[0].date && date < outcomes.at(-1).date).map((day) => ({ ...day, volume: null }));
  const days = [...new Map([...between, ...outcomes.filter((day) => !day.isAfterSplit)].map((day) => [day.date, day])).values()].sort((a, b) => (a.date < b.date ? -1 : 1));

  const range = (model, field) => ({ title: [t("band", { band: 80 }), h("small", {}, model)], cell: (day) => day[field] && span(day[field], 80, price) });
  const columns = [
    { title: t("pastDay"), cell: (day) => day.forecast.as_of },
    { title: t("date"), cell: (day) => day.date, minor: true },
    { title: t("outcome"), cell: (day) => (day.close || day.isHalted || day.isAfterSplit ? outcomeCell(day, [[name, day.forecast], [otherName, day.other]], price) : "–") },
    range(name, "forecast"),
    { title: [t("median"), h("small", {}, name)], cell: (day) => price(day.forecast.close) },
    ...(otherName ? [range(otherName, "other")] : []),
  ];
  return [
    days.length > 1 && h(Fan, { days, price, label: t("recordChart"), height: 260, bands: [80], name, otherName }),
    h("details", { onToggle: ({ target }) => setListed(target.open) }, h("summary", {}, t("asTable")), isListed && table(t("asTable"), columns, outcomes.toReversed())),
  ];
}
