"""From a source's rows to the days that a model may read.

What is kept of a day depends on that day and earlier ones. The one look ahead only removes a row,
when the next shows it to be false. So on every day that is kept, cleaning a whole series and cutting
it there equals cutting first, which is what lets training and backtests clean only once.
"""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Bars, Flags, Floats
from nextclose.market.calendars import Days
from nextclose.market.jumps import ROUNDING, SMALLEST, Jump, is_false_extreme
from nextclose.market.tickers import Ticker

Counts = NDArray[np.int64]

MIN_DAYS = 20
FROZEN_DAYS = 10  # this many trading days without a trade is a halt, not a thin market
SELL_OFF_DAYS = 7  # KRX has no daily limit on so many last days before a delisting
_LONGEST_BRIDGED_GAP = 4  # a move across more missing days than this is no daily return
_UNSETTLED_VOLUME_DAYS = 20
_VOLUME_REMEMBERED = 250
_ORDINARY_REACH = 1.25  # of a high or low beyond the closes


@dataclass(frozen=True, eq=False)
class History:
    """The traded days of a series. Prices are never rewritten: a break is a NaN in `returns`."""

    bars: Bars  # open, high, low and volume are NaN where unknown or unbelievable
    returns: Floats  # log return from the row before
    skipped: Counts  # trading days with no trade just before each row
    level_shifts: Days
    impossible: Days  # rows left out because they have no close, or fall on a day off
    false: Days  # rows left out because their close cannot be believed
    halted: Days  # rows left out because the source marks them as halted

    def __len__(self) -> int:
        return len(self.returns)

    @property
    def ticker(self) -> Ticker:
        return self.bars.ticker

    @property
    def dates(self) -> Days:
        return self.bars.dates

    def last_known_day(self, bars: Bars) -> date:
        """Of the rows that this was cleaned from, the last that shows a trade or that there was none."""
        if bars.dates[-1] == self.dates[-1]:
            return bars.last_day
        return bars[~np.isin(bars.dates, np.append(self.impossible, self.false))].last_day

    def last(self, count: int) -> "History":
        """A copy, which lets the earlier rows go."""
        returns, skipped = self.returns[-count:].copy(), self.skipped[-count:].copy()
        return replace(self, bars=self.bars.last(count), returns=returns, skipped=skipped)

    def until(self, day: date) -> "History":
        bars = self.bars.until(day)
        events = self.level_shifts, self.impossible, self.false, self.halted
        earlier = (days[days <= np.datetime64(day)] for days in events)
        return History(bars, self.returns[: len(bars)], self.skipped[: len(bars)], *earlier)


@np.errstate(all="ignore")  # a source may send any number
def clean(bars: Bars) -> History:
    market = bars.ticker.market
    # An unknown market's weekdays may have changed over the years.
    possible = bars.priced if market.name == "OTHER" else bars.priced & market.is_weekday(bars.dates)
    rows = bars if possible.all() else bars[possible]
    if _is_plain(rows):
        traded, false, halted = rows.copy(), rows.dates[:0], rows.dates[:0]
    else:
        idle, contradicted = _idle(rows), _contradicted(rows)
        traded, false = rows[~(idle | contradicted)], rows.dates[contradicted]
        halted = rows.dates[idle & (rows.open == 0) & (rows.high == 0)]
        _blank_unbelievable(traded)

    returns, skipped = _steps(traded)
    large = _large_moves(traded, returns)
    if large and (is_false := _false_rows(traded, large, returns, skipped)).any():
        false, traded = np.union1d(false, traded.dates[is_false]), traded[~is_false]
        returns, skipped = _steps(traded)
        large = _large_moves(traded, returns)
    _blank_false_extremes(traded)
    shifted = _level_shifts(traded, large, returns, skipped)
    returns[skipped > _LONGEST_BRIDGED_GAP] = np.nan
    for row in shifted:
        returns[row] = np.nan
        # Volume may or may not be on the new share count, so it cannot be compared with its past.
        traded.volume[row : row + _UNSETTLED_VOLUME_DAYS] = np.nan
    return History(
        traded,
        returns,
        skipped,
        level_shifts=traded.dates[shifted] if shifted else false[:0],
        impossible=bars.dates[~possible],
        false=false,
        halted=halted,
    )


def _is_plain(bars: Bars) -> bool:
    """Whether every row is traded, whole and within its own range, so that the finer checks would find nothing."""
    return bool(
        len(bars)
        and bars.values.min() > 0
        and bars.values.max() < np.inf
        and (np.maximum(bars.open, bars.close) <= bars.high * (1 + ROUNDING)).all()
        and (np.minimum(bars.open, bars.close) >= bars.low * (1 - ROUNDING)).all()
    )


def _before(flags: Flags) -> Flags:
    """Each row's predecessor's flag."""
    return np.append(False, flags)[:-1]


def _rows_since(flags: Flags) -> Counts:
    """How many rows back the flag was last set. Very many if it never was."""
    rows = np.arange(len(flags))
    return rows - np.maximum.accumulate(np.where(flags, rows, -(10**6)))


