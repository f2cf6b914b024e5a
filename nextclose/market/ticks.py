"""The prices at which an exchange takes orders."""

from bisect import bisect_right
from datetime import date
from math import ceil, floor, log10

from nextclose.market.rounding import without_dust
from nextclose.market.tickers import Ticker

# By market: the prices from which the tick grows, and the ticks. Funds and Tokyo's largest stocks also take finer ones.
_TICKS: dict[str, tuple[list[float], list[float]]] = {
    "KRX": ([2000, 5000, 20_000, 50_000, 200_000, 500_000], [1, 5, 10, 50, 100, 500, 1000]),
    "US": ([1], [0.0001, 0.01]),
    "JPX": ([3000, 5000, 30_000, 50_000, 300_000, 500_000], [1, 5, 10, 50, 100, 500, 1000]),
    "CHINA": ([], [0.01]),
}
_KRX_BEFORE = [1000, 5000, 10_000, 50_000, 100_000, 500_000]
_KRX_CHANGED = date(2023, 1, 25)
_DIGITS = 5  # where the ticks are unknown, or nothing is traded


def tick_at(ticker: Ticker, price: float, day: date) -> float:
    if not ticker.is_stock or ticker.market.name not in _TICKS:
        return 10.0 ** (floor(log10(price)) + 1 - _DIGITS)
    edges, ticks = _TICKS[ticker.market.name]
    return ticks[bisect_right(_KRX_BEFORE if ticker.has_daily_limit and day < _KRX_CHANGED else edges, price)]


def on_a_tick(ticker: Ticker, price: float, day: date, side: int) -> float:
    """The next below, or with side 1 above. Trades are on ticks too, so the nearest would be reached too often."""
    tick = tick_at(ticker, price, day)
    return without_dust(max(side * ceil(side * price / tick), 1) * tick)
