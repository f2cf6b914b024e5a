// What a stock's page leads with: the price, the ranges, why they are as wide as they are, and what to know of them.

import { change } from "../core/address.js";
import { h, note, select } from "../core/dom.js";
import { noticeText } from "../core/explain.js";
import { dayChange, isInSession, noticeOf, ownNotices, priceNow } from "../core/forecasts.js";
import { clockTime, percent, pricesOf, relativeSpan, shortDay, signed, span, times, today } from "../core/format.js";
import { CATALOGUE, inLanguage, t } from "../core/words.js";
import { changeCell } from "../parts/cells.js";
import { dayOptions } from "../parts/choice.js";
import { closeTitle } from "../parts/close-title.js";

const HORIZONS = Array.from({ length: 20 }, (_, place) => place + 1);
const POOR_HIT_RATE = 70, USUAL_WITHIN = 0.1, REASONS_SHOWN = 3;

export const isToday = (made, { step, date }) => step === 1 && (isInSession(made) || date === today());

export function lead({ made, other, compared, asked }, replay, { horizon = "10" }, { problem }) {
  const last = made.forecast.length - 1;
  const days = select({ id: "horizon", "aria-label": t("daysAhead") }, dayOptions(HORIZONS), horizon, (chosen) => change({ horizon: chosen }));
  return [
    timing(made, compared, asked, problem),
    h("section.headline", {}, priceCard(made), last > 0 && rangeCard(made, compared, 0), rangeCard(made, compared, last, days, hitRate(replay, asked))),
    h("section.card.why", { id: "why" }, why(made), earnings(made)),
    ownNotices(made).filter(({ code }) => code !== "earnings").map((notice) => note(noticeText(notice))),
  ];
}

function timing(made, other, { as_of, file }, problem) {
  const night = (made.overnight ?? other?.overnight), move = night && { day: shortDay(night.date), move: signed(100 * night.move, 2) };
  const [knows, lacks] = made.overnight ? [made, other] : [other, made];
  const newYork = !night ? made.market === "KRX" && !made.live && t("noNewYork")
    : lacks && !lacks.overnight ? t("newYorkOfOne", { ...move, name: knows.model.name, other: lacks.model.name }) : t("newYork", move);
  const kind = made.live ? (problem ? "quoteForecast" : "liveForecast") : made.overnight ? "morningForecast" : "eveningForecast";
  const cause = !made.live && isInSession(made) && [noticeOf(made, "session_not_included"), noticeOf(made, "no_quote")].filter(Boolean);
  const renews = !as_of && !file && made.data.source !== "sample" && !problem && t("renews");
  return [
    h(`p.timing.${kind}`, {}, h("strong", {}, t(kind)), " ", [newYork, renews].filter(Boolean).join(" ")),
    cause && note(cause.map(noticeText).join(" ")),
  ];
}

function priceCard(made) {
  const { live } = made, price = pricesOf(made), moved = dayChange(made);
  return h(
    "div.card",
    { id: "price" },
    h("small", {}, live ? t("quoteAt", { time: clockTime(live.time) }) : t("lastClose", { day: shortDay(made.as_of) })),
    h("strong", {}, price(priceNow(made))),
    moved !== undefined && h("small", {}, changeCell(moved, (value) => signed(value, 2)), ` ${t("onTheDay")}`),
    live?.low && live.high && h("small", {}, t("soFar", { span: price.span(live.low, live.high) })),
  );
}

function rangeCard(made, other, place, days, hits) {
  const row = made.forecast[place], price = pricesOf(made);
  const byModel = ({ model, forecast }) => h("small", {}, t("modelFigures", { name: model.name, median: price(forecast[place].close), span: span(forecast[place], 80, price) }));
  return h(
    "div.card.range",
    {},
    h("div.row.spread", {}, h("small", {}, closeTitle(row, isToday(made, row))), days),
    h("strong", {}, span(row, 80, price)),
    h("small", {}, t(made.live ? "eightInTenLive" : "eightInTen", { span: relativeSpan(row, priceNow(made)) })),
    other && [byModel(made), byModel(other)],
    hits,
  );
}

/** This stock's own, of the horizon and the model that are shown. */
function hitRate({ value, isLoading }, { ticker }) {
  const { summary, rows } = (!isLoading && value?.own) || {};
  if (!summary?.settled) return ticker && h("small.hits", {}, "\u00a0");
  const values = { rate: percent(summary.cover80, 0), count: summary.settled, from: rows[0].as_of }, isPoor = summary.cover80 < POOR_HIT_RATE;
  return h(`small.hits.${isPoor ? "notice" : ""}`, { id: "hits" }, t("hitRate", values), isPoor && ` ${t("poorHitRate")}`);
}

function why(made) {
  const { vs_usual, reasons } = made.width, kind = Math.abs(vs_usual - 1) < USUAL_WITHIN ? "asUsual" : vs_usual > 1 ? "wider" : "narrower";
  const said = reasons.filter(({ factor }) => Math.abs(factor - 1) > 0.02).slice(0, REASONS_SHOWN);
  const reason = ({ code, factor }) => h("li", {}, `${inLanguage(CATALOGUE.reasons[code])} `, h("b", {}, times(factor)));
  const range = t(isToday(made, made.forecast[0]) ? "todaysRange" : "nextDaysRange");
  return h("div.row", {}, h("strong", {}, t(kind, { range, times: times(vs_usual) })), h("ul.reasons", {}, said.map(reason)));
}

function earnings(made) {
  const notice = noticeOf(made, "earnings");
  return notice && h("p.notice", { id: "earnings" }, h("strong", {}, t("earnings")), ` ${noticeText(notice)}`);
}
