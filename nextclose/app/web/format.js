// Numbers and days as people write them.

import { language } from "./words.js";

const INDEX = /^(\^|SAMPLE:|(KS11|KQ11|KS200|000001\.SS|399001\.SZ)$)/;

const fixed = (digits, more) => new Intl.NumberFormat("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits, ...more }).format;

function withUnit(text, currency) {
  if (currency === "KRW" && language() === "ko") return `${text}원`;
  const sign = { KRW: "₩", USD: "$", EUR: "€", JPY: "¥" }[currency];
  return sign ? text.replace(/^−?/, (minus) => minus + sign) : [text, currency].filter(Boolean).join(" ");
}

/** A function from an amount to its text, which also has `plain`, `span` and `round`. */
function amounts(digits, currency) {
  const format = fixed(digits), plain = (value) => format(value).replace("-", "−");
  const span = (low, high) => withUnit(`${plain(low)} – ${plain(high)}`, currency);
  return Object.assign((value) => withUnit(plain(value), currency), { plain, span, round: (value) => Number(value.toFixed(digits)) });
}

/** For one series: whole won, cents of a dollar, more digits for a price below one, and no unit for an index. */
export function pricesOf({ ticker, currency }, close) {
  const isIndex = INDEX.test(ticker), isInWon = currency === "KRW" && !isIndex && !ticker.includes("/");
  const isWhole = close >= 100000 || (isInWon && (close >= 100 || Number.isInteger(close)));
  const digits = isWhole ? 0 : close >= 5 ? 2 : Math.min(12, 3 - Math.floor(Math.log10(close) - 0.7));
  return amounts(digits, !isIndex && currency);
}

export const moneyOf = ({ currency, gross }) => amounts(currency === "KRW" || gross >= 10000 ? 0 : 2, currency);

export const percent = (value, digits = 1) => `${value.toFixed(digits)}%`;

export const signed = (value, digits = 1) => `${fixed(digits, { signDisplay: "exceptZero" })(value).replace("-", "−")}%`;

/** A simulated chance is never known to be none, or certain. */
export const chance = (share) => (share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : percent(100 * share, 0));

export const growth = (from, to) => 100 * (to / from - 1);

export const compact = (value) => new Intl.NumberFormat(language(), { notation: "compact" }).format(value);

export const shortDay = (day) =>
  new Date(day).toLocaleDateString(language(), { month: "short", day: "numeric", weekday: "short", timeZone: "UTC" });

export const localTime = (moment) =>
  new Date(moment).toLocaleString(language(), { month: "short", day: "numeric", weekday: "short", hour: "numeric", minute: "2-digit" });

export const daysAfter = (day, count) => new Date(Date.parse(day) + count * 864e5).toJSON()?.slice(0, 10);

export const span = (row, band, price) => price.span(row[`lo_${band}`], row[`hi_${band}`]);

export const relativeSpan = (row, last) => `${signed(growth(last, row.lo_80))} … ${signed(growth(last, row.hi_80))}`;

/** What was typed as a number, with or without thousands separators. NaN if it is none. */
export const typedNumber = (text) =>
  /^-?(\d+|\d{1,3}(,\d{3})+)?(\.\d+)?$/.test((text = text.trim().replace("−", "-"))) && /\d/.test(text) ? Number(text.replaceAll(",", "")) : NaN;
