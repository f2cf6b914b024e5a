"""One series in a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial

import numpy as np

from nextclose.bands import BAND_IN_DEVIATIONS
from nextclose.market.bars import Flags, Floats
from nextclose.market.calendars import Days, Market
from nextclose.models.distribution import Distribution

_CALMEST_DAY = 0.2  # of the average day's variance


@dataclass(frozen=True, eq=False)
class Outlook:
    """One forecast, as its paths need it."""

    distribution: Distribution
    start: float | None = None  # the log move to its quote, if it has one
    jumps: Floats = field(
        default_factory=partial(np.zeros, 0)
    )  # by step, the share of the day's variance that comes from results
    night: float = 0.0  # how far New York's trading has moved the median

    @cached_property
    def daily_deviations(self) -> Floats:
        """Of each day's own move, (steps,). A day with earnings or after a holiday adds more to the bands."""
        low, high = self.distribution.quantiles((0.1, 0.9)).T
        variances = np.maximum((high - low) / BAND_IN_DEVIATIONS, 1e-9) ** 2
        added = variances.copy()
        added[1:] -= variances[:-1]
        deviations: Floats = np.sqrt(np.maximum(added, _CALMEST_DAY * variances / np.arange(1, len(added) + 1)))
        return deviations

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
        if steps == self.steps:
            return self
        return replace(self, outlook=replace(self.outlook, distribution=self.outlook.distribution.over(steps)))

    def levels_on(self, days: Days) -> Floats:
        """Log prices, and NaN before its first. A day with no trade is no move, and a coin's weekend joins Monday."""
        return self._levels[1:] if self._has_just(days) else self._levels[self.days.searchsorted(days, side="right")]

    def is_quoted_on(self, days: Days) -> Flags:
        """Whether its price is known: it traded, or its market was closed."""
        if self._has_just(days):
            return np.ones(len(days), bool)
        rows = np.searchsorted(self.days, days, side="right") - 1
        is_quoted: Flags = (rows >= 0) & ((self.days[rows] == days) | ~self.market.is_open(days))
        return is_quoted

    def _has_just(self, days: Days) -> bool:
        """As most holdings of one market do."""
        return self.days.tobytes() == days.tobytes()

    @cached_property
    def _levels(self) -> Floats:
        return np.append(np.nan, np.nancumsum(self.returns))

    def steps_by(self, days: Sequence[date]) -> list[int]:
        return [self.market.days_between(self.origin, day) for day in days]
