// The risk of the stocks that have amounts, in plain words.

import { link } from "./address.js";
import { post } from "./api.js";
import { chart, fanStart } from "./chart.js";
import { choice, dayOptions } from "./choice.js";
import { h, table, titled } from "./dom.js";
import { csv, downloadButton } from "./download.js";
import { noticeText } from "./explain.js";
import { positionsOf } from "./followed.js";
import { moneyOf, percent, shortDay } from "./format.js";
import { problemCard } from "./problem.js";
import { store, stored } from "./stored.js";
import { t } from "./words.js";

const LARGEST_SHOWN = 8;

export async function portfolioCard(stocks, { skip }, redraw) {
  const positions = positionsOf(stocks);
  if (!positions.length) return h("p.soft", {}, t("noAmounts"));
  const horizon = stored("riskDays", "10"), currency = stored("currency", "");
  const kept = (name, word, options, chosen) => choice(name, word, options, chosen, (value) => (store(name, value), redraw()));
  const choices = [
    kept("riskDays", "daysAhead", dayOptions(), horizon),
    kept("currency", "currency", [["", t("automatic")], ["KRW", "KRW"], ["USD", "USD"]], currency),
  ];
  const risk = await post("risk", { positions, horizon: Number(horizon), currency, skip_errors: Boolean(skip) }).catch((problem) => ({ problem }));
  if (risk.problem) return h("section.card", {}, titled(t("portfolio"), choices), problemCard(risk.problem));

  const money = moneyOf(risk), last = risk.bands.at(-1), start = { date: risk.as_of, forecast: fanStart(risk.value) };
  return h(
    "section.card",
    {},
    titled(t("portfolio"), choices, downloadButton(`risk-${risk.as_of}`, () => csv(risk.risk))),
    h("p", {}, h("strong.worth", {}, money(risk.value)), ` ${t(risk.gross > risk.value ? "worthNet" : "worth", { day: risk.as_of, gross: money(risk.gross) })}`),
    risk.notices.map((notice) => h("p.notice", { role: "note" }, noticeText(notice))),
    h("div.pair", {}, [...new Set([1, last.step])].map((step) => losses(risk, step, money))),
    h("div.pair", {}, [
      chart([start, ...risk.bands.map((row) => ({ date: row.date, forecast: row }))], { price: money, label: t("portfolioChart"), height: 260 }),
      h("div", {}, h("h3", {}, t("carriers")), carriers(risk, money), h("p.soft", {}, t("carriersText"))),
    ]),
    h("p.soft", {}, t("riskCaution"), Object.keys(risk.rates).length > 0 && ` ${t("withRates")}`),
  );
}

function losses({ risk, gross }, step, money) {
  const rows = risk.filter((row) => row.step === step);
  const sentences = rows.map((row) => h("p", {}, t("loss", {
    times: Math.round(1 / (1 - row.confidence)),
    level: 100 * row.confidence,
    var: money(row.var),
    share: percent((100 * row.var) / (gross || 1)),
    es: money(row.es),
  })));
  return h("div.losses", {}, h("h3", {}, t(step > 1 ? "laterDay" : "nextDay", { count: step, day: shortDay(rows[0].date) })), sentences);
}

function carriers({ positions }, money) {
  const ranked = positions.toSorted((a, b) => Math.abs(b.share_of_es) - Math.abs(a.share_of_es)), rest = ranked.splice(LARGEST_SHOWN);
  const sum = (field) => rest.reduce((total, each) => total + each[field], 0);
  const others = rest.length ? [{ name: t("others", { count: rest.length }), value: sum("value"), share_of_es: sum("share_of_es") }] : [];
  const columns = [
    { title: t("name"), cell: ({ ticker, name }) => (ticker ? h("a", { href: link({ ticker }) }, name ?? ticker) : name) },
    { title: t("value"), cell: (each) => money(each.value) },
    { title: t("shareOfRisk"), cell: ({ share_of_es }) => [h("progress", { value: Math.max(share_of_es, 0) }), percent(100 * share_of_es, 0).replace("-", "−")] },
  ];
  return table(t("carriers"), columns, [...ranked, ...others]);
}
