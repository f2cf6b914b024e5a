"""From sources' rows to the days that a model may read.

What is kept of a day depends on that day and earlier ones. The one look ahead only removes a row,
when the next shows it to be false. So on every day that is kept, cleaning a whole series and cutting
it there equals cutting first, which is what lets training and backtests clean only once.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from math import inf, isnan, log, nan

import numpy as np
from numpy.typing import NDArray

from nextclose.kernels import kernel
from nextclose.market.bars import CLOSE, Bars, Flags, Floats, Ints
from nextclose.market.calendars import Calendars, Days, Market, day_at
from nextclose.market.jumps import SMALLEST, Jump, are_false_extremes, jumps_at
from nextclose.market.panel import Panel
from nextclose.market.stack import Stack, ranges

MIN_DAYS = 20
FROZEN_DAYS = 10  # this many trading days without a trade is a halt, not a thin market
SELL_OFF_DAYS = 7  # KRX has no daily limit on so many last days before a delisting
ROUNDING = 0.02  # adjusted KRX prices are rounded, and so overstep limits and ranges a little

# What cleaning finds a row to be.
TRADED = 0
IDLE = 1  # it only repeats a close
HALTED = 2  # and the source marks it so
IMPOSSIBLE = 3  # it has no close, or falls on a day off
FALSE = 4  # its close cannot be believed

_LONGEST_BRIDGED_GAP = 4  # a move across more missing days than this is no daily return
_UNSETTLED_VOLUME_DAYS = 20
_VOLUME_REMEMBERED = 250
_ORDINARY_REACH = 1.25  # of a high or low beyond the closes


@dataclass(frozen=True, eq=False)
class Cleaned:
    panel: Panel
    given: Stack  # the rows as they came
    found: NDArray[np.int8]  # what each of those is

    def days_without_trade(self, series: int) -> Days:
        rows = self.given.span(series)
        days, market = self.given.dates[rows], self.panel.tickers[series].market
        return days[np.isin(self.found[rows], (IDLE, HALTED)) & market.is_open(days)]

    def last_known_day(self, series: int) -> date:
        """The last that shows a trade, or that there was none."""
        rows = self.given.span(series)
        return day_at(self.given.dates[rows][self.found[rows] < IMPOSSIBLE], -1)


@np.errstate(all="ignore")  # a source may send any number
def clean(series: Sequence[Bars]) -> Cleaned:
    given, tickers = Stack.of(series), [bars.ticker for bars in series]
    calendars = Calendars.of([ticker.market for ticker in tickers])
    has_limit = np.array([ticker.is_krx_stock for ticker in tickers], bool)
    is_possible = calendars.repeat(given.lengths).ask(_may_trade, given.dates)
    found = _judge_rows(given.offsets, given.values, is_possible, has_limit)

    def traded() -> tuple[Panel, Callable[[], dict[int, Jump]]]:
        """The panel of the rows that stand, and how to measure its large moves."""
        rows = np.flatnonzero(found == TRADED)
        kept = Stack(rows.searchsorted(given.offsets), given.dates.take(rows), _believed(given.values, rows))
        facts = (
            [bars.covariates for bars in series],
            [bars.dividends for bars in series],
            [bars.earnings for bars in series],
        )
        columns = kept.dates, kept.values, *_steps(kept, calendars), np.zeros(len(rows), bool)
        panel = Panel(kept.offsets, *columns, tickers, *facts)
        large = np.flatnonzero(np.abs(panel.returns) > SMALLEST)
        return panel, partial(jumps_at, panel, large, _stated_changes(series, given, rows[large]))

    panel, measure = traded()
    if false := _false_rows(jumps := measure()):
        found[np.flatnonzero(found == TRADED)[false]] = FALSE
        panel, measure = traded()
    if _blank_false_extremes(panel) or false:
        jumps = measure()
    shifts = np.array(_level_shifts(panel, jumps), np.int64)
    panel.returns[panel.skipped > _LONGEST_BRIDGED_GAP] = np.nan
    if len(shifts):
        panel.is_shift[shifts], panel.returns[shifts] = True, np.nan
        # Volume may or may not be on the new share count, so it cannot be compared with its past.
        unsettled = np.minimum(panel.stops[panel.series_of(shifts)] - shifts, _UNSETTLED_VOLUME_DAYS)
        panel.volume[ranges(shifts, unsettled)] = np.nan
    return Cleaned(panel, given, found)


def _may_trade(market: Market, days: Days) -> Flags:
    """An unknown market's weekdays may have changed over the years."""
    return market.is_weekday(days) | (market.name == "OTHER")


