// The portfolio's risk in plain words, with its fan.

import { h, note, titled } from "../core/dom.js";
import { csv, DownloadButton } from "../core/download.js";
import { noticeText } from "../core/explain.js";
import { ownNotices } from "../core/forecasts.js";
import { moneyOf, percent } from "../core/format.js";
import { t } from "../core/words.js";
import { closeTitle } from "../parts/close-title.js";
import { Fan, fanStart } from "../parts/fan.js";
import { listedName } from "./list.js";
import { isToday } from "./summary.js";

const NOTICES_SHOWN = 3;

export function riskCard(shown) {
  const { risk } = shown, money = moneyOf(risk), isLive = risk.positions.some(({ live }) => live);
  const start = { date: isLive ? risk.bands[0].date : risk.as_of, forecast: fanStart(risk.value), ...(isLive && { isNow: true, close: risk.value }) };
  const days = [start, ...risk.bands.map((row) => ({ date: row.date, forecast: row }))], notices = noticeLines(shown).map(note);
  return h(
    "section.card",
    { id: "risk" },
    titled(t("risk"), h(DownloadButton, { name: `risk-${risk.as_of}`, text: () => csv(risk.risk) })),
    notices.slice(0, NOTICES_SHOWN),
    notices.length > NOTICES_SHOWN && h("details", {}, h("summary", {}, t("andMore", { count: notices.length - NOTICES_SHOWN })), notices.slice(NOTICES_SHOWN)),
    h(
      "div.pair",
      {},
      h("div", {}, [...new Set([1, risk.bands.length])].map((step) => losses(shown, step, money))),
      h(Fan, { days, price: money, label: t("portfolioChart"), height: 260 }),
    ),
    h("p.soft", {}, [t("riskCaution"), risk.gross > risk.value && t("netOfShorts", { gross: money(risk.gross) }), Object.keys(risk.rates).length > 0 && t("withRates"), t("carriersText")].filter(Boolean).join(" ")),
  );
}

function losses(shown, step, money) {
  const rows = shown.risk.risk.filter((row) => row.step === step);
  const sentence = (row) => t("loss", {
    times: Math.round(1 / (1 - row.confidence)),
    level: 100 * row.confidence,
    var: money(row.var),
    share: percent((100 * row.var) / (shown.risk.gross || 1)),
    es: money(row.es),
  });
  return h("div.losses", {}, h("h3", {}, closeTitle(rows[0], isToday(shown, rows[0]))), rows.map((row) => h("p", {}, sentence(row))));
}

/** Holdings share a line only where all its words are true of each. */
function noticeLines({ risk, forecasts }) {
  const lines = new Map();
  for (const { code, message, values } of ownNotices(risk).filter(({ code }) => code !== "holdings_left_out")) {
    if (!values.by_ticker) lines.set(noticeText({ code, message, values: { ...values, tickers: values.tickers?.map(listedName) } }), []);
    for (const [ticker, own] of Object.entries(values.by_ticker ?? {})) {
      const english = forecasts.get(ticker)?.notices.find((each) => each.code === code)?.message;
      const text = noticeText({ code, message: english ?? message, values: { ...own, ticker: own.ticker && listedName(own.ticker) } });
      lines.set(text, [...(lines.get(text) ?? []), listedName(ticker)]);
    }
  }
  return [...lines].map(([text, names]) => (names.length ? t("about", { names, text }) : text));
}
