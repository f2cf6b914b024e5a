// The fan chart, with its period and a price line whose chance of being touched is shown.

import { change, current } from "./address.js";
import { chart, fanStart } from "./chart.js";
import { h, labelled, put } from "./dom.js";
import { problemText } from "./explain.js";
import { outcomes, splitDays } from "./forecast.js";
import { chance, growth, pricesOf, shortDay, signed, typedNumber } from "./format.js";
import { orNothing, slot } from "./slot.js";
import { store, stored } from "./stored.js";
import { t } from "./words.js";

const PERIODS = [21, 63, 250, 1250];

export function fanCard() {
  const picture = slot("picture"), chances = slot("chances"), periods = h("div.row", { role: "group", "aria-label": t("period") });
  const moveTo = (price) => change({ touch: price }, { replace: true });
  const field = h("input", { id: "touch", inputmode: "decimal", size: 11, autocomplete: "off" });
  field.addEventListener("change", () => {
    const isPrice = typedNumber(field.value) > 0 || !field.value.trim();
    if (isPrice) moveTo(typedNumber(field.value) || "");
    else put(chances, h("p", { role: "alert" }, t("notAPrice")));
  });
  const line = h("div.row.touch", {}, labelled(t("priceLine"), field), chances);
  const element = h("section.card", { id: "fan" }, h("div.row.spread", {}, h("h2", {}, t("fan")), periods), picture, line);

  function update(state, asked) {
    const period = stored("period", innerWidth < 700 ? 21 : 63);
    const choose = (days) => (store("period", days), change({}));
    put(periods, PERIODS.map((days) => h("button", { id: `period-${days}`, "aria-pressed": `${days === period}`, onclick: () => choose(days) }, t(`days${days}`))));
    const lineOf = (made) => Number(state.touch) || Number(made.forecast.at(-1).lo_80.toPrecision(3));

    picture.fill(async () => {
      const [made, other] = await Promise.all([asked.main, asked.other].map(orNothing));
      const past = await asked.past.catch((problem) => ({ problem, prices: [], notices: [] }));
      [element.hidden, line.hidden] = [!made && !past.prices.length, !made];
      if (element.hidden) return null;
      const price = pricesOf(made ?? past, made?.last_close ?? past.prices.at(-1).close);
      const dragged = made && { price: lineOf(made), onDrag: (value) => (field.value = price.plain(value)), onDrop: moveTo };
      if (made && state.touch === current().touch) field.value = price.plain(dragged.price);
      const options = { price, label: t("chart"), height: 360, name: made?.model.name, otherName: made && other?.model.name, line: dragged };
      return [past.problem && h("p.notice", { role: "alert" }, `${t("noHistory")} ${problemText(past.problem)}`), chart(days(made, other, past, period), options)];
    });
    chances.fill(async () => {
      const made = await orNothing(asked.main);
      if (!made) return null;
      const { touch: [touch] = [], ...problem } = await asked.ask({ touch: lineOf(made) }).catch((refusal) => refusal);
      if (!touch) return h("p", { role: "alert" }, problemText(problem));
      return h("p", { role: "status" }, t(touch.price < made.last_close ? "touchBelow" : "touchAbove", {
        price: pricesOf(made, made.last_close)(touch.price),
        move: signed(growth(made.last_close, touch.price)),
        day: shortDay(made.forecast.at(-1).date),
        close: chance(touch.prob_close),
        intraday: chance(touch.prob_intraday),
      }));
    });
  }
  return { element, update };
}

function days(made, other, past, period) {
  const splits = splitDays(past), marked = (day) => ({ ...day, isSplit: splits.includes(day.date) });
  if (!made) return past.prices.slice(-period).map(marked);
  const before = past.prices.filter((row) => row.date < made.as_of).slice(-period), start = fanStart(made.last_close);
  const today = past.prices.find((row) => row.date === made.as_of), { happened } = outcomes(made, past);
  const origin = { ...today, date: made.as_of, close: made.last_close, forecast: start, other: other && start };
  const ahead = made.forecast.map((row, place) => ({ ...happened.get(row.date), date: row.date, forecast: row, other: other?.forecast[place] }));
  return [...before, origin, ...ahead].map(marked);
}
