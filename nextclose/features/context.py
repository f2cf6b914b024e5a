"""The rows that inputs are made for, on a panel that has just the past that they read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextclose.bands import MAX_HORIZON
from nextclose.features.rolling import averages, highest, trailing_mean
from nextclose.market.bars import Floats, Ints
from nextclose.market.calendars import Days
from nextclose.market.origins import MEMORY, Origins
from nextclose.market.panel import Panel
from nextclose.market.stack import ranges

Group = dict[str, Floats]  # inputs by name


@dataclass(frozen=True, eq=False)
class Context:
    origins: Origins  # on their whole panel, and each row once
    past: Panel
    # Rows of `past`, each with its series' first row.
    rows: Ints  # the days of the origins' windows
    floors: Ints
    ends: Ints  # the origins' places among those

    @classmethod
    def of(cls, origins: Origins, days: Ints) -> "Context":
        """`days` says how many rows each origin's window has that no earlier one has."""
        is_first = np.ones(len(origins) + 1, bool)
        is_first[1:-1] = origins.series[1:] != origins.series[:-1]
        firsts, lasts, series = is_first[:-1], is_first[1:], is_first[:-1].cumsum() - 1
        starts = np.maximum(origins.rows + 1 - days - MEMORY, origins.floors)[firsts]
        panel, stops = origins.panel, origins.rows[lasts] + 1
        if (starts == origins.floors[firsts]).all() and (stops - starts).sum() > 0.8 * len(panel.dates):
            past, floors = panel, origins.floors  # a copy would cost more than the few rows that it leaves out
        else:
            floors = (past := panel.cut(origins.series[firsts], starts, stops)).starts[series]
        rows = ranges(origins.rows + 1 - days - starts[series] + floors, days)
        return cls(origins, past, rows, floors.repeat(days), days.cumsum() - 1)

    @cached_property
    def last_days(self) -> "Context":
        """Only the origins' own days."""
        return Context(self.origins, self.past, self.rows[self.ends], self.floors[self.ends], np.arange(len(self.ends)))

    @cached_property
    def ahead(self) -> Days:
        """The trading days after each origin, (origins, MAX_HORIZON)."""
        return self.origins.days_after(self.origins.dates, MAX_HORIZON)

    def averages(self, values: Floats, *alphas: float) -> Floats:
        return averages(values, self.rows, self.floors, *alphas)

    def roots(self, values: Floats, *alphas: float) -> Floats:
        """Of averages of what is never negative, but for their rounding."""
        roots: Floats = np.sqrt(np.maximum(self.averages(values, *alphas), 0))
        return roots

    def highest(self, values: Floats, days: int) -> Floats:
        return highest(values, self.rows, self.floors, days)

    def trailing_mean(self, values: Floats, days: int) -> Floats:
        return trailing_mean(values, self.past.offsets, days)
