// How it did on this stock: a replay of the past year, and apart from that, the forecasts that were recorded beforehand.

import { change } from "./address.js";
import { get, getCsv } from "./api.js";
import { chart } from "./chart.js";
import { choice, dayOptions } from "./choice.js";
import { h, table, titled } from "./dom.js";
import { downloadButton } from "./download.js";
import { problemText } from "./explain.js";
import { outcomeCell, splitDays } from "./forecast.js";
import { daysAfter, percent, pricesOf, signed, span } from "./format.js";
import { orNothing } from "./slot.js";
import { t } from "./words.js";

const MOST_RECORDED = 5000, RECORDED_SHOWN = 250;

export async function replayCard({ model, compare, step = "1" }, asked) {
  const series = await seriesOf(asked);
  if (!series) return null;
  const { models, default: usual } = await get("models");
  const other = compare || (model === "garch" ? "" : "garch"), nameOf = (wanted) => wanted || models.find((card) => card.version === usual).name;
  // Both are replayed on the same days, which neither had seen.
  const unseen = (wanted) => models.filter((card) => [card.name, card.version].includes(wanted || "starter")).map((card) => card.trained_until ?? "").sort()[0];
  const from = [daysAfter(series.day, -365), unseen(model), unseen(compare)].filter(Boolean).sort().at(-1);
  if (from > series.day) return null; // it has seen them all, as the page says above
  const period = { ticker: series.ticker, from, to: series.day, step };
  const [own, others] = await Promise.all([model, other].map((name) => get("forecast/history", { ...period, model: name }).catch((problem) => ({ problem }))));
  const head = titled(t("replay"), stepChoice("replay-step", "step", step), own.rows && downloadButton(`${series.ticker}-replay`, () => getCsv("forecast/history", { ...period, model })));
  if (own.problem) return h("section.card", {}, head, h("p.soft", {}, problemText(own.problem)));

  const scored = new Map([[nameOf(model), own.summary], ["garch", { ...own.summary.garch, vs_garch: 0 }]]);
  if (others.rows) scored.set(nameOf(other), others.summary);
  const byDay = new Map(others.rows?.map((row) => [row.as_of, row]));
  const days = own.rows.map((row) => ({ date: row.date, close: row.actual, forecast: row, other: byDay.get(row.as_of), isSplit: series.splits.includes(row.date) }));
  return h(
    "section.card",
    {},
    head,
    h("p.soft", {}, t("replayText", { from: own.rows[0].as_of, to: own.rows.at(-1).as_of })),
    own.summary.settled > 0 && [verdict(scored), scoreTable(scored, own.summary)],
    pastForecasts(days, series.price, nameOf(model), others.rows && nameOf(other)),
  );
}

export async function recordCard({ recorded_step: step = "1", mornings = "" }, asked) {
  const series = await seriesOf(asked);
  if (!series) return null;
  const wanted = { ticker: series.ticker, step, overnight: mornings };
  const found = await get("track-record", { ...wanted, limit: RECORDED_SHOWN }).catch((problem) => ({ problem }));
  const times = [["", t("evening")], ["true", t("nextMorning")]];
  const head = titled(
    t("record"),
    (found.total > 0 || mornings || step !== "1") && [
      series.market === "KRX" && choice("mornings", "timeOfDay", times, mornings, (value) => change({ mornings: value }, { replace: true })),
      stepChoice("record-step", "recorded_step", step, [1, 5, 10]),
    ],
    found.total > 0 && downloadButton(`${series.ticker}-recorded`, () => getCsv("track-record", { ...wanted, limit: MOST_RECORDED })),
  );
  if (!found.total) return h("section.card", {}, head, h("p.soft", {}, found.problem ? problemText(found.problem) : t("noRecord")));

  const { models } = await get("models"), { summary } = found;
  const nameOf = (version) => models.find((card) => card.version === version)?.name ?? version;
  const name = [...new Set(found.rows.map((row) => nameOf(row.model)))].join(", ");
  const scored = new Map([[name, summary], ["garch", { ...summary.garch, vs_garch: 0 }]]);
  const days = found.rows.toReversed().map((row) => ({ date: row.outcome_date ?? row.date, close: row.actual, forecast: row }));
  return h(
    "section.card",
    {},
    head,
    h("p.soft", {}, t("recordText", { name, count: summary.settled })),
    summary.settled > 0 && scoreTable(scored, summary),
    pastForecasts(days, series.price, name),
  );
}

/** A halted stock has no forecast, and still has a past. */
async function seriesOf(asked) {
  const [made, past] = await Promise.all([asked.main, asked.past].map(orNothing)), last = past?.prices.at(-1);
  if (!made && !last) return null;
  const { ticker, market } = made ?? past;
  return { ticker, market, day: made?.as_of ?? last.date, splits: splitDays(past), price: pricesOf(made ?? past, made?.last_close ?? last.close) };
}

function stepChoice(id, field, chosen, steps) {
  return choice(id, "daysAhead", dayOptions(steps), chosen, (step) => change({ [field]: step }, { replace: true }));
}

function verdict(scored) {
  const [[best, least], [second, next] = []] = [...scored].sort((a, b) => a[1].pinball - b[1].pinball);
  return second && h("p", {}, t("didBetter", { best, second, size: percent(100 * (1 - least.pinball / next.pinball) || 0) }));
}

function scoreTable(scored, { mape_last_close }) {
  const figure = (field, format) => ([, scores]) => (scores[field] === null ? "–" : format(scores[field]));
  const columns = [
    { title: t("model"), cell: ([name]) => name },
    { title: t("vsGarch"), cell: figure("vs_garch", signed) },
    { title: t("inside", { band: 80 }), cell: figure("cover80", (value) => percent(value, 0)) },
    { title: t("medianError"), cell: figure("mape", (value) => percent(value, 2)) },
  ];
  return [table(t("quality"), columns, [...scored]), h("p.soft", {}, t("stillError", { error: percent(mape_last_close, 2) }))];
}

function pastForecasts(days, price, name, otherName) {
  const columns = [
    { title: t("pastDay"), cell: (day) => day.forecast.as_of },
    { title: t("date"), cell: (day) => day.date, minor: true },
    { title: t("outcome"), cell: (day) => outcomeCell(day.forecast, day.close, price) || "–" },
    { title: [t("band", { band: 80 }), h("small", {}, name)], cell: (day) => span(day.forecast, 80, price) },
    { title: [t("median"), h("small", {}, name)], cell: (day) => price(day.forecast.close) },
    ...(otherName ? [{ title: [t("band", { band: 80 }), h("small", {}, otherName)], cell: (day) => day.other && span(day.other, 80, price) }] : []),
  ];
  return [
    days.length > 1 && chart(days, { price, label: t("recordChart"), height: 260, bands: [80], name, otherName }),
    h("details", {}, h("summary", {}, t("asTable")), table(t("asTable"), columns, days.toReversed())),
  ];
}
