// One ticker or file: the headline ranges, the fan and the ten rows.

import { change } from "./address.js";
import { get, upload } from "./api.js";
import { chart } from "./chart.js";
import { h, select, table } from "./dom.js";
import { growth, percent, pricesLike, relativeSpan, shortDay, signed, span } from "./format.js";
import { problemCard } from "./problem.js";
import { qualityCard } from "./quality.js";
import { noticeText, t } from "./words.js";

const PERIODS = [21, 63, 250, 1250];
let period = innerWidth < 700 ? 21 : 63;

export async function forecastView({ ticker, as_of, model, compare }, file) {
  const ask = (fields) => (file ? upload({ file, ...fields }) : get("forecast", { ticker, ...fields }));
  const { models } = await get("models");
  const [main, other, past] = await Promise.allSettled([
    ask({ as_of, model }),
    compare && ask({ as_of, model: compare }),
    file ? upload({ file, model: "naive", history: 1300 }) : get("prices", { ticker, days: !as_of && PERIODS.at(-1) }),
  ]);
  const prices = past.value?.prices ?? [];
  const controls = choices(models, prices, { as_of, model, compare });
  if (main.reason) {
    return [past.value && heading(past.value), problemCard(main.reason), prices.length > 0 && h("section.card", {}, controls)];
  }
  const made = main.value, price = pricesLike(made.last_close);
  const before = prices.filter((row) => row.date <= made.as_of);
  const happened = new Map(prices.slice(before.length).map((row) => [row.date, row]));
  return [
    heading(made),
    ...made.notices.map((notice) => h("p.notice", { role: "note" }, noticeText(notice))),
    headline(made, before, price),
    other.reason && problemCard(other.reason, "compare"),
    fanCard(made, other.value, before, happened, price, controls),
    rowsCard(made, happened, price),
    await qualityCard(made, models.find((card) => card.version === made.model.version), price, !file),
  ];
}

function heading({ name, ticker, market, currency, data, model }) {
  const facts = [name && ticker, market, currency, model && `${t("model")}: ${model.name}`].filter(Boolean).join(" · ");
  return h("div.row.spread", {}, h("div", {}, h("h1", {}, name ?? ticker), h("small", {}, facts)), data.stale && h("strong.notice", {}, t("stale")));
}

function headline({ as_of, last_close, forecast, notices }, before, price) {
  const shifted = notices.some(({ code, message }) => code === "level_shift" && message.includes(as_of));
  const moved = before.length > 1 && before.at(-1).date === as_of && !shifted ? growth(before.at(-2).close, last_close) : null;
  const range = (word, row) => h(
    "div.card.range",
    {},
    h("small", {}, t(word, { day: shortDay(row.date) })),
    h("strong", {}, span(row, 80, price)),
    h("small", {}, t("eightInTen", { span: relativeSpan(row, last_close) })),
  );
  const tone = moved > 0 ? "up" : moved < 0 ? "down" : "";
  const day = moved !== null && h("small", {}, h(`span.${tone}`, {}, signed(moved, 2)), ` ${t("onTheDay")}`);
  const last = h("div.card", {}, h("small", {}, t("lastClose", { day: as_of })), h("strong", {}, price(last_close)), day);
  return h("section.headline", {}, last, range("nextDay", forecast[0]), range("tenthDay", forecast.at(-1)));
}

function choices(models, prices, { as_of = "", model = "", compare = "" }) {
  const names = [...new Set([...models.map((card) => card.name), model, compare])].filter(Boolean).map((name) => [name, name]);
  const day = h("input", {
    id: "as-of", type: "date", value: as_of, min: prices[0]?.date, max: prices.at(-1)?.date,
    // A year is typed digit by digit, and each digit is a change.
    onchange: ({ target }) => target.validity.valid && change({ as_of: target.value }),
  });
  return h(
    "div.row.choices",
    {},
    h("label", {}, h("span", {}, t("pastDay")), day),
    select("model", t("model"), [["", t("defaultModel")], ...names], model, (name) => change({ model: name })),
    select("compare", t("compare"), [["", t("none")], ...names], compare, (name) => change({ compare: name })),
  );
}

function fanCard(made, other, before, happened, price, controls) {
  const start = Object.fromEntries(Object.keys(made.forecast[0]).map((field) => [field, field === "step" ? 0 : made.last_close]));
  const origin = { ...before.at(-1), date: made.as_of, close: made.last_close, forecast: start, other: other && start };
  const ahead = made.forecast.map((row, place) => ({ ...happened.get(row.date), date: row.date, forecast: row, other: other?.forecast[place] }));
  const holder = h("div");
  const buttons = PERIODS.map((days) => h("button", { onclick: () => show(days) }, t(`days${days}`)));
  function show(days) {
    period = days;
    buttons.forEach((button, place) => button.setAttribute("aria-pressed", PERIODS[place] === days));
    const options = { price, label: t("chart"), height: 360, otherName: other?.model.name };
    holder.replaceChildren(chart([...before.slice(-days, -1), origin, ...ahead], options));
  }
  show(period);
  return h("section.card", { id: "fan" }, h("div.row.spread", {}, controls, h("div.row", { role: "group", "aria-label": t("period") }, buttons)), holder);
}

function rowsCard(made, happened, price) {
  const outcome = (row) => {
    const close = happened.get(row.date)?.close;
    return close && [price(close), (close < row.lo_80 || close > row.hi_80) && h("small", {}, t("outside"))];
  };
  const range = (band) => ({ title: t("band", { band }), cell: (row) => span(row, band, price) });
  const columns = [
    { title: t("date"), cell: (row) => shortDay(row.date) },
    ...(happened.size ? [{ title: t("outcome"), cell: outcome }] : []),
    range(80),
    { title: t("median"), cell: (row) => price(row.close) },
    range(50),
    range(95),
    { title: t("chanceUp"), cell: (row) => percent(100 * row.prob_up, 0) },
  ];
  const title = h("div.row.spread", {}, h("h2", {}, t("tenDays")), h("button", { onclick: () => download(made) }, t("download")));
  return h("section.card", { id: "rows" }, title, table(t("tenDays"), columns, made.forecast));
}

function download({ ticker, as_of, forecast }) {
  const lines = [Object.keys(forecast[0]), ...forecast.map(Object.values)].map((cells) => `${cells.join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  h("a", { href, download: `${ticker}-${as_of}.csv` }).click();
  URL.revokeObjectURL(href);
}
