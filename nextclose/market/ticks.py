"""The prices at which an exchange takes orders."""

from dataclasses import dataclass
from datetime import date
from math import ceil

import numpy as np

from nextclose.market.bars import Floats
from nextclose.market.rounding import significant, without_dust
from nextclose.market.tickers import Ticker

EVIDENCE_DAYS = 3  # of closes that show whether a Korean series is a fund
_KRX_CHANGED = date(2023, 1, 25)
_DIGITS = 5  # where the ticks are unknown, or nothing is traded


@dataclass(frozen=True)
class Ticks:
    edges: tuple[float, ...] = ()  # the prices from which the tick grows
    sizes: tuple[float, ...] = ()  # none where they are unknown

    @classmethod
    def of(cls, ticker: Ticker, day: date, last_closes: Floats) -> "Ticks":
        if not ticker.is_krx_stock:
            return _BY_MARKET.get(ticker.market.name, cls()) if ticker.is_stock else cls()
        of_stocks = _KRX_BEFORE if day < _KRX_CHANGED else _KRX
        # A stock's ticks are a fund's too, so they serve wherever the closes leave a doubt.
        is_a_fund = np.count_nonzero(last_closes % of_stocks.at(last_closes)) > 1 and not (last_closes % 5).any()
        return _KRX_FUNDS if is_a_fund else of_stocks

    def at(self, prices: Floats) -> Floats:
        if not self.sizes:
            return np.array(10.0 ** (np.floor(np.log10(prices)) + 1 - _DIGITS))
        return np.array(self.sizes, float)[np.searchsorted(self.edges, prices, side="right")]

    def nearest(self, prices: Floats) -> Floats:
        ticks = self.at(prices)
        return significant(np.maximum(np.rint(prices / ticks), 1) * ticks, 12)

    def beyond(self, price: float, side: int) -> float:
        """The next below, or with side 1 above. Trades are on ticks too, so the nearest would be reached too often."""
        tick = self.at(np.array([price])).item()
        return without_dust(max(side * ceil(side * without_dust(price / tick)), 1) * tick)


_KRX = Ticks((2000, 5000, 20_000, 50_000, 200_000, 500_000), (1, 5, 10, 50, 100, 500, 1000))
_KRX_BEFORE = Ticks((1000, 5000, 10_000, 50_000, 100_000, 500_000), _KRX.sizes)
_KRX_FUNDS = Ticks((), (5,))
_BY_MARKET = {
    "US": Ticks((1,), (0.0001, 0.01)),
    # Tokyo's largest stocks also take finer ones.
    "JPX": Ticks((3000, 5000, 30_000, 50_000, 300_000, 500_000), _KRX.sizes),
    "CHINA": Ticks((), (0.01,)),
}
