"""Which ticker and market a series of the user's own belongs to."""

import re
from dataclasses import replace

from nextclose.market.calendars import Days, Market, Markets
from nextclose.market.tickers import CURRENCIES, KRX_CODE, Ticker, normalise, symbol

_EMBEDDED = (
    re.compile(
        r"(?<![A-Z0-9])(KS11|KQ11|KS200)(?![0-9])|(?:^|_)(KOSPI|KOSDAQ)$"
        r"|^(코스피|코스닥)(?:지수| 과거)"
    ),
    re.compile(rf"(?<![A-Z])(BTC|ETH|XRP|SOL|DOGE|{CURRENCIES})[ _-]?({CURRENCIES})(?![A-Z])"),
    re.compile(r"(?<![A-Z0-9])([A-Z0-9]+\.[A-Z]{1,2})(?![A-Z0-9])"),
    # Six digits that could be a date are taken for one: exports are often named by their day.
    re.compile(rf"(?<![A-Z0-9])A?(?![12][0-9](?:0[1-9]|1[0-2])[0-3][0-9])({KRX_CODE})(?![A-Z0-9])"),
)


def code_in(name: str, markets: Markets) -> Ticker | None:
    """The ticker that a name spells, or holds among other words."""
    spelled = normalise(name)
    found = ("/".join(filter(None, m.groups())) for pattern in _EMBEDDED if (m := pattern.search(spelled)))
    whole = symbol(spelled, markets)
    if whole and whole.market.name not in ("US", "OTHER"):
        return whole
    embedded = (ticker for code in found if (ticker := symbol(code, markets)))
    return next((ticker for ticker in embedded if ticker.market.name != "OTHER"), whole)


def identify(name: str, days: Days, markets: Markets, stated: Market | None = None) -> Ticker:
    """The market is the stated one, else the name's, else the one whose calendar the days fit."""
    named = code_in(name, markets)
    # Any short word looks like a US symbol, so such a name only breaks a tie between calendars.
    if stated is None and named and named.market.name not in ("US", "OTHER"):
        return named
    market = stated or markets.fitting(days, named.market if named else None)
    # In capitals, and with no other calendar to claim the days, it is meant as the symbol.
    if named and (named.market == market or (stated is None and market.name == "OTHER" and name.isupper())):
        return named
    is_stock = market.name not in ("FX", "CRYPTO") and (named is None or named.is_stock)
    ticker = named or Ticker(normalise(name)[:64], market)
    return replace(ticker, market=market, currency=market.currency, is_stock=is_stock)
