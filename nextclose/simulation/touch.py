"""The chance that a price is reached within a forecast's days."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import log

import numpy as np

from nextclose.bands import MAX_HORIZON
from nextclose.market.bars import Bars
from nextclose.models.distribution import Distribution
from nextclose.simulation.leg import daily_deviations
from nextclose.simulation.ranking import Singles, ranked_paths
from nextclose.simulation.shocks import daily_shocks

_PATHS = 8192
RANGE_DAYS = 60
_SMALLEST_BREAK = 0.4
# A series is taken to have had so many days of a random walk, and to stray so much more than its past shows.
# Both were chosen on the years before 2023.
_USUAL_DAYS, _STRAY_SHARE = 10, 1.1


@dataclass(frozen=True)
class Touch:
    price: float
    prob_close: float  # that some close is at or past it
    prob_intraday: float  # that some day's low or high is


def touches(forecast: Distribution, recent: Bars, prices: Sequence[float]) -> list[Touch]:
    """A price below the last close is reached by a fall, and one above it by a rise."""
    moves, volatility = _lone_shocks()
    closes = ranked_paths([forecast], moves.__getitem__, _PATHS)[:, 0]
    before = np.vstack([np.zeros((1, _PATHS), np.float32), closes[:-1]])
    variances = np.square(daily_deviations(forecast)[:, None] * volatility[: len(closes)])
    strays, found = _strays(recent[-RANGE_DAYS:]), []
    for price in prices:
        level = log(price) - log(recent.close[-1])
        side, limit = (-1, -forecast.lowest[0]) if level < 0 else (1, forecast.highest[0])
        was_short_by, is_short_by = (np.maximum(side * (level - each), 0) for each in (before, closes))
        # Between two closes the price is a Brownian bridge, which no trade can carry past the day's limit.
        crosses = np.exp(-np.minimum(2 * was_short_by * is_short_by / (variances * strays[side]), 50)) * (
            was_short_by <= limit
        )
        by_close = (is_short_by == 0).any(axis=0).mean() if level else 1.0
        found.append(Touch(price, round(float(by_close), 4), round(1 - float(np.prod(1 - crosses, axis=0).mean()), 4)))
    return found


def _strays(recent: Bars) -> dict[int, float]:
    """By side: the variance of the way between two closes, beside that of the move. KRX's highs reach far further."""
    before, close = np.log(recent.close[:-1]), np.log(recent.close[1:])
    strays = {}
    for side, extreme in ((-1, recent.low), (1, recent.high)):
        beyond = [np.maximum(side * (np.log(extreme[1:]) - each), 0) for each in (before, close)]
        known = np.isfinite(beyond[0]) & (np.abs(close - before) < _SMALLEST_BREAK)
        # In a random walk, the root of twice their product is on average 1.11 times the size of the move.
        own = np.sqrt(2 * beyond[0] * beyond[1])[known].sum() / (1.11 * np.abs(close - before)[known].sum() + 1e-12)
        shrunk = (known.sum() * min(own, 2.0) + _USUAL_DAYS) / (known.sum() + _USUAL_DAYS)
        strays[side] = _STRAY_SHARE * shrunk**2
    return strays


@cache
def _lone_shocks() -> tuple[Singles, Singles]:
    """The moves, (steps, 1, paths), and each day's volatility. A lone series is its own market, and needs no past."""
    days = list(islice(daily_shocks(np.ones((1, 1)), series=1, past_days=1, paths=_PATHS, seed=0), MAX_HORIZON))
    return np.array([day.markets for day in days], np.float32), np.array([day.volatility for day in days], np.float32)
