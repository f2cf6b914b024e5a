// The portfolio in three figures. They have their place from the first stock on, so that the first amount moves nothing.

import { busy, h } from "../core/dom.js";
import { isInSession } from "../core/forecasts.js";
import { clockTime, moneyOf, percent, shortDay, signed, today } from "../core/format.js";
import { t } from "../core/words.js";
import { changeCell, nameOf } from "../parts/cells.js";
import { isCounted } from "./list.js";

/** Whether a day of the risk's is today. */
export const isToday = ({ forecasts }, { date }) =>
  date === today() || [...forecasts.values()].some((made) => isInSession(made) && made.forecast[0].date === date);

export function summary(answer, list) {
  const shown = answer.value, figures = shown?.risk ? figuresOf(shown) : [["value"], ["dayGain"], ["nextDayRisk"]];
  const tile = ([word, figure = "–", detail]) => h("div", {}, h("small", {}, t(word)), h("strong", {}, figure), h("small", {}, detail ?? "\u00a0"));
  return h("section.card", { id: "portfolio", ...busy(answer) }, h("div.tiles", {}, figures.map(tile)), remark(shown, list, answer.problem));
}

function figuresOf(shown) {
  const { risk } = shown, money = moneyOf(risk), [first] = risk.risk, quoted = risk.positions.filter(({ live }) => live);
  const oldest = Math.min(...quoted.map(({ live }) => Date.parse(live.time)));
  const closes = risk.positions.every(({ as_of }) => as_of === risk.as_of) ? t("lastClose", { day: shortDay(risk.as_of) }) : t("lastCloses");
  return [
    ["value", money(risk.value), quoted.length ? t("quoteAt", { time: clockTime(oldest) }) : closes],
    [quoted.length ? "todaysGain" : "dayGain", changeCell(risk.day_gain, money.signed), risk.day_change === null ? undefined : signed(100 * risk.day_change, 2)],
    [isToday(shown, first) ? "todaysRisk" : "nextDayRisk", money(first.var), t("oneInTwenty", { share: percent((100 * first.var) / (risk.gross || 1)) })],
  ];
}

function remark(shown, list, problem) {
  const held = list.filter(({ lots }) => lots.length);
  if (!held.length) return h("p.soft.remark", {}, t("noAmounts"));
  const asked = new Set(shown?.asked.positions.map(({ ticker }) => ticker)), positionOf = ({ ticker }) => shown?.positions.get(ticker);
  const missing = held.filter((stock) => !stock.lots.every(isCounted) || (asked.has(stock.ticker) && !positionOf(stock)));
  const unquoted = held.filter((stock) => positionOf(stock) && !positionOf(stock).live && shown.forecasts.has(stock.ticker) && isInSession(shown.forecasts.get(stock.ticker)));
  const warnings = [[missing, "notCounted"], [unquoted, "noQuoteOf"]].filter(([own]) => own.length).map(([own, word]) => t(word, { names: own.map(nameOf) }));
  if (warnings.length) return h("p.notice.remark", { role: "note" }, warnings.join(" "));
  const lives = shown?.risk?.positions.map(({ live }) => Boolean(live)) ?? [];
  return h("p.soft.remark", {}, problem ? "\u00a0" : t(!lives.includes(true) ? "renews" : lives.includes(false) ? "someShut" : "allLive"));
}