@kernel
def _judge_rows(offsets: Ints, values: Floats, is_possible: Flags, has_limit: Flags) -> NDArray[np.int8]:
    found = np.zeros(len(is_possible), np.int8)
    for series in range(len(has_limit)):
        before, repeats, since_volume, has_opens, was_blank, was_outside = nan, 0, inf, False, False, False
        for row in range(offsets[series], offsets[series + 1]):
            opened, high, low, close, volume = _row(values, row)
            if not (is_possible[row] and 0 < close < inf):
                found[row] = IMPOSSIBLE
                continue
            shows_no_trade = not (volume > 0 or high > low)
            repeats = repeats + 1 if shows_no_trade and close == before else 0
            # A zero says something only in a series that otherwise has the value: funds fill these with zeros.
            since_volume, has_opens = 0 if volume > 0 else since_volume + 1, has_opens or opened > 0
            is_blank = opened == 0 and high == 0 and shows_no_trade and has_opens
            # KRX restates the close during a halt. Elsewhere, a new close beside zeros is a row not yet filled in.
            is_halted = is_blank and (close == before or (was_blank and has_limit[series]))
            if is_halted or repeats >= (1 if volume == 0 and since_volume <= _VOLUME_REMEMBERED else FROZEN_DAYS):
                found[row] = HALTED if opened == 0 and high == 0 else IDLE
            is_outside = 0 < low <= high and _is_outside(close, high, low)
            # Adjusted closes beside unadjusted ranges are outside day after day.
            if is_outside and not was_outside and not isnan(before):
                edge = abs(log(low / before))  # the close before may show that the range is what is false
                if not (edge > log(1.5) and abs(log(close / before)) < edge / 4):
                    found[row] = FALSE
            before, was_blank, was_outside = close, is_blank, is_outside
    return found


@kernel
def _believed(values: Floats, rows: Ints) -> Floats:
    """Those rows, with NaN for what is no price, and for a range that does not hold its own open and close."""
    kept = np.empty((len(values), len(rows)))
    for place, row in enumerate(rows):
        opened, high, low, close, volume = _row(values, row)
        opened, high, low = _positive(opened), _positive(high), _positive(low)
        if _is_outside(opened, high, low) | _is_outside(close, high, low):
            opened = high = low = nan
        kept[0, place], kept[1, place], kept[2, place], kept[3, place], kept[4, place] = (
            opened,
            high,
            low,
            close,
            _positive(volume),
        )
    return kept


@kernel
def _positive(value: float) -> float:
    return value if 0 < value < inf else nan


@kernel
def _row(values: Floats, row: int) -> tuple[float, float, float, float, float]:
    return values[0, row], values[1, row], values[2, row], values[3, row], values[4, row]


@kernel
def _is_outside(price: float, high: float, low: float) -> bool:
    slack = 1.0 if price == np.floor(price) else 0.0  # whole prices may each have been rounded by one
    return price - high * (1 + ROUNDING) > slack or low * (1 - ROUNDING) - price > slack


def _steps(kept: Stack, calendars: Calendars) -> tuple[Floats, NDArray[np.int32]]:
    """Each row's log return, and the trading days missing just before it."""
    skipped = calendars.repeat(kept.lengths).ask(Market.days_skipped, kept.dates)
    skipped[kept.first_rows] = 0
    return kept.changes_of(np.log(kept.close)), skipped


def _stated_changes(series: Sequence[Bars], given: Stack, rows: Ints) -> Floats:
    owners = given.series_of(rows)
    places = zip(owners.tolist(), (rows - given.starts[owners]).tolist(), strict=True)
    return np.array([nan if (changes := series[each].changes) is None else changes[row] for each, row in places])


def _false_rows(jumps: Mapping[int, Jump]) -> list[int]:
    false: list[int] = []
    for row, jump in jumps.items():
        is_the_way_back = false[-1:] == [row - 1]
        if not is_the_way_back and (jump.is_unbelievable or (row + 1 in jumps and jump.is_false(jumps[row + 1]))):
            false.append(row)
    return false


def _blank_false_extremes(panel: Panel) -> bool:
    """A high or a low far from the closes on both sides of it, with no trade to show for it. True if there is one."""
    (_, high, low, close, _), before = panel.values[:, 1:], panel.close[:-1]
    reach = np.fmax(high / np.maximum(before, close), np.minimum(before, close) / low)
    rows = np.flatnonzero(reach > _ORDINARY_REACH) + 1
    if len(rows):
        rows = rows[np.isfinite(panel.returns[rows]) & are_false_extremes(panel, rows, np.log(reach[rows - 1]))]
        panel.values[:CLOSE, rows] = np.nan
    return bool(len(rows))


def _level_shifts(panel: Panel, jumps: Mapping[int, Jump]) -> list[int]:
    shifts, unlimited_until = [], 0
    for row, jump in jumps.items():
        if row < unlimited_until and not jump.paused:
            continue
        if jump.is_split and not jump.undoes(panel.returns[row - 1]):  # no split is taken back the next day
            shifts.append(row)
        elif jump.is_past_limit and jump.move < 0:
            unlimited_until = min(row + SELL_OFF_DAYS, panel.stops[panel.series_of(np.array(row))].item())
    return shifts
