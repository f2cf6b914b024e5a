"""One series in a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial

import numpy as np

from nextclose.market.bars import Floats
from nextclose.market.calendars import Days, Market
from nextclose.models.distribution import Distribution


@dataclass(frozen=True, eq=False)
class Outlook:
    """One forecast, as its paths need it."""

    distribution: Distribution
    daily_deviations: Floats  # the distribution's, which a batch works out for all at once
    start: float | None = None  # the log move to its quote, if it has one
    # By step, the share of the day's variance that comes from results.
    jumps: Floats = field(default_factory=partial(np.zeros, 0))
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
        if steps == self.steps:
            return self
        distribution = self.outlook.distribution.over(steps)
        outlook = replace(self.outlook, distribution=distribution, daily_deviations=distribution.daily_deviations())
        return replace(self, outlook=outlook)

    def steps_by(self, days: Sequence[date]) -> list[int]:
        return [self.market.days_between(self.origin, day) for day in days]
