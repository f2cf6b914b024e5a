// Numbers as people write them.

import { language } from "./words.js";

/** A formatter for one series: whole won, cents of a dollar, more digits for a price below one. */
export function pricesLike(close) {
  const isWhole = Number.isInteger(close) && close >= 500;
  const digits = isWhole || close >= 100000 ? 0 : close >= 5 ? 2 : Math.min(12, 3 - Math.floor(Math.log10(close) - 0.7));
  return new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits }).format;
}

export const percent = (value, digits = 1) => `${value.toFixed(digits)}%`;

export const signed = (value, digits = 1) =>
  new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "exceptZero" })
    .format(value).replace("-", "−") + "%";

export const growth = (from, to) => 100 * (to / from - 1);

export const compact = (value) => new Intl.NumberFormat(language(), { notation: "compact" }).format(value);

export const shortDay = (day) =>
  new Date(day).toLocaleDateString(language(), { month: "short", day: "numeric", weekday: "short", timeZone: "UTC" });

export const span = (row, band, price) => `${price(row[`lo_${band}`])} – ${price(row[`hi_${band}`])}`;

export const relativeSpan = (row, last) => `${signed(growth(last, row.lo_80))} … ${signed(growth(last, row.hi_80))}`;
