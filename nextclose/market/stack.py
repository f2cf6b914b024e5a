"""The rows of many series end to end, so that each step takes them all in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextclose.kernels import kernel
from nextclose.market.bars import CLOSE, COLUMNS, VOLUME, Bars, Flags, Floats, Ints
from nextclose.market.calendars import Days

AT_ONCE = 512  # series in a stack, where there are more: it bounds memory, and keeps a pass in the processor's cache


@dataclass(frozen=True, eq=False)
class Stack:
    """Series `i` has the rows from `offsets[i]` to `offsets[i + 1]`, in ascending order of date."""

    offsets: Ints
    dates: Days
    values: Floats  # (COLUMNS, rows)

    @staticmethod
    def of(series: Sequence[Bars]) -> "Stack":
        offsets = offsets_of([len(bars.dates) for bars in series])
        dates, values = np.empty(offsets[-1], "datetime64[D]"), np.empty((len(COLUMNS), offsets[-1]))
        if series:
            np.concatenate([bars.dates for bars in series], out=dates)
            np.concatenate([bars.values for bars in series], axis=1, out=values)
        return Stack(offsets, dates, values)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def starts(self) -> Ints:
        return self.offsets[:-1]

    @property
    def stops(self) -> Ints:
        return self.offsets[1:]

    @cached_property
    def lengths(self) -> Ints:
        return self.stops - self.starts

    @property
    def first_rows(self) -> Ints:
        """Of the series that have any."""
        return self.starts[self.lengths > 0]

    @property
    def close(self) -> Floats:
        return self.values[CLOSE, :]

    @cached_property
    def priced(self) -> Flags:
        """The rows that have a close."""
        return (self.close > 0) & (self.close < np.inf)

    @property
    def volume(self) -> Floats:
        return self.values[VOLUME, :]

    def span(self, series: int, last: int | None = None) -> slice:
        """One series' rows, or only so many of its last."""
        start, stop = self.offsets.item(series), self.offsets.item(series + 1)
        return slice(start if last is None else max(start, stop - last), stop)

    def series_of(self, rows: Ints) -> Ints:
        return self.offsets.searchsorted(rows, side="right") - 1

    def count(self, flags: Flags, last: int | None = None) -> Ints:
        """How many of each series' rows are flagged, or of only so many of its last."""
        return _count(flags, self.starts if last is None else np.maximum(self.starts, self.stops - last), self.stops)

    def each_row(self, by_series: NDArray[Any]) -> NDArray[Any]:
        return by_series.repeat(self.lengths)

    def where(self, flags: Flags) -> "Stack":
        """Only the flagged rows."""
        if flags.all():
            return self
        return Stack(offsets_of(self.count(flags)), self.dates[flags], self.values.compress(flags, axis=1))

    def changes_of(self, values: Floats | Ints) -> Floats:
        """From the row before. NaN on a series' first."""
        changes = np.empty(len(values))
        np.subtract(values[1:], values[:-1], out=changes[1:])
        changes[self.first_rows] = np.nan
        return changes

    def rows_until(self, series: Ints, days: Days) -> Ints:
        """The last row of each series on or before its day, or -1. The two are broadcast together."""
        shape = np.broadcast_shapes(series.shape, days.shape)
        owners, wanted = (np.broadcast_to(each, shape).flatten() for each in (series, days.view(np.int64)))
        return _search(self.offsets, self.dates.view(np.int64), owners, wanted).reshape(shape)

    def rows_on(self, series: Ints, days: Days) -> Ints:
        """The same, with -1 unless the row is of that very day."""
        rows = self.rows_until(series, days)
        return np.where(self.dates[rows] == days, rows, -1) if len(self.dates) else rows


def offsets_of(lengths: Sequence[int] | Ints) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return offsets.cumsum()


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """So many consecutive numbers from each start, one run after another."""
    offsets = offsets_of(lengths)
    numbers: Ints = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)
    return numbers


def picked(values: Floats, rows: Ints) -> Floats:
    """NaN where the row is -1."""
    return np.where(rows < 0, np.nan, values[rows]) if len(values) else np.full(rows.shape, np.nan)


@kernel
def _count(flags: Flags, starts: Ints, stops: Ints) -> Ints:
    counts = np.empty_like(starts)
    for series in range(len(starts)):
        count = 0
        for flag in flags[starts[series] : stops[series]]:
            count += flag
        counts[series] = count
    return counts


@kernel
def _search(offsets: Ints, days: Ints, series: Ints, wanted: Ints) -> Ints:
    rows, row = np.empty_like(wanted), -1
    for place in range(len(wanted)):
        start, stop = offsets[series[place]], offsets[series[place] + 1]
        row += 1  # days mostly come in runs, and then this is the one
        if not (start <= row < stop and days[row] == wanted[place]):
            low, high = start, stop
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if days[middle] <= wanted[place] else (low, middle)
            row = low - 1 if low > start else -1
        rows[place] = row
    return rows
