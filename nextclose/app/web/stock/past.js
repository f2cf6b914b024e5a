// A series' past days: its closes, halts and splits, and what became of a forecast's row.

import { h } from "../core/dom.js";
import { noticeOf } from "../core/forecasts.js";
import { isPast } from "../core/format.js";
import { t } from "../core/words.js";

const splitDays = (past) => (past.notices && noticeOf(past, "level_shift")?.values.days) ?? [];

/** By date and in its order: {date, close, volume, isHalted, isSplit}. */
export function pastDays(past) {
  const splits = splitDays(past), days = [...(past.prices ?? []), ...(past.halted ?? []).map((date) => ({ date, isHalted: true }))];
  days.sort((a, b) => (a.date < b.date ? -1 : 1));
  return new Map(days.map(({ date, close, volume, isHalted }) => [date, { date, close, volume, isHalted, isSplit: splits.includes(date) }]));
}

/** From a split on, closes are in other units, and say nothing of a forecast from before it. */
export const splitBetween = (past, as_of, date) => splitDays(past).find((day) => day > as_of && day <= date);

/** `rows` are those of each model about that day, as [name, row]. A day to come has an empty cell. */
export function outcomeCell({ date, close, isHalted, isAfterSplit }, rows, price) {
  const remark = isHalted ? "halted" : isAfterSplit ? "afterSplit" : !close && isPast(date) && "noClose";
  if (remark || !close) return remark && h("small", {}, t(remark));
  const missed = rows.filter(([, row]) => row && (close < row.lo_80 || close > row.hi_80));
  return [price(close), missed.map(([name]) => h("small.miss", {}, t("outside", { name })))];
}
