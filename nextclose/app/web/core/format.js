// Numbers and days as people write them.

import { language } from "./looks.js";

const INDEX = /^(\^|SAMPLE:|(KS11|KQ11|KS200|000001\.SS|399001\.SZ)$)/;
export const SIGNS = { KRW: "₩", USD: "$", EUR: "€", JPY: "¥" };

const formats = new Map(); // making one takes far longer than using it

function formatter(Kind, locale, options) {
  const key = JSON.stringify([Kind.name, locale, options]);
  if (!formats.has(key)) formats.set(key, new Kind(locale, options).format);
  return formats.get(key);
}

const fixed = (value, digits, signDisplay = "negative") =>
  formatter(Intl.NumberFormat, "en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay })(value).replace("-", "−");

function withUnit(text, currency) {
  if (currency === "KRW" && language() === "ko") return `${text}원`;
  return SIGNS[currency] ? text.replace(/^[−+]?/, (sign) => sign + SIGNS[currency]) : [text, currency].filter(Boolean).join(" ");
}

/** A function from an amount to its text, which also has `plain`, `signed`, `span` and `round`. */
function amounts(digits, currency) {
  const plain = (value) => fixed(value, digits);
  return Object.assign((value) => withUnit(plain(value), currency), {
    plain,
    signed: (value) => withUnit(fixed(value, digits, "exceptZero"), currency),
    span: (low, high) => withUnit(`${plain(low)} – ${plain(high)}`, currency),
    round: (value) => Number(value.toFixed(digits)),
  });
}

export const hasShares = ({ ticker }) => !INDEX.test(ticker) && !ticker.includes("/");

/** For one series: whole won, cents of a dollar, more digits for a price below one, and no unit for an index. */
export function pricesOf(series, close = series.last_close) {
  const isInWon = series.currency === "KRW" && hasShares(series);
  const isWhole = close >= 100000 || (isInWon && (close >= 100 || Number.isInteger(close)));
  const isInCents = close >= 5 || (close >= 1 && series.market === "US" && hasShares(series));
  const digits = isWhole ? 0 : isInCents ? 2 : Math.min(12, 3 - Math.floor(Math.log10(close) - 0.7));
  return amounts(digits, !INDEX.test(series.ticker) && series.currency);
}

export const moneyOf = ({ currency, gross }) => amounts(["KRW", "JPY"].includes(currency) || gross >= 10000 ? 0 : 2, currency);

export const exact = (value) => formatter(Intl.NumberFormat, "en-US", { maximumFractionDigits: 8 })(value).replace("-", "−");

export const percent = (value, digits = 1) => `${fixed(value, digits)}%`;

export const signed = (value, digits = 1) => `${fixed(value, digits, "exceptZero")}%`;

export const times = (factor) => `${fixed(factor, 2)}${language() === "ko" ? "배" : "×"}`;

/** The class that colours a change. */
export const tone = (change) => (change > 0 ? "up" : change < 0 ? "down" : "");

/** A simulated chance is never known to be none, or certain. */
export const chance = (share) => (share < 0.01 ? "<1%" : share > 0.99 ? ">99%" : percent(100 * share, 0));

export const growth = (from, to) => 100 * (to / from - 1);

export const compact = (value) => formatter(Intl.NumberFormat, language(), { notation: "compact" })(value);

export const daysAfter = (day, count) => new Date(Date.parse(day) + count * 864e5).toJSON()?.slice(0, 10);

export const today = () => new Date(Date.now() - 6e4 * new Date().getTimezoneOffset()).toJSON().slice(0, 10);

/** Yesterday's trading may still be going on, further west. */
export const isPast = (day) => day < daysAfter(today(), -1);

export function shortDay(day) {
  const year = isPast(day) || day.slice(0, 4) !== today().slice(0, 4) ? "numeric" : undefined;
  return formatter(Intl.DateTimeFormat, language(), { year, month: "short", day: "numeric", weekday: "short", timeZone: "UTC" })(new Date(day));
}

/** On the user's own clock, with its day if that is not today. */
export function clockTime(moment) {
  const day = new Date(moment).toDateString() !== new Date().toDateString() && { month: "short", day: "numeric" };
  return formatter(Intl.DateTimeFormat, language(), { ...day, hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" })(new Date(moment));
}

export const span = (row, band, price) => price.span(row[`lo_${band}`], row[`hi_${band}`]);

export const relativeSpan = (row, from) => `${signed(growth(from, row.lo_80))} … ${signed(growth(from, row.hi_80))}`;
