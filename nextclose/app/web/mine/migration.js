// The list as the first release stored it: the same stocks, in which a value could lack its currency.

const currencyOf = (ticker) => (/^\d{4}[0-9A-Z]{2}$/.test(ticker) ? "KRW" : /^[A-Z]{1,6}(-[A-Z]{1,3})?$/.test(ticker) ? "USD" : undefined);

/**
 * Such a value was read in the portfolio's currency: the `chosen` one, or else won once any holding was in won.
 * Where that is the stock's own, it is surely what was meant. Elsewhere the value waits for the user to say.
 */
export function fromFormatOne(stocks, chosen) {
  const held = stocks.flatMap(({ ticker, lots }) => lots.flatMap((lot) => [currencyOf(ticker), lot.currency]));
  const readIn = chosen || (held.includes("KRW") ? "KRW" : "USD");
  return stocks.map((stock) => ({
    ...stock,
    lots: stock.lots.map((lot) => (lot.value && !lot.currency && currencyOf(stock.ticker) === readIn ? { ...lot, currency: readIn } : lot)),
  }));
}
