// Numbers as people type them, and as the page itself writes them: 170,000원, $1,200.50, −5%, 1억 2천만, 1.5×.

import { SIGNS } from "./format.js";

const UNITS = {
  ...Object.fromEntries(Object.entries(SIGNS).map(([currency, sign]) => [sign, currency])),
  "\\": "KRW", // the key that a Korean keyboard marks ₩
  원: "KRW", 달러: "USD", 엔: "JPY", 유로: "EUR", 주: "shares", SHARE: "shares", SHARES: "shares", "%": "%", "×": "×", X: "×", 배: "×",
};
const DIGITS = String.raw`(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)`;
const GROUP = String.raw`(?:${DIGITS}천)?(?:${DIGITS}백)?${DIGITS}?`; // Korean counts in ten thousands
const TYPED = new RegExp(String.raw`^([-+]?)([₩$€¥\\]?)([-+]?)(?:(${GROUP})억)?(?:(${GROUP})만)?(${GROUP})([^\d.,]*)$`);

function groupValue(group = "") {
  const parts = [...group.replaceAll(",", "").matchAll(/([\d.]+)(천|백)?/g)];
  return parts.reduce((sum, [, digits, place]) => sum + digits * ({ 천: 1000, 백: 100 }[place] ?? 1), 0);
}

/** {number, unit, isSigned}, or undefined if it is no number. `unit` is a currency, "shares", "%", "×" or "". */
export function typed(text) {
  const plain = text.normalize("NFKC").toUpperCase().replace("−", "-");
  const [, before, sign, after, ...rest] = (plain.length < 40 && !/\d\s+\d/.test(plain) && TYPED.exec(plain.replace(/\s/g, ""))) || [];
  const word = rest.pop(), units = new Set([sign, word].filter(Boolean).map((each) => UNITS[each] ?? (/^[A-Z]{3}$/.test(each) && each)));
  const lacksDigits = !rest.some(Boolean) || rest.slice(0, 2).includes("");
  const isShortened = rest[0] && rest[1] === undefined && /[천백]$/.test(rest[2]); // said aloud, 1억 5천 is 1억 5천만
  if (lacksDigits || isShortened || (before && after) || units.size > 1 || units.has(false)) return undefined;
  const size = Number(rest.reduce((sum, group) => 10_000 * sum + groupValue(group), 0).toPrecision(15));
  return { number: before + after === "-" ? -size : size, unit: [...units][0] ?? "", isSigned: Boolean(before || after) };
}

/** The number, if it has that unit or none. */
export function typedIn(unit, text) {
  const found = typed(text);
  return found && ["", unit].includes(found.unit) ? found.number : undefined;
}