def _idle(bars: Bars) -> Flags:
    """Rows that only repeat a close: halts, days with no trade, and frozen quotes."""
    no_sign_of_trade: Flags = ~((bars.volume > 0) | (bars.high > bars.low))
    if not no_sign_of_trade.any():
        return no_sign_of_trade
    unchanged = np.zeros(len(bars), dtype=bool)
    unchanged[1:] = bars.close[1:] == bars.close[:-1]
    repeated = unchanged & no_sign_of_trade
    # A zero says something only in a series that otherwise has the value: funds fill these with zeros.
    no_volume = (bars.volume == 0) & (_rows_since(bars.volume > 0) <= _VOLUME_REMEMBERED)
    no_prices = (bars.open == 0) & (bars.high == 0) & no_sign_of_trade & np.logical_or.accumulate(bars.open > 0)
    # KRX restates the close during a halt. Elsewhere, a new close beside zeros is a row not yet filled in.
    halted = no_prices & (unchanged | (_before(no_prices) & bars.ticker.has_daily_limit))
    idle: Flags = halted | (repeated & (no_volume | (_rows_since(~repeated) >= FROZEN_DAYS)))
    return idle


def _is_outside_range(prices: Floats, bars: Bars) -> Flags:
    beyond = np.fmax(prices - bars.high * (1 + ROUNDING), bars.low * (1 - ROUNDING) - prices)
    outside: Flags = beyond > 0
    if outside.any():
        outside &= beyond > (prices % 1 == 0)  # whole prices may each have been rounded by one
    return outside


def _contradicted(bars: Bars) -> Flags:
    """Closes outside their own day's range, unless the close before shows that the range is what is false."""
    if not (outside := _is_outside_range(bars.close, bars)).any():
        return outside
    outside &= (bars.low > 0) & (bars.high >= bars.low)
    # Adjusted closes beside unadjusted ranges are outside day after day.
    contradicted = outside & ~_before(outside) & (np.arange(len(bars)) > 0)
    for row in np.flatnonzero(contradicted):
        close, edge = np.abs(np.log(np.array([bars.close[row], bars.low[row]]) / bars.close[row - 1]))
        contradicted[row] = not (edge > np.log(1.5) and close < edge / 4)
    return contradicted


def _blank_unbelievable(bars: Bars) -> None:
    bars.values[~(np.isfinite(bars.values) & (bars.values > 0))] = np.nan
    outside = _is_outside_range(np.array([bars.open, bars.close]), bars).any(axis=0)
    if outside.any():
        bars.open[outside] = bars.high[outside] = bars.low[outside] = np.nan


def _steps(bars: Bars) -> tuple[Floats, Counts]:
    """Each row's log return, and the trading days missing just before it."""
    returns, skipped, levels = np.full(len(bars), np.nan), np.zeros(len(bars), dtype=np.int64), np.log(bars.close)
    returns[1:] = levels[1:] - levels[:-1]
    skipped[1:] = bars.ticker.market.days_skipped(bars.dates)
    return returns, skipped


def _large_moves(bars: Bars, returns: Floats) -> list[int]:
    """The rows worth weighing. A move within a daily limit needs no explaining, unless the source has one."""
    (large,) = (np.abs(returns) > SMALLEST).nonzero()
    if len(large) and bars.ticker.has_daily_limit and bars.changes is None:
        large = large[np.abs(np.expm1(returns[large])) > bars.ticker.daily_limits(bars.dates[large])]
    rows: list[int] = large.tolist()
    return rows


def _false_rows(bars: Bars, large: list[int], returns: Floats, skipped: Counts) -> Flags:
    false = np.zeros(len(bars), dtype=bool)
    for row in large:
        if false[row - 1]:
            continue  # the way back from a false row
        jump = Jump.at(bars, row, skipped[row])
        is_undone = row + 1 < len(bars) and abs(returns[row + 1]) > SMALLEST
        false[row] = jump.is_unbelievable or (is_undone and jump.is_false(Jump.at(bars, row + 1, skipped[row + 1])))
    return false


def _blank_false_extremes(bars: Bars) -> None:
    """A high or a low far from the closes on both sides of it, with no trade to show for it."""
    before, close = bars.close[:-1], bars.close[1:]
    reach = np.fmax(bars.high[1:] / np.maximum(before, close), np.minimum(before, close) / bars.low[1:])
    for row in ((reach > _ORDINARY_REACH).nonzero()[0] + 1).tolist():
        if is_false_extreme(bars, row, np.log(reach[row - 1])):
            bars.open[row] = bars.high[row] = bars.low[row] = np.nan


def _level_shifts(bars: Bars, large: list[int], returns: Floats, skipped: Counts) -> list[int]:
    shifts, unlimited_until = [], 0
    for row in large:
        jump = Jump.at(bars, row, skipped[row])
        if row < unlimited_until and not jump.paused:
            continue
        if jump.is_split and not jump.undoes(returns[row - 1]):  # no split is taken back the next day
            shifts.append(row)
        elif jump.is_past_limit and jump.move < 0:
            unlimited_until = row + SELL_OFF_DAYS
    return shifts
