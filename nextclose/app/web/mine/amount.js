// The fields of what is held of a stock.

import { h, select, useState } from "../core/dom.js";
import { exact } from "../core/format.js";
import { typed } from "../core/typed.js";
import { t } from "../core/words.js";
import { nameOf } from "../parts/cells.js";
import { Field } from "../parts/field.js";
import { setLot, stocks } from "./list.js";

const LARGEST = 1e15;

export const amountText = ({ lots }) =>
  lots.map(({ shares, value, currency }) => (shares ? t("shareCount", { count: exact(shares) }) : `${exact(value)} ${currency ?? "?"}`)).join(" + ") || "–";

/** `currency` is that of the stock's prices, where it is known. */
export const amountCell = (stock, currency) => (stock.lots.length ? stock.lots : [{}]).map((lot, place) => h(Lot, { stock, lot, place, currency }));

function Lot({ stock, lot, place, currency }) {
  const [waiting, setWaiting] = useState("shares"); // the unit of a field that is still empty
  const amount = lot.shares ?? lot.value, unit = lot.shares ? "shares" : lot.value ? lot.currency ?? "" : waiting;
  const units = [...new Set([unit, "shares", currency ?? "KRW", "KRW", "USD"])].sort((a, b) => (b === "shares") - (a === "shares") || a.localeCompare(b));
  function save(number, chosen) {
    // Pence or pounds, from a file, still say what a listing of unknown currency is priced in.
    const shares = { shares: number, ...(lot.shares && !currency && lot.currency && { currency: lot.currency }) };
    setLot(stock.ticker, place, chosen === "shares" ? shares : { value: number, ...(chosen && { currency: chosen }) });
  }
  function chooseUnit(chosen) {
    // An amount typed just before is stored, and may not be drawn yet.
    const { shares, value } = stocks().find(({ ticker }) => ticker === stock.ticker)?.lots[place] ?? {};
    if (shares ?? value) save(shares ?? value, chosen);
    else setWaiting(chosen);
  }
  function read(text) {
    const found = text ? typed(text) : { number: 0 };
    return Math.abs(found?.number) < LARGEST && (!found.unit || units.includes(found.unit)) ? found : undefined;
  }
  const field = { id: `amount-${stock.ticker}-${place}`, size: 10, "aria-label": `${t("amount")}: ${nameOf(stock)}`, complaint: t("notAnAmount"), read };
  const options = units.map((each) => [each, each === "shares" ? t("shares") : each || "?"]);
  return h(
    "div.amount",
    {},
    h(Field, { ...field, value: amount ? exact(amount) : "", onValue: (found) => save(found.number, found.unit || unit) }),
    select({ "aria-label": `${t("unit")}: ${nameOf(stock)}`, "aria-invalid": !unit || undefined }, options, unit, chooseUnit),
  );
}
