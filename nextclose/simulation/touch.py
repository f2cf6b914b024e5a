"""The chance that a price is reached within a forecast's days, and the price that is reached with a chance."""

from dataclasses import dataclass
from functools import cache
from math import exp, log

import numpy as np
from scipy.optimize import brentq

from nextclose.bands import MAX_HORIZON
from nextclose.kernels import kernel
from nextclose.market.bars import Bars
from nextclose.market.quotes import Quote
from nextclose.market.rounding import tidy
from nextclose.simulation.marginal import Outlook
from nextclose.simulation.ranking import Singles, ranked_paths
from nextclose.simulation.sessions import Session
from nextclose.simulation.shocks import shocks_of

_PATHS = 8192
# On KRX a few days' highs are spikes. The log of the walk's size has this deviation, and this mean. Of 2017 to 2022.
_SPIKES, _USUAL_SPIKE = 0.85, -0.41
_OVERSHOOT = 0.5  # Seoul opens so much further from its last close than the night moves its next one


@dataclass(frozen=True)
class Touch:
    price: float
    prob_close: float  # that some close is at or past it
    prob_intraday: float  # that some day's low or high is
    reached_today: bool | None = None  # whether the day has got there from the last close already. None with no quote.


@dataclass(frozen=True)
class Stop:
    chance: float
    below: float  # the price that some day's low reaches with that chance
    above: float  # and some day's high


class Reach:
    """How far one series' paths go. A price below the quote, or else the last close, is reached by a fall."""

    def __init__(self, outlook: Outlook, recent: Bars, quote: Quote | None = None) -> None:
        moves, volatility, noise = _lone_shocks()
        forecast, session = outlook.distribution, Session.of(recent)
        self._start, self._last_close, self._quote = outlook.start or 0.0, tidy(float(recent.close[-1])), quote
        self._limits = {-1: -forecast.lowest[0], 1: forecast.highest[0]}
        self._closes = closes = ranked_paths([outlook], moves.__getitem__, _PATHS)[:, 0]
        self._bases = np.vstack([np.zeros((1, _PATHS), np.float32), closes[:-1]])
        before, jumps = self._bases.copy(), np.array([[outlook.jumps_on(step)] for step in range(len(closes))])
        before[0] = self._start
        deviations = outlook.daily_deviations[:, None] * volatility[: len(closes)] * np.sqrt(1 - jumps)
        expected = np.diff(forecast.quantiles([0.5]), axis=0, prepend=0)  # as from a dividend, it is there at the open
        gaps = expected + (jumps + (1 - jumps) * session.gap_share) * (closes - before - expected)
        gaps[0] += _OVERSHOOT * outlook.night
        self._opens = (before + gaps + session.gap_noise * deviations * noise[: len(closes)]).astype(np.float32)
        walks = {side: deviations * stray for side, stray in session.strays.items()}
        if quote:  # the rest of today has no night before it, and is all walk
            self._opens[0], walks[-1][0], walks[1][0] = self._start, deviations[0], deviations[0]
        if recent.ticker.is_krx_stock:
            walks[1] *= np.exp(_SPIKES * noise[: len(closes), ::-1] + _USUAL_SPIKE)
        self._tautness = {side: (2 / (each**2 + 1e-30)).astype(np.float32) for side, each in walks.items()}

    def touch(self, price: float) -> Touch:
        level = log(price) - log(self._last_close)
        side = -1 if level < self._start - 1e-9 * bool(self._quote) else 1
        by_close = (side * (level - self._closes) <= 0).any(axis=0).mean()
        reached = _is_reached(price, self._last_close, self._quote) if self._quote else None
        return Touch(price, round(float(by_close), 4), round(self._chance(side, level), 4), reached)

    def price_with(self, chance: float, side: int) -> float:
        """The price that a low, or with side 1 a high, reaches with that chance."""

        def excess(distance: float) -> float:
            return self._chance(side, self._start + side * distance) - chance

        spread = float(np.abs(self._closes - self._start).max()) + 1e-9
        nearest, furthest = 1e-6 * spread, 4 * spread
        distance = brentq(excess, nearest, furthest, xtol=1e-5 * spread) if excess(nearest) > 0 else nearest
        return self._last_close * exp(self._start + side * distance)

    def _chance(self, side: int, level: float) -> float:
        paths = self._bases, self._opens, self._closes, self._tautness[side]
        crosses = _log_crossings(np.float32(level), np.float32(side), np.float32(self._limits[side]), *paths)
        stays = np.subtract(1, np.exp(crosses, out=crosses), out=crosses)
        return 1 - float(stays.prod(axis=0).mean())


@kernel
def _log_crossings(
    level: np.float32,
    side: np.float32,
    limit: np.float32,
    bases: Singles,
    opens: Singles,
    closes: Singles,
    tautness: Singles,
) -> Singles:
    """The log of the chance that each day of each path reaches the level, (steps, paths).

    A night is one jump. From the open to the close the price is a Brownian bridge, within the day's limit.
    """
    logs, zero, never = np.empty_like(closes), np.float32(0), np.float32(-50)
    for step in range(len(logs)):
        for path in range(logs.shape[1]):
            at_open = max(side * (level - opens[step, path]), zero)
            at_close = max(side * (level - closes[step, path]), zero)
            bridge = max(-at_open * at_close * tautness[step, path], never)
            logs[step, path] = bridge if side * (level - bases[step, path]) <= limit else never
    return logs


def _is_reached(price: float, last_close: float, quote: Quote) -> bool:
    return min(quote.prices) <= price if price < last_close else max(quote.prices) >= price


@cache
def _lone_shocks() -> tuple[Singles, Singles, Singles]:
    """The moves, (steps, 1, paths), each day's volatility, and its open's noise. A lone series needs no past."""
    days = shocks_of(MAX_HORIZON, markets=1, series=1, paths=_PATHS, seed=0)
    moves, volatility = (
        np.array([getattr(day, part) for day in days], np.float32) for part in ("markets", "volatility")
    )
    return moves, volatility, np.random.default_rng(0).standard_normal((MAX_HORIZON, _PATHS), np.float32)
