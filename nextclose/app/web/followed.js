// The stocks that this browser follows. Each is {ticker, name, lots}, and a lot is {shares} or {value, currency}.
// Shares from a file keep its price and that price's currency, by which the server can tell a wrong listing.

import { get } from "./api.js";
import { h } from "./dom.js";
import { orNothing } from "./slot.js";
import { store, stored } from "./stored.js";
import { t } from "./words.js";

/** Until it is first changed, the list is the server's watchlist. */
export async function followed() {
  return stored("stocks") ?? (await get("watchlist")).tickers.map((ticker) => ({ ticker, lots: [] }));
}

export const saveFollowed = (stocks) => store("stocks", stocks);

/** One entry a stock, however it was spelled. `known` gives a spelling's ticker and name. */
export function merged(stocks, known = () => undefined) {
  const byTicker = new Map();
  for (const stock of stocks) {
    const { ticker, name } = known(stock.ticker) ?? stock;
    if (!byTicker.has(ticker)) byTicker.set(ticker, { ticker, name, lots: [] });
    const { lots } = byTicker.get(ticker);
    for (const lot of stock.lots) {
      const field = lot.shares ? "shares" : "value", alike = lots.find((each) => field in each && (lot.shares || each.currency === lot.currency));
      if (alike) alike[field] += lot[field];
      else lots.push({ ...lot });
    }
  }
  return [...byTicker.values()];
}

export const positionsOf = (stocks) => stocks.flatMap(({ ticker, lots }) => lots.map((lot) => ({ ticker, ...lot })));

/** A holdings file's positions become the amounts. Stocks that it lacks are still followed. */
export function withPositions(stocks, positions) {
  const lotOf = ({ shares, value, currency, price }) =>
    (shares ? [{ shares, ...(price && { price }), ...(price && currency && { currency }) }] : value ? [{ value, ...(currency && { currency }) }] : []);
  return merged([...positions.map((each) => ({ ticker: each.ticker, lots: lotOf(each) })), ...stocks.map((stock) => ({ ...stock, lots: [] }))]);
}

/** As a holdings file has them, so that an export can be opened again. */
export const exportRows = (stocks) => stocks.flatMap(({ ticker, name, lots }) =>
  (lots.length ? lots : [{ shares: 0 }]).map(({ shares, value, currency }) => ({ ticker, name, shares, value, currency: value && currency })));

export function followButton({ ticker, name, requested }) {
  const button = h("button", { id: "follow", disabled: "" }, t("follow"));
  const isThis = (stock) => [ticker, name, requested].includes(stock.ticker);
  function show(stocks) {
    button.disabled = false;
    button.textContent = t(stocks.some(isThis) ? "unfollow" : "follow");
    button.setAttribute("aria-pressed", stocks.some(isThis));
  }
  button.addEventListener("click", async () => {
    const stocks = await followed(), held = stocks.find(isThis);
    if (held?.lots.length && !confirm(t("forgetAmount"))) return;
    saveFollowed(held ? stocks.filter((stock) => !isThis(stock)) : [...stocks, { ticker, name, lots: [] }]);
    show(await followed());
  });
  orNothing(followed()).then((stocks) => stocks && show(stocks));
  return button;
}
