"""The chance that a price is reached within a forecast's days."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import log

import numpy as np

from nextclose.bands import MAX_HORIZON
from nextclose.market.bars import Bars
from nextclose.market.rounding import tidy
from nextclose.models.distribution import Distribution
from nextclose.simulation.marginal import daily_deviations
from nextclose.simulation.ranking import Singles, ranked_paths
from nextclose.simulation.sessions import Session
from nextclose.simulation.shocks import daily_shocks

_PATHS = 8192
_OVERSHOOT = 0.5  # Seoul opens so much further from its last close than the night moves its next one


@dataclass(frozen=True)
class Touch:
    price: float
    prob_close: float  # that some close is at or past it
    prob_intraday: float  # that some day's low or high is


def touches(forecast: Distribution, recent: Bars, prices: Sequence[float], night: float = 0.0) -> list[Touch]:
    """A price below the last close is reached by a fall, and any other by a rise.

    `night` is how far New York's trading has moved the median of a morning forecast.
    """
    moves, volatility, noise = _lone_shocks()
    closes = ranked_paths([forecast], moves.__getitem__, _PATHS)[:, 0]
    before = np.vstack([np.zeros((1, _PATHS), np.float32), closes[:-1]])
    deviations = daily_deviations(forecast)[:, None] * volatility[: len(closes)]
    session, found = Session.of(recent), []
    expected = np.diff(forecast.quantiles([0.5]), axis=0, prepend=0)  # as from a dividend, it is there at the open
    gaps = expected + session.gap_share * (closes - before - expected)
    gaps[0] += _OVERSHOOT * night
    opens = before + gaps + session.gap_noise * deviations * noise[: len(closes)]
    for price in prices:
        level = log(price) - log(tidy(float(recent.close[-1])))
        side, limit = (-1, -forecast.lowest[0]) if level < 0 else (1, forecast.highest[0])
        at_open, at_close = (np.maximum(side * (level - each), 0) for each in (opens, closes))
        # A night is one jump. From the open to the close the price is a Brownian bridge, within the day's limit.
        crosses = np.exp(-np.minimum(2 * at_open * at_close / (deviations * session.strays[side]) ** 2, 50))
        crosses *= side * (level - before) <= limit
        by_close, within_a_day = (at_close == 0).any(axis=0).mean(), 1 - np.prod(1 - crosses, axis=0).mean()
        found.append(Touch(price, round(float(by_close), 4), round(float(within_a_day), 4)))
    return found


@cache
def _lone_shocks() -> tuple[Singles, Singles, Singles]:
    """The moves, (steps, 1, paths), each day's volatility, and its open's noise. A lone series needs no past."""
    days = list(islice(daily_shocks(np.ones((1, 1)), series=1, past_days=1, paths=_PATHS, seed=0), MAX_HORIZON))
    moves, volatility = (
        np.array([getattr(day, part) for day in days], np.float32) for part in ("markets", "volatility")
    )
    return moves, volatility, np.random.default_rng(0).standard_normal((MAX_HORIZON, _PATHS), np.float32)
