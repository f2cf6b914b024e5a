// The stocks that the user follows, with the amounts that make them a portfolio.

import { refresh } from "./address.js";
import { get, post, upload } from "./api.js";
import { h, put, select } from "./dom.js";
import { csv, downloadButton } from "./download.js";
import { noticeText } from "./explain.js";
import { chooseFile, takeHoldingsFile } from "./files.js";
import { exportRows, followed, merged, saveFollowed, withPositions } from "./followed.js";
import { growth, relativeSpan, typedNumber } from "./format.js";
import { closeCell, errorsCard, nameCell, smallFan, sortable, width } from "./list.js";
import { portfolioCard } from "./portfolio.js";
import { problemCard } from "./problem.js";
import { slot } from "./slot.js";
import { stored } from "./stored.js";
import { t } from "./words.js";

export function myStocksPage() {
  const list = slot("stocks"), portfolio = slot("portfolio"), news = h("div.slot", { id: "news" }), actions = h("div.row");
  document.title = `${t("myStocks")} · nextclose`;
  let state;
  const loading = load(takeHoldingsFile(), news);
  const measure = () => portfolio.fill(async () => {
    const loaded = await loading.catch(() => null);
    return loaded?.stocks.length > 0 && portfolioCard(loaded.stocks, state, measure);
  });

  const draw = () => list.fill(async () => {
    const loaded = await loading, { stocks, byTicker, errors } = loaded;
    const changed = () => (saveFollowed(stocks), measure());
    function remove(stock) {
      offerUndo(news, t("removed", { name: stock.name ?? stock.ticker }), structuredClone(stocks));
      stocks.splice(stocks.indexOf(stock), 1);
      changed();
      draw();
    }
    put(actions, h("button", { onclick: chooseFile }, t("openHoldings")), stocks.length > 0 && downloadButton("my-stocks", () => csv(exportRows(stocks)), "export"));
    const shown = stocks.length ? sortable("myStocks", columns(byTicker, changed, remove), stocks, draw).table() : h("p", {}, t("noStocks"));
    return [h("section.card", {}, shown), errorsCard(errors.filter(({ requested }) => !byTicker.has(requested) || stocks.some(({ ticker }) => ticker === requested)))];
  });

  function update(shown) {
    state = shown;
    draw();
    measure();
  }
  return { content: [h("div.row.spread", {}, h("h1", {}, t("myStocks")), actions), news, portfolio, list], update };
}

async function load(file, news) {
  let stocks = await followed();
  const unlisted = stored("stocks") ? [] : (await get("watchlist")).errors;
  try {
    if (file) {
      const { positions, left_out, netted } = await upload("holdings/file", file);
      const lines = left_out.length > 0 && noticeText({ code: "lines_left_out", values: { lines: left_out } });
      offerUndo(news, [t("holdingsRead", { name: file.name, count: positions.length }), lines, netted && noticeText({ code: "netted_trades", values: {} })].filter(Boolean).join(" "), stocks);
      saveFollowed((stocks = withPositions(stocks, positions)));
    }
  } catch (problem) {
    put(news, problemCard(problem));
  }
  const { forecasts, errors } = stocks.length ? await post("forecasts", { tickers: stocks.map(({ ticker }) => ticker) }) : { forecasts: [], errors: [] };
  const bySpelling = new Map(forecasts.map((made) => [made.requested, made]));
  const byTicker = new Map([...errors.map((error) => [error.requested, undefined]), ...forecasts.map((made) => [made.ticker, made])]);
  return { stocks: merged(stocks, (spelling) => bySpelling.get(spelling)), byTicker, errors: [...unlisted, ...errors] };
}

function offerUndo(news, text, before) {
  const undo = h("button", { onclick: () => (saveFollowed(before), refresh()) }, t("undo"));
  put(news, h("div.notice.row.spread", { role: "status" }, h("span", {}, text), undo));
}

function columns(byTicker, changed, remove) {
  const forecasts = [...byTicker.values()].filter(Boolean);
  const reach = Math.min(30, Math.max(...forecasts.map((made) => growth(made.last_close, made.forecast.at(-1).hi_95))));
  const of = (read) => ({ ticker }) => byTicker.get(ticker) && read(byTicker.get(ticker));
  const range = (word, place) => ({
    word, key: of((made) => width(made.forecast.at(place), made)), cell: of((made) => relativeSpan(made.forecast.at(place), made.last_close)),
  });
  return [
    { word: "name", key: (stock) => stock.name ?? stock.ticker, cell: (stock) => nameCell(byTicker.get(stock.ticker) ?? stock) },
    { word: "amount", cell: (stock) => amountCell(stock, byTicker.get(stock.ticker)?.currency, changed) },
    { word: "close", key: of((made) => made.last_close), cell: of(closeCell) },
    { ...range("nextRange", 0), minor: true },
    range("tenthRange", -1),
    { word: "range", cell: of((made) => smallFan(made, reach)), minor: true },
    { word: "remove", cell: (stock) => h("button.quiet", { "aria-label": `${t("remove")}: ${stock.name ?? stock.ticker}`, onclick: () => remove(stock) }, "✕") },
  ];
}

function amountCell(stock, currency, changed) {
  const lots = stock.lots.length ? [...stock.lots] : [{}], name = stock.name ?? stock.ticker;
  return lots.map((lot, place) => {
    const own = /^[A-Z]{3}$/.test(currency) ? currency : "", chosen = lot.value ? lot.currency ?? "" : "shares";
    const units = [...new Set(["shares", own, chosen])].map((unit) => [unit, unit === "shares" ? t("shares") : unit || t("inBookCurrency")]);
    const value = (lot.shares ?? lot.value)?.toLocaleString("en-US", { maximumFractionDigits: 8 });
    const field = h("input", { id: `amount-${stock.ticker}-${place}`, value, size: 10, autocomplete: "off", "aria-label": `${t("amount")}: ${name}`, onchange: save });
    const unit = select(`unit-${stock.ticker}-${place}`, units, chosen, save);
    unit.ariaLabel = `${t("unit")}: ${name}`;
    function save() {
      const amount = field.value.trim() ? typedNumber(field.value) : 0;
      field.setCustomValidity(Number.isNaN(amount) ? t("notAnAmount") : "");
      if (!field.reportValidity()) return;
      lots[place] = unit.value === "shares" ? { shares: amount } : { value: amount, ...(unit.value && { currency: unit.value }) };
      stock.lots = lots.filter((each) => each.shares || each.value);
      changed();
    }
    return h("div.amount", {}, field, unit);
  });
}
