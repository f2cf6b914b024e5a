// The chart of a stock's prices and forecast, with its period and the stop's line.

import { h, note } from "../core/dom.js";
import { problemText } from "../core/explain.js";
import { priceNow } from "../core/forecasts.js";
import { pricesOf } from "../core/format.js";
import { store, stored } from "../core/stored.js";
import { t } from "../core/words.js";
import { Fan, fanStart } from "../parts/fan.js";
import { pastDays, splitBetween } from "./past.js";
import { moveStop } from "./stop.js";

const PERIODS = [21, 63, 250, 1250];

export const pricesIn = ({ made, past }) => (made ? pricesOf(made) : pricesOf(past, past.prices.at(-1)?.close ?? 100));

export function chartCard(shown) {
  const { made, past, touch, compared: other } = shown;
  const period = stored("period", innerWidth < 700 ? 21 : 63), days = chartDays(made, other, past, period);
  const periods = PERIODS.map((count) => h("button", { id: `period-${count}`, "aria-pressed": count === period, onClick: () => store("period", count) }, t(`days${count}`)));
  const line = made && { price: touch.price, onDrop: (price) => moveStop(`${price}`) };
  return days.length > 0 && h(
    "section.card",
    { id: "fan" },
    h("div.row.spread", {}, h("h2", {}, t("fan")), h("div.row", { role: "group", "aria-label": t("period") }, periods)),
    past.problem && note(`${t("noHistory")} ${problemText(past.problem)}`),
    h(Fan, { key: period, days, price: pricesIn(shown), label: t("chart"), height: 360, name: made?.model.name, otherName: other?.model.name, line }),
  );
}

/** From so many traded days back, so that a long halt does not fill the chart. */
function lastTraded(days, count) {
  const first = days.filter(({ close }) => close).at(-count);
  return days.slice(first ? days.indexOf(first) : 0);
}

function chartDays(made, other, past, period) {
  const byDate = pastDays(past), known = [...byDate.values()];
  if (!made) return lastTraded(known, period);
  const start = { forecast: fanStart(priceNow(made)), other: other && fanStart(priceNow(made)) };
  const lastClose = { ...byDate.get(made.as_of), date: made.as_of, close: made.last_close };
  const origin = made.live ? [lastClose, { date: made.forecast[0].date, close: made.live.price, isNow: true, ...start }] : [{ ...lastClose, ...start }];
  const ahead = made.forecast.map((row, place) => {
    const { close, volume, ...marks } = byDate.get(row.date) ?? {};
    return { ...marks, ...(!splitBetween(past, made.as_of, row.date) && { close, volume }), date: row.date, forecast: row, other: other?.forecast[place] };
  });
  return [...lastTraded(known.filter(({ date }) => date < made.as_of), period), ...origin, ...ahead];
}
