"""Rows that a spreadsheet or pandas made up for days without trade. Taken for trade, they would narrow the bands."""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from nextclose.market.bars import CLOSE, PRICES, VOLUME, Bars, Flags, Floats
from nextclose.market.calendars import Market, weekdays

_MOST = 0.8  # of the days off: some are rounded, and the last may have no row after it
_FEW_SHARES = 1000  # a thin stock's two or three trades can repeat a whole day
_WEEKENDS = (5, 6), (4, 5)  # most markets', and the Middle East's


@dataclass(frozen=True, eq=False)
class Filling:
    """What each row's close has of a filled one."""

    bars: Bars
    is_made: Flags  # it copies a neighbour, or lies on the line between the two
    is_between: Flags  # as half of all real closes are, and nearly all that a curve fills in

    @classmethod
    def of(cls, bars: Bars) -> "Filling":
        steps, (is_made, is_between) = np.diff(bars.close), np.zeros((2, len(bars)), dtype=bool)
        is_between[1:-1] = steps[1:] * steps[:-1] >= 0
        is_made[1:-1] = _on_a_line(bars, steps, bars.close)
        if is_made[1:-1].all():  # one straight line shows nothing
            return cls(bars, *np.zeros((2, len(bars)), dtype=bool))
        is_made[1:] |= steps == 0
        is_made[:-1] |= steps == 0
        return cls(bars, is_made, is_between | is_made)

    def weekends(self) -> Flags:
        """The rows of weekends that were filled in."""
        days = weekdays(self.bars.dates)
        if (days == 5).any():
            for weekend in _WEEKENDS:
                if self._were_filled(rows := np.isin(days, weekend)):
                    return rows
        return np.zeros(len(days), dtype=bool)

    def like(self, filled: Flags) -> Flags:
        """Those rows, and all that may have been filled in the same way."""
        is_curved = np.count_nonzero(self.is_made & filled) < _MOST * np.count_nonzero(filled)
        return filled | (self.is_between if is_curved else self.is_made)

    def undone(self, market: Market) -> Bars:
        """The rows as they were before. On a trading day, it takes a whole row to show that it is made up."""
        bars = self.bars
        days_off = ~market.is_open(bars.dates)
        filled = days_off if (is_filled := self._were_filled(days_off)) else np.zeros_like(days_off)
        if (self.is_made & (bars.volume > _FEW_SHARES)).any():
            repeats = np.diff(bars.close, prepend=np.nan) == 0
            backwards = is_filled and np.sum(days_off[:-1] & repeats[1:]) > np.sum(days_off & repeats)
            filled = filled | _whole_rows_made(bars, backwards)
        return _without(bars, filled) if filled.any() else bars

    def _were_filled(self, days_off: Flags) -> bool:
        if not (count := np.count_nonzero(rows := days_off & self.bars.priced)):
            return False
        made, between = np.count_nonzero(self.is_made & rows), np.count_nonzero(self.is_between & rows)
        return bool(made >= _MOST * count or between >= max(_MOST * count, count / 2 + 1.75 * sqrt(count)))


def _on_a_line(bars: Bars, steps: Floats, values: Floats) -> Flags:
    """Of all rows but the first and the last: by their places, or by their dates."""
    slopes, noise = steps / np.diff(bars.dates.view(int)), 3e-7 * np.abs(values[..., 1:-1])
    found: Flags = (np.abs(np.diff(steps)) <= noise) | (np.abs(np.diff(slopes)) <= noise)
    return found


def _whole_rows_made(bars: Bars, backwards: bool) -> Flags:
    """No busy day repeats another's range and volume, or has them halfway between its neighbours'."""
    steps, made = np.diff(bars.values), np.zeros(len(bars), dtype=bool)
    if not (steps[VOLUME] == 0).all():
        made[slice(None, -1) if backwards else slice(1, None)] = (steps == 0).all(axis=0)
        made[1:-1] |= _on_a_line(bars, steps, bars.values).all(axis=0) & steps[PRICES, 1:].any(axis=0)
    return made & (bars.volume > _FEW_SHARES) & (bars.high > bars.low)


@np.errstate(all="ignore")
def _without(bars: Bars, filled: Flags) -> Bars:
    kept = bars[~filled]
    if bars.changes is None or kept.changes is None:
        return kept
    # A column of changes was filled with copies, and one of adjusted closes spreads a move over the filled days.
    summed = np.diff(np.nancumsum(bars.changes)[~filled], prepend=np.nan)
    moves = np.diff(np.log(kept.values[CLOSE]), prepend=np.nan)
    return replace(kept, changes=np.where(abs(summed - moves) < abs(kept.changes - moves), summed, kept.changes))
