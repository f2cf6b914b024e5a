"""The rows of a panel to forecast from. Serving has one for each series, and history or a backtest many."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from nextclose.market.bars import Flags, Floats, Ints
from nextclose.market.calendars import Calendars, Days, Market
from nextclose.market.cleaning import ROUNDING, SELL_OFF_DAYS
from nextclose.market.dividends import Dividends, likely_dividends
from nextclose.market.panel import Panel

_ROWS_AN_ORIGIN = 8  # an origin costs as much work as so many rows of its past
MEMORY = 550  # no input reads a row further back than this


@dataclass(frozen=True, eq=False)
class Origins:
    panel: Panel
    series: Ints
    rows: Ints  # ascending
    days: Days  # the evenings. One is later than its row where a thin stock did not trade.

    @classmethod
    def at(cls, panel: Panel, rows: Ints) -> "Origins":
        return cls(panel, panel.series_of(rows), rows, panel.dates[rows])

    @classmethod
    def latest(cls, panel: Panel) -> "Origins":
        return cls.at(panel, panel.stops - 1)

    @classmethod
    def as_of(cls, panel: Panel, series: Ints, days: Days) -> "Origins":
        """For each day, the last row on or before it. There must be one."""
        return cls(panel, series, panel.rows_until(series, days), days)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Flags | Ints | slice) -> "Origins":
        rows = self.rows[chosen]
        # The same object keeps what it has worked out.
        return self if len(rows) == len(self) else Origins(self.panel, self.series[chosen], rows, self.days[chosen])

    @cached_property
    def dates(self) -> Days:
        """Of the rows."""
        return self.panel.dates[self.rows]

    @property
    def closes(self) -> Floats:
        return self.panel.close[self.rows]

    @cached_property
    def floors(self) -> Ints:
        """The first row of each one's series."""
        return self.panel.starts[self.series]

    @property
    def calendars(self) -> Calendars:
        return self.panel.calendars[self.series]

    @cached_property
    def dividends(self) -> Dividends:
        return likely_dividends(self.panel, self.series, self.dates)

    def days_after(self, days: Days, count: int) -> Days:
        """The trading days that follow a day of each, (origins, count)."""
        return self.calendars.ask(partial(Market.days_after, count=count), days)

    def daily_limits(self) -> Floats:
        """The share by which the price may move on each day ahead. NaN where there is no limit."""
        # Limits have only ever widened, so the one a month on covers every step.
        panel, limits = self.panel, self.panel.daily_limits(self.series, self.dates + 31)
        # The last days before a delisting have none, which a trade past it shows. They may begin after a halt.
        rows = np.maximum(self.rows[:, None] - np.arange(SELL_OFF_DAYS), self.floors[:, None] + 1)
        moves = np.abs(panel.close[rows] / panel.close[rows - 1] - 1)
        limits[((moves > limits[:, None] + ROUNDING) & ~panel.is_shift[rows]).any(axis=1)] = np.nan
        return limits

    def span(self, place: int, last: int) -> slice:
        """So many rows, up to one origin's own."""
        stop = self.rows.item(place) + 1
        return slice(max(self.floors.item(place), stop - last), stop)

    def without(self, places: Iterable[int]) -> "Origins":
        return self[np.delete(np.arange(len(self)), list(places))]

    def evenings(self) -> Iterator[tuple[int, date]]:
        """Each one's series and day."""
        return zip(self.series.tolist(), self.days.tolist(), strict=True)

    def by_series(self, at_once: int = 1) -> Iterator["Origins"]:
        return self._split_by(np.unique(self.series, return_inverse=True)[1] // at_once)

    def in_parts(self, rows: int) -> Iterator["Origins"]:
        """Runs that each take about the work of so many rows, to bound memory."""
        unread = np.minimum(np.diff(self.rows, prepend=0), np.minimum(self.rows - self.floors, MEMORY))
        return self._split_by((unread + _ROWS_AN_ORIGIN).cumsum() // rows)

    def alone(self, last: int | None = None) -> "Origins":
        """On a panel of only their series. With one origin a series, it can be of only so many last rows."""
        series, places = np.unique(self.series, return_inverse=True)
        panel = self.panel.select(series, last)
        return Origins(panel, places, self.rows - self.panel.stops[self.series] + panel.stops[places], self.days)

    def _split_by(self, keys: Ints) -> Iterator["Origins"]:
        edges = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist(), len(self)]
        return (self[start:stop] for start, stop in pairwise(edges) if stop)
