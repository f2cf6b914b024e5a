// The stop: a price, a percentage or a chance, of which the user types one and reads the others.

import { adjust } from "../core/address.js";
import { h, labelled, note, select, titled } from "../core/dom.js";
import { priceNow } from "../core/forecasts.js";
import { chance, exact, growth, pricesOf, shortDay, signed } from "../core/format.js";
import { typed, typedIn } from "../core/typed.js";
import { t } from "../core/words.js";
import { Field } from "../parts/field.js";
import { USUAL_CHANCE } from "./snapshot.js";

const LEAST_CHANCE = 1, MOST_CHANCE = 90, FURTHEST = 100; // times the price, or that part of it

export const moveStop = (touch) => adjust({ touch, chance: "" });

/** Where another model is shown too, or this one was chosen. */
export const byModel = ({ made, asked }) => (asked.compare || asked.model) && ` ${t("byModel", { name: made.model.name })}`;

export function stopCard(shown, state) {
  const { made, touch, asked } = shown, price = pricesOf(made), now = priceNow(made), isShort = state.side === "short";
  const isNear = (ratio) => ratio > 1 / FURTHEST && ratio < FURTHEST;
  function readPercent(text) {
    const { number, unit, isSigned } = typed(text) ?? {}, move = isSigned || isShort ? number : -number; // with no sign, it is a loss
    return ["", "%"].includes(unit) && move && isNear(1 + move / 100) ? `${Number(move.toFixed(4))}%` : undefined;
  }
  function readPrice(text) {
    const number = typedIn(made.currency, text);
    return text.endsWith("%") ? readPercent(text) : isNear(number / now) ? `${number}` : undefined;
  }
  function readChance(text) {
    const number = typedIn("%", text);
    return number >= LEAST_CHANCE && number <= MOST_CHANCE ? `${Number((number / 100).toFixed(4))}` : undefined;
  }
  const field = (id, word, value, read, onValue) =>
    labelled(t(word), h(Field, { id, value, onValue, size: 9, read: (text) => text && read(text), complaint: t(`${word}Wanted`, { example: price(touch.price) }) }));

  // What was typed stays in its field. Only a price gives way, to its tick.
  const isPercent = state.touch?.endsWith("%"), isNew = state.touch !== asked.touch;
  const move = growth(now, touch.price), odds = state.touch ? chance(touch.prob_intraday) : `${exact(100 * (state.chance ?? USUAL_CHANCE))}%`;
  const values = { price: price(touch.price), move: signed(move), day: shortDay(made.forecast.at(-1).date), close: chance(touch.prob_close), intraday: chance(touch.prob_intraday) };
  const sides = select({ id: "side", "aria-label": t("side") }, [["", t("long")], ["short", t("short")]], state.side ?? "", (side) => adjust({ side, touch: "" }));
  return h(
    "section.card",
    { id: "stop" },
    titled(t("stop"), sides),
    h(
      "div.fields",
      {},
      field("stop-price", "stopPrice", price(isNew && state.touch && !isPercent ? Number(state.touch) : touch.price), readPrice, moveStop),
      field("stop-percent", "stopPercent", isPercent ? signed(parseFloat(state.touch), state.touch.match(/\.(\d+)/)?.[1].length ?? 0) : signed(move), readPercent, moveStop),
      field("stop-chance", "stopChance", odds, readChance, (wanted) => adjust({ touch: "", chance: wanted })),
    ),
    h("p", { id: "chances" }, t(touch.price < now ? "touchBelow" : "touchAbove", values), byModel(shown)),
    touch.reached_today && touch.price < now === touch.price < made.last_close && note(t("reachedToday")),
  );
}
