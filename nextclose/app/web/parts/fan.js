// The chart of closes and forecast ranges.

import { h } from "../core/dom.js";
import { compact, span } from "../core/format.js";
import { t } from "../core/words.js";
import { haltMarks, priceLine, splitMarks } from "./marks.js";
import { colour, Plot } from "./plot.js";

const BANDS = [95, 80, 50];

/** A fan's first point, where every band is the price itself. */
export const fanStart = (price) => Object.fromEntries(["close", ...BANDS.flatMap((band) => [`lo_${band}`, `hi_${band}`])].map((field) => [field, price]));

/**
 * Each day is {date, close, volume, isNow, isSplit, isHalted, forecast, other}, all but the first optional. `forecast` and
 * `other` are rows of the API, by the models `name` and `otherName`. `line` is a price line to drag: {price, onDrop}.
 */
export function Fan({ days, label, height, price, bands = BANDS, name, otherName, line }) {
  const has = (field) => days.some((day) => day[field]), ofModel = (text) => (otherName ? `${name}: ${text}` : text);
  const legend = [
    days.some((day) => day.close && !day.isNow) && ["close", t("close")],
    has("isNow") && ["now", t("quote")],
    has("forecast") && ["median", ofModel(t("median"))],
    ...bands.toReversed().map((band) => has("forecast") && [`band${band}`, ofModel(t("band", { band }))]),
    otherName && ["other", t("otherModel", { name: otherName })],
    has("isSplit") && ["split", t("split")],
    has("isHalted") && ["halt", t("halted")],
  ];
  const figures = (row, model, shown) =>
    (row?.step ? [`${otherName ? `${model} ` : ""}${t("median")} ${price(row.close)}`, ...shown.map((band) => `${band}%: ${span(row, band, price)}`)] : []);
  const describe = ({ date, close, volume, isNow, isSplit, isHalted, forecast, other }) => [
    date,
    isSplit && t("split"),
    isHalted && t("halted"),
    close && `${t(isNow ? "quote" : "close")} ${price(close)}`,
    volume && `${t("volume")} ${compact(volume)}`,
    ...figures(forecast, name, otherName ? [80] : bands.toReversed()),
    ...figures(other, otherName, [80]),
  ];
  const format = (tick) => (tick < 0 && has("volume") ? "" : price.plain(tick));
  return h(Plot, { label, height, days, variant: line?.price, format, legend, describe, layers: (shown, add) => layers(shown, add, { price, bands, line }) });
}

function layers(days, add, { price, bands, line }) {
  for (const [name, rose] of [["up", true], ["down", false]]) {
    const bars = { scale: "volume", width: 0, fill: `${colour(name)}55`, paths: uPlot.paths.bars({ size: [0.7, 14] }) };
    add((day, before) => (day.close >= before?.close === rose ? day.volume : null), bars);
  }
  const fills = bands.map((band) => ({
    series: ["hi", "lo"].map((edge) => add((day) => day.forecast?.[`${edge}_${band}`], { stroke: "transparent" })),
    fill: colour("accent") + { 95: "22", 80: "33", 50: "44" }[band],
  }));
  for (const field of ["lo_80", "close", "hi_80"]) {
    add((day) => day.other?.[field], { stroke: colour("other"), width: days.length > 100 ? 1 : 1.5, dash: field === "close" ? [5, 4] : [] });
  }
  add((day) => day.forecast?.close, { stroke: colour("accent"), width: 1.5, dash: [5, 4] });
  add((day) => day.close, { stroke: colour("ink"), width: 1.75, spanGaps: true, points: { show: days.length < 3, fill: colour("ink") } });
  add((day) => (day.isNow ? day.close : null), { stroke: colour("accent"), points: { show: true, size: 8, fill: colour("accent") } });

  const room = days.some((day) => day.volume) ? 0.25 : 0.06; // under the prices, for the volume
  function range(_, least, most) {
    const near = line && line.price > least / 2 && line.price < 2 * most ? line.price : least;
    const [low, high] = [Math.min(least, near), Math.max(most, near)], reach = high - low || 1;
    return [low - room * reach, high + 0.06 * reach];
  }
  const marks = [splitMarks(days), haltMarks(days), line && priceLine(line, price)].filter(Boolean);
  return { bands: fills, hooks: { ready: marks }, scales: { y: { range }, volume: { range: (_, low, high) => [0, 6 * high] } } };
}
