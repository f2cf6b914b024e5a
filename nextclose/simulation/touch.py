"""The chance that a price is reached within a forecast's days."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import log

import numpy as np

from nextclose.bands import MAX_HORIZON
from nextclose.market.bars import Bars
from nextclose.market.quotes import Quote
from nextclose.market.rounding import tidy
from nextclose.simulation.marginal import Outlook, daily_deviations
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
    reached_today: bool | None = None  # whether the day has got there from the last close already. None with no quote.


def touches(outlook: Outlook, recent: Bars, prices: Sequence[float], quote: Quote | None = None) -> list[Touch]:
    """A price below the quote, or else the last close, is reached by a fall. Any other is reached by a rise."""
    moves, volatility, noise = _lone_shocks()
    forecast, start, last_close = outlook.distribution, outlook.start or 0.0, tidy(float(recent.close[-1]))
    closes = ranked_paths([outlook], moves.__getitem__, _PATHS)[:, 0]
    bases = np.vstack([np.zeros((1, _PATHS), np.float32), closes[:-1]])
    before, jumps = bases.copy(), np.array([[outlook.jumps_on(step)] for step in range(len(closes))])
    before[0] = start
    deviations = daily_deviations(forecast)[:, None] * volatility[: len(closes)] * np.sqrt(1 - jumps)
    session, found = Session.of(recent), []
    expected = np.diff(forecast.quantiles([0.5]), axis=0, prepend=0)  # as from a dividend, it is there at the open
    gaps = expected + (jumps + (1 - jumps) * session.gap_share) * (closes - before - expected)
    gaps[0] += _OVERSHOOT * outlook.night
    opens = before + gaps + session.gap_noise * deviations * noise[: len(closes)]
    strays = {side: np.full((len(closes), 1), stray) for side, stray in session.strays.items()}
    if quote:  # the rest of today has no night before it, and is all walk
        opens[0], strays[-1][0], strays[1][0] = start, 1, 1
    for price in prices:
        level = log(price) - log(last_close)
        side, limit = (-1, -forecast.lowest[0]) if level < start - 1e-9 * bool(quote) else (1, forecast.highest[0])
        at_open, at_close = (np.maximum(side * (level - each), 0) for each in (opens, closes))
        # A night is one jump. From the open to the close the price is a Brownian bridge, within the day's limit.
        crosses = np.exp(-np.minimum(2 * at_open * at_close / (deviations * strays[side]) ** 2, 50))
        crosses *= side * (level - bases) <= limit
        by_close, within_a_day = (at_close == 0).any(axis=0).mean(), 1 - np.prod(1 - crosses, axis=0).mean()
        found.append(
            Touch(
                price,
                round(float(by_close), 4),
                round(float(within_a_day), 4),
                _is_reached(price, last_close, quote) if quote else None,
            )
        )
    return found


def _is_reached(price: float, last_close: float, quote: Quote) -> bool:
    return min(quote.prices) <= price if price < last_close else max(quote.prices) >= price


@cache
def _lone_shocks() -> tuple[Singles, Singles, Singles]:
    """The moves, (steps, 1, paths), each day's volatility, and its open's noise. A lone series needs no past."""
    days = list(islice(daily_shocks(np.ones((1, 1)), series=1, past_days=1, paths=_PATHS, seed=0), MAX_HORIZON))
    moves, volatility = (
        np.array([getattr(day, part) for day in days], np.float32) for part in ("markets", "volatility")
    )
    return moves, volatility, np.random.default_rng(0).standard_normal((MAX_HORIZON, _PATHS), np.float32)
