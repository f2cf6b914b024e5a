"""A ticker's daily rows as their source gave them."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from nextclose.market.calendars import Days
from nextclose.market.tickers import Ticker

Floats = NDArray[np.float64]
COLUMNS = ("Open", "High", "Low", "Close", "Volume")
# No forecast reads further back than this many rows: GARCH's 1,000 days and the year since its fit.
LOOKBACK = 1300


@dataclass(frozen=True)
class Notice:
    """Something that the reader of a forecast should know. docs/data.md lists the codes."""

    code: str
    message: str


@dataclass(frozen=True, eq=False)
class Bars:
    """Rows in ascending order of date, one a day. NaN marks a value that the source lacks."""

    ticker: Ticker
    dates: Days
    values: Floats  # (COLUMNS, days)

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> "Bars":
        """A slice shares the values; a mask copies them."""
        values = self.values[:, rows] if isinstance(rows, slice) else self.values.compress(rows, axis=1)
        return Bars(self.ticker, self.dates[rows], values)

    @property
    def close(self) -> Floats:
        return self.values[3]  # type: ignore[no-any-return]

    @property
    def last_day(self) -> date:
        day: date = self.dates[-1].item()
        return day

    def until(self, day: date | None) -> "Bars":
        if day is None:
            return self
        return self[: np.searchsorted(self.dates, np.datetime64(day), side="right")]
