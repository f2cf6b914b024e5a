"""From a source's rows to the days that a model may read.

Every rule judges a row by that row and earlier ones. Cleaning a whole series and cutting it at a
day therefore equals cutting first, which is what lets training and backtests clean only once.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Bars, Floats
from nextclose.market.calendars import Days
from nextclose.market.tickers import Ticker

Flags = NDArray[np.bool_]

MIN_DAYS = 20
FROZEN_DAYS = 10  # this many trading days without a trade is a halt, not a thin market
_LONGEST_BRIDGED_GAP = 4  # a move across more missing days than this is no daily return
_ROUNDING = 0.02  # adjusted KRX prices are rounded, and so overstep limits and ranges a little
_UNSETTLED_VOLUME_DAYS = 20


@dataclass(frozen=True, eq=False)
class History:
    """The traded days of a series. Prices are never rewritten: a break is a NaN in `returns`."""

    bars: Bars  # open, high, low and volume are NaN where unknown or unbelievable
    returns: Floats  # log return from the row before
    skipped: NDArray[np.int64]  # trading days with no trade just before each row
    level_shifts: Days
    impossible: Days  # rows left out because they cannot be true
    halted: Days  # rows left out because the source marks them as halted

    def __len__(self) -> int:
        return len(self.returns)

    @property
    def ticker(self) -> Ticker:
        return self.bars.ticker

    @property
    def dates(self) -> Days:
        return self.bars.dates

    def until(self, day: date) -> "History":
        bars = self.bars.until(day)
        events = (days[days <= np.datetime64(day)] for days in (self.level_shifts, self.impossible, self.halted))
        return History(bars, self.returns[: len(bars)], self.skipped[: len(bars)], *events)


def clean(bars: Bars) -> History:
    market = bars.ticker.market
    priced = (bars.close > 0) & np.isfinite(bars.close)
    # An unknown market may trade at weekends.
    on_working_day = np.is_busday(bars.dates, market.weekmask) | (market.name == "OTHER")
    possible = priced & on_working_day
    halted = (bars.values[:3] == 0).all(axis=0) & ~(bars.values[4] > 0)
    kept = possible.copy()
    kept[possible] = ~_idle(bars if possible.all() else bars[possible])
    traded = bars[kept]  # a copy, which the lines below may change
    _blank_unbelievable(traded.values)

    skipped = np.zeros(len(traded), dtype=np.int64)
    skipped[1:] = np.busday_count(traded.dates[:-1] + 1, traded.dates[1:], busdaycal=market.calendar)
    returns = np.full(len(traded), np.nan)
    returns[1:] = np.diff(np.log(traded.close))
    shifted = _level_shifts(traded, returns, skipped)
    returns[shifted | (skipped > _LONGEST_BRIDGED_GAP)] = np.nan
    for row in np.flatnonzero(shifted):
        # Volume may or may not be on the new share count, so it cannot be compared with its past.
        traded.values[4, row : row + _UNSETTLED_VOLUME_DAYS] = np.nan
    return History(
        traded,
        returns,
        skipped,
        level_shifts=traded.dates[shifted],
        impossible=bars.dates[~possible],
        halted=bars.dates[halted & ~kept & on_working_day],
    )


def _idle(bars: Bars) -> Flags:
    """Rows that only repeat a close: halts, days with no trade, and frozen quotes."""
    opened, high, low, close, volume = bars.values
    unchanged = np.zeros(len(bars), dtype=bool)
    unchanged[1:] = close[1:] == close[:-1]
    no_sign_of_trade = ~(volume > 0) & ~(high > low)
    # Zeros mark a halt only in a series that otherwise has these prices; some fill them with zeros.
    marked = (opened == 0) & (high == 0) & (unchanged | np.logical_or.accumulate(opened > 0))
    repeated = unchanged & no_sign_of_trade
    rows = np.arange(len(bars))
    run_length = rows - np.maximum.accumulate(np.where(repeated, 0, rows))
    idle: Flags = (marked & no_sign_of_trade) | (repeated & ((volume == 0) | (run_length >= FROZEN_DAYS)))
    return idle


def _blank_unbelievable(values: Floats) -> None:
    values[~(np.isfinite(values) & (values > 0))] = np.nan
    opened, high, low, close, _ = values
    top, bottom = np.fmax(opened, close), np.fmin(opened, close)
    values[:3, (top > high * (1 + _ROUNDING)) | (bottom < low * (1 - _ROUNDING))] = np.nan


def _level_shifts(bars: Bars, returns: Floats, skipped: NDArray[np.int64]) -> Flags:
    """Moves that are a change of share count, not of value."""
    if not bars.ticker.is_stock:
        return np.zeros(len(bars), dtype=bool)
    if (limit := bars.ticker.daily_limit) is not None:
        reach = limit + _ROUNDING / 2
        past_limit: Flags = (returns > np.log1p(reach)) | (returns < np.log1p(-reach))
        return past_limit
    shifted: Flags = (np.abs(returns) > np.log(1.8)) & (skipped <= _LONGEST_BRIDGED_GAP)
    volume = bars.values[4]
    for row in np.flatnonzero(shifted):
        before = volume[max(0, row - 20) : row]
        if np.isnan(volume[row]) or np.isnan(before).all():
            # With no volume to ask, halving is more often news than a split, and a third is not.
            shifted[row] = abs(returns[row]) > np.log(2.8)
        else:
            # News of this size brings far more trade than the new share count explains.
            explained = np.log(np.nanmedian(before)) + max(0.0, -returns[row])
            shifted[row] = np.log(volume[row]) < explained + np.log(2)
    return shifted
