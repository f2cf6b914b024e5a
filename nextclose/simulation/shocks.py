"""The chance that all series share: each market's move, the day's volatility, and the past day whose rest is replayed.

The constants were chosen on the years before 2023. A day's numbers do not depend on how many days follow.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Floats

# The log of the volatility is unsure from the start, wanders, rises after a fall, and differs by day.
_UNSURE, _WANDERING, _AFTER_A_FALL, _KEPT, _OF_THE_DAY = 0.2, 0.04, 0.12, 0.95, 0.25
_SKEW, _HALF_A_MARKET = 0.09, 2.5
_OWN_SHARE = 0.5  # of the market's change in log volatility, that a stock's own moves follow


@dataclass(frozen=True, eq=False)
class Shocks:
    """Of one day, in each path."""

    markets: Floats  # (markets, paths), each with a variance of one, and not yet mixed
    volatility: Floats  # with a mean square of one
    past_places: Floats  # (2, paths): two past days, each as a share of the way through them all
    weights: NDArray[np.float32]  # (2, paths), of those two days' residuals


def shocks_of(days: int, markets: int, series: int, paths: int, seed: int) -> list[Shocks]:
    drawn = markets, series, paths, seed
    return [_first_day(*drawn)] if days == 1 else list(islice(_daily_shocks(*drawn), days))


@lru_cache(maxsize=2)
def _first_day(*drawn: int) -> Shocks:
    """A history of risks asks for the same on each of its days."""
    return next(_daily_shocks(*drawn))


def _daily_shocks(markets: int, series: int, paths: int, seed: int) -> Iterator[Shocks]:
    """Without end. The first market's falls stir them all."""
    shared, own, *of_markets = (np.random.default_rng([seed, stream]) for stream in range(markets + 2))
    # Markets fall faster than they rise. The common move of a few stocks is partly their own, which does not.
    skew, after_a_fall = (each * series / (series + _HALF_A_MARKET) for each in (_SKEW, _AFTER_A_FALL))
    stir = _UNSURE * shared.standard_normal(paths)
    while True:
        normal = np.array([random.standard_normal(paths) for random in of_markets])
        log_volatility = stir + _OF_THE_DAY * shared.standard_normal(paths)
        volatility = _of_unit_size(np.exp(log_volatility))
        skewed = (normal - skew * (normal**2 - 1)) / np.sqrt(1 + 2 * skew**2)
        # Two days at a random angle have the covariance of one, and make far more scenarios than there are days.
        angle = own.uniform(0, 2 * np.pi, paths)
        weights = np.array([np.cos(angle), np.sin(angle)]) * _of_unit_size(np.exp(_OWN_SHARE * log_volatility))
        yield Shocks(skewed * volatility, volatility, own.random((2, paths)), weights.astype(np.float32))
        stir = _KEPT * stir - after_a_fall * normal[0] + _WANDERING * shared.standard_normal(paths)


def _of_unit_size(values: Floats) -> Floats:
    scaled: Floats = values / np.sqrt(np.mean(values**2))
    return scaled
