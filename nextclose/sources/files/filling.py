"""Rows that a spreadsheet or pandas made up for days without trade. Taken for trade, they would narrow the bands."""

from dataclasses import dataclass, replace

import numpy as np

from nextclose.kernels import kernel
from nextclose.market.bars import CLOSE, Bars, Flags, Floats, Ints
from nextclose.market.calendars import Calendars, Market, weekdays
from nextclose.market.stack import Stack

_MOST = 0.8  # of the days off: some are rounded, and the last may have no row after it
_FEW_SHARES = 1000  # a thin stock's two or three trades can repeat a whole day
_WEEKENDS = (5, 6), (4, 5)  # most markets', and the Middle East's


@dataclass(frozen=True, eq=False)
class Filling:
    """What each row's close has of a filled one."""

    stack: Stack
    is_made: Flags  # it copies a neighbour, or lies on the line between the two
    is_between: Flags  # as half of all real closes are, and nearly all that a curve fills in
    # No busy day repeats the last one's range and volume, or has them halfway between its neighbours'.
    is_a_copy: Flags
    is_halfway: Flags

    @classmethod
    def of(cls, stack: Stack) -> "Filling":
        return cls(stack, *_marks(stack.offsets, stack.dates.view(np.int64), stack.values))

    def weekends(self) -> Flags:
        """The rows of weekends that were filled in."""
        stack, days = self.stack, weekdays(self.stack.dates)
        found, is_open = np.zeros(len(days), bool), stack.count(days == 5) > 0
        for weekend in _WEEKENDS if is_open.any() else ():
            is_filled = is_open & self._were_filled(rows := np.isin(days, weekend))
            found, is_open = found | (rows & stack.each_row(is_filled)), is_open & ~is_filled
        return found

    def like(self, filled: Flags) -> Flags:
        """Those rows, and all that may have been filled in the same way."""
        is_curved = self.stack.count(self.is_made & filled) < _MOST * self.stack.count(filled)
        found: Flags = filled | self.is_made | (self.is_between & self.stack.each_row(is_curved))
        return found

    def filled(self, calendars: Calendars) -> Flags:
        """The rows to take out. On a trading day, it takes a whole row to show that it is made up."""
        stack = self.stack
        days_off = ~calendars.repeat(stack.lengths).ask(Market.is_open, stack.dates)
        days_off &= stack.each_row(self._were_filled(days_off))
        repeats = stack.changes_of(stack.close) == 0
        is_backwards = stack.count(days_off & np.roll(repeats, -1)) > stack.count(days_off & repeats)
        copies = np.where(stack.each_row(is_backwards), np.roll(self.is_a_copy, -1), self.is_a_copy)
        found: Flags = days_off | copies | self.is_halfway
        return found

    def _were_filled(self, days_off: Flags) -> Flags:
        """By series."""
        rows = days_off & self.stack.priced
        count, made, between = map(self.stack.count, (rows, self.is_made & rows, self.is_between & rows))
        beyond_chance = np.maximum(_MOST * count, count / 2 + 1.75 * np.sqrt(count))
        found: Flags = (count > 0) & ((made >= _MOST * count) | (between >= beyond_chance))
        return found


@kernel
def _marks(offsets: Ints, days: Ints, values: Floats) -> Flags:
    """The flags of a `Filling`, (4, rows)."""
    marks = np.zeros((4, len(days)), np.bool_)
    is_made, is_between, is_a_copy, is_halfway = marks[0], marks[1], marks[2], marks[3]
    high, low, close, volume = values[1], values[2], values[3], values[4]
    for series in range(len(offsets) - 1):
        start, stop = offsets[series], offsets[series + 1]
        for row in range(start + 1, stop - 1):
            is_between[row] = (close[row] - close[row - 1]) * (close[row + 1] - close[row]) >= 0
            is_made[row] = is_between[row] & _is_on_a_line(close, days, row)
        if is_made[start + 1 : stop - 1].all():  # one straight line shows nothing
            marks[:, start:stop] = False
            continue
        has_volume = (volume[start:stop] != volume[start]).any()
        for row in range(start + 1, stop):
            if has_volume and volume[row] > _FEW_SHARES and high[row] > low[row]:
                is_a_copy[row] = close[row] == close[row - 1] and (values[:, row] == values[:, row - 1]).all()
                is_halfway[row] = is_made[row] and (values[:4, row] != values[:4, row + 1]).any()
                for column in range(len(values) if is_halfway[row] else 0):
                    is_halfway[row] &= _is_on_a_line(values[column], days, row)
            if close[row] == close[row - 1]:
                is_made[row - 1] = is_made[row] = True
    is_between |= is_made
    return marks


@kernel
def _is_on_a_line(values: Floats, days: Ints, row: int) -> bool:
    """With its neighbours: by their places, or by their dates."""
    before, after, noise = values[row] - values[row - 1], values[row + 1] - values[row], 3e-7 * abs(values[row])
    days_before, days_after = days[row] - days[row - 1], days[row + 1] - days[row]
    bend = after * days_before - before * days_after
    return bool((abs(after - before) <= noise) | (abs(bend) <= noise * days_before * days_after))


@np.errstate(all="ignore")
def without_filled(bars: Bars, filled: Flags) -> Bars:
    kept = bars[~filled]
    if bars.changes is None or kept.changes is None:
        return kept
    # A column of changes was filled with copies, and one of adjusted closes spreads a move over the filled days.
    summed = np.diff(np.nancumsum(bars.changes)[~filled], prepend=np.nan)
    moves = np.diff(np.log(kept.values[CLOSE]), prepend=np.nan)
    return replace(kept, changes=np.where(abs(summed - moves) < abs(kept.changes - moves), summed, kept.changes))
