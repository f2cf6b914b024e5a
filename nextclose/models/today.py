"""The day so far, for each origin: where its quote stands, and how much of the day is still to come."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from math import sqrt
from typing import Any

import numpy as np

from nextclose.market.bars import Floats
from nextclose.market.calendars import Market
from nextclose.market.origins import Origins
from nextclose.market.quotes import Quote

# How a session's variance and volume are spread: the share that comes in a rush after the open, how fast that fades
# in sessions, and the share that comes with the close. The rest is even. `benchmarks.clock` fits them.
_CLOCKS = {
    # Its bars are of stocks that had moved early, so its variance is taken halfway from their clock to New York's.
    "KRX": ((0.49, 0.1, 0.017), (0.269, 0.059, 0.012)),
    "US": ((0.281, 0.06, 0.017), (0.084, 0.053, 0.163)),
}
_EVEN = (0.0, 1.0, 0.0), (0.0, 1.0, 0.0)  # of what trades around the clock
_AFTER_THE_BELL = 2e-4  # of the session's variance: the last trade that was seen may not be the close
_BEFORE_THE_OPEN = 0.25  # what more is to come, for a quote of some hours before it
_OVERNIGHT = 0.3  # of a day's variance


@dataclass(frozen=True, eq=False)
class Today:
    """Prices are logs over the last close. What a quote lacks is NaN."""

    price: Floats
    open: Floats
    high: Floats
    low: Floats
    volume: Floats
    # As shares of a usual session's.
    passed: Floats  # of the variance
    left: Floats
    traded: Floats  # of the volume

    @classmethod
    def of(cls, quotes: Sequence[Quote], origins: Origins) -> "Today":
        values = np.array([(each.price, each.open, each.high, each.low, each.volume) for each in quotes], float).T
        markets = (origins.panel.tickers[each].market for each in origins.series.tolist())
        clocks = np.array([_clock(market, each.time) for market, each in zip(markets, quotes, strict=True)]).T
        return cls(*np.log(values[:4] / origins.closes), values[4], *clocks)  # type: ignore[call-arg]

    @property
    def gap(self) -> Floats:
        """With no open given, the night is taken to have made its usual share of the move."""
        share = _OVERNIGHT / (_OVERNIGHT + (1 - _OVERNIGHT) * self.passed)
        return np.where(np.isnan(self.open), share * self.price, self.open)


def passed_by(fraction: Any, early: float, fading: float, at_the_close: float) -> Any:
    """The share that has come by that fraction of the session, before its closing auction."""
    return early * np.expm1(-fraction / fading) / np.expm1(-1 / fading) + (1 - early - at_the_close) * fraction


@lru_cache(maxsize=4096)
def _clock(market: Market, moment: datetime) -> tuple[float, float, float]:
    session = market.session(market.day_of(moment))
    assert session
    assert market.opens_after is not None
    opens, closes = session
    # A short day has less of both, though not by as much as it has fewer hours.
    whole = sqrt((closes - opens) / (market.closes_after - market.opens_after))
    if moment >= closes:
        return whole, _AFTER_THE_BELL, whole
    if moment <= opens:
        return 0.0, whole + _BEFORE_THE_OPEN * min((opens - moment) / timedelta(hours=4), 1), 0.0
    clocks = _CLOCKS.get(market.name, _CLOCKS["US"] if market.opens_after else _EVEN)
    variance, volume = (passed_by((moment - opens) / (closes - opens), *each) for each in clocks)
    return whole * variance, max(whole * (1 - variance), _AFTER_THE_BELL), whole * volume
