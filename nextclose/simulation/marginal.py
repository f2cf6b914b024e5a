"""One series in a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np

from nextclose.market.bars import Flags, Floats
from nextclose.market.calendars import Days, Market
from nextclose.models.distribution import Distribution

_BAND_IN_DEVIATIONS = 2.4  # the 80% band of a sum of a few heavy-tailed days
_CALMEST_DAY = 0.2  # of the average day's variance


class Outlook(NamedTuple):
    """One forecast, as its paths need it."""

    distribution: Distribution
    start: float | None = None  # the log move to its quote, if it has one
    jumps: Floats = np.zeros(0)  # by step, the share of the day's variance that comes from results
    night: float = 0.0  # how far New York's trading has moved the median

    def jumps_on(self, step: int) -> float:
        return float(self.jumps[step]) if step < len(self.jumps) else 0.0


@dataclass(frozen=True, eq=False)
class Marginal:
    """Its forecast says how far it may move. Its past says with what."""

    code: str
    market: Market
    days: Days  # that it traded on, up to the origin
    returns: Floats  # of those days
    origin: date
    outlook: Outlook

    @property
    def steps(self) -> int:
        return len(self.outlook.distribution.knots)

    def over(self, steps: int) -> "Marginal":
        return replace(self, outlook=self.outlook._replace(distribution=self.outlook.distribution.over(steps)))

    def levels_on(self, days: Days) -> Floats:
        """Log prices, and NaN before its first. A day with no trade is no move, and a coin's weekend joins Monday."""
        levels: Floats = np.append(np.nan, np.nancumsum(self.returns))[np.searchsorted(self.days, days, side="right")]
        return levels

    def is_quoted_on(self, days: Days) -> Flags:
        """Whether its price is known: it traded, or its market was closed."""
        rows = np.searchsorted(self.days, days, side="right") - 1
        is_quoted: Flags = (rows >= 0) & ((self.days[rows] == days) | ~self.market.is_open(days))
        return is_quoted

    def steps_by(self, days: Sequence[date]) -> list[int]:
        return [self.market.days_between(self.origin, day) for day in days]


def daily_deviations(forecast: Distribution) -> Floats:
    """Of each day's own move, (steps,). A day with earnings or after a holiday adds more to the bands than others."""
    low, high = forecast.quantiles((0.1, 0.9)).T
    variances = np.maximum((high - low) / _BAND_IN_DEVIATIONS, 1e-9) ** 2
    steps = np.arange(1, len(variances) + 1)
    deviations: Floats = np.sqrt(np.maximum(np.diff(variances, prepend=0), _CALMEST_DAY * variances / steps))
    return deviations
