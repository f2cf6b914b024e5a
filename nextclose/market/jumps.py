"""What a large move was: trade, a split, or a false row. All the evidence on it is weighed here.

A move is taken as real unless the evidence says otherwise, because a real move widens the bands.
benchmarks/splits.py measures how often the rules err on real prices.
"""

from bisect import bisect
from math import isnan, log, log1p, nan
from typing import NamedTuple

import numpy as np

from nextclose.market.bars import CLOSE, Flags, Floats, Ints
from nextclose.market.panel import Panel
from nextclose.market.tickers import Ticker

SMALLEST = log(1.15)  # no smaller move is looked at
PAST_THE_LIMIT = 0.01  # adjusted KRX prices are rounded, and so overstep it a little
_USUAL_DAYS = 20
_BUSY = 3  # times the usual volume
_WILDEST_TRADE = log(8)
_LONGEST_SPLIT_HALT, _WIDEST_DAY = 30, 0.35  # of KRX's splits before 2023: trading days, and the next range
_UNITS = [log(10**power) for power in range(1, 7)]
_LARGE_RATIOS = [log(ratio) for ratio in range(8, 1001)]
_REVERSE_RATIOS = [log(ratio) for ratio in range(2, 8)] + _LARGE_RATIOS
_SPLIT_RATIOS = sorted([log(ratio) for ratio in (5 / 4, 4 / 3, 3 / 2, 5 / 2)] + _REVERSE_RATIOS)


class Jump(NamedTuple):
    """One row against the rows before it. Moves are logs, and NaN is unknown."""

    ticker: Ticker
    move: float  # from close to close
    gap: float  # from the close to the next open
    range: float
    stated: float  # the move net of splits, in the source's own word
    limit: float
    paused: int  # trading days with no trade that lie between
    volume: float  # as a multiple of the usual
    usual_range: float

    @property
    def size(self) -> float:
        return abs(self.move)

    @property
    def is_split(self) -> bool:
        """Whether the move is a change of share count or of unit, and not of value."""
        if self._is_denied:
            return True
        if not isnan(self.limit):
            return self.is_past_limit and not (self._was_traded or self._is_a_fall_with_no_limit)
        if self._was_traded or not self._is_ordinary_day or self.size < 6 * self.usual_range:
            return False
        return self._is_near(self._possible_ratios) and not self._volume_tells_of_news

    @property
    def is_unbelievable(self) -> bool:
        """Whether the row is as likely a slip of the decimal point as anything, on its own evidence."""
        if self.size < _WILDEST_TRADE or self._was_traded or self._is_denied:
            return False
        if not self.ticker.is_stock:
            return True
        if self.paused and not isnan(self.limit):
            return False  # KRX halts a stock for a split, and it may return at any price
        # Ten-for-one splits are common, and a hundred for one is not.
        return isnan(self.range) or self.size > log(60) or (self._is_confirmed and not self.volume > _BUSY)

    def is_false(self, following: "Jump") -> bool:
        """Whether the next row shows that this one never happened."""
        if not following.undoes(self.move):
            return False
        if self.size >= _WILDEST_TRADE:
            return True
        if self._was_traded or following._was_traded:
            return False
        if self.is_past_limit and following.is_past_limit:
            return True
        if self.ticker.market.name == "CRYPTO":
            return self.size > log(4.5)
        # No stock doubles or halves on its usual volume, and no currency or index for one day.
        return self.size > log(1.8 if self.volume < _BUSY or not self.ticker.is_stock else 4.5)

    def undoes(self, earlier_move: float) -> bool:
        return abs(self.move + earlier_move) < abs(earlier_move) / 4

    @property
    def _is_denied(self) -> bool:
        """The source's own change is far smaller. After a pause it may be measured from another close."""
        return abs(self.stated) < self.size / 3 and not self.paused

    @property
    def _is_confirmed(self) -> bool:
        return abs(self.stated - self.move) < self.size / 3

    @property
    def is_past_limit(self) -> bool:
        return self._passes_limit(self.move)

    def _passes_limit(self, move: float) -> bool:
        reach = self.limit + PAST_THE_LIMIT
        return move > log1p(reach) or move < log1p(-reach)

    @property
    def _was_traded(self) -> bool:
        """A good part of the move was made while the market was open. A split is made wholly overnight."""
        opened_within_limit = not isnan(self.limit + self.gap) and not self._passes_limit(self.gap)
        return (self.move - self.gap) / self.move > 1 / 4 or (opened_within_limit and self.is_past_limit)

    @property
    def _is_a_fall_with_no_limit(self) -> bool:
        """KRX lifts its limit for the sale before a delisting, and widens it when a stock returns from a long halt.

        The halt for a split lasts up to a month, and the day after it is traded within the usual limit.
        """
        return self.move < 0 and (self.paused > _LONGEST_SPLIT_HALT or self.range > _WIDEST_DAY)

    @property
    def _is_ordinary_day(self) -> bool:
        return not self.range > min(max(3 * self.usual_range, self.size / 8), self.size / 3)

    @property
    def _possible_ratios(self) -> list[float]:
        if not self.ticker.is_stock:
            return _UNITS
        if self._is_confirmed:
            return _LARGE_RATIOS  # an adjusted source can be late to adjust, and nothing else explains these
        ratios = _SPLIT_RATIOS if self.move < 0 else _REVERSE_RATIOS
        if not isnan(self.range):
            return ratios
        # The less that a row shows, the larger a move must be to pass for a split.
        return [ratio for ratio in ratios if ratio >= log(3 if isnan(self.volume) else 2)]

    def _is_near(self, ratios: list[float]) -> bool:
        overnight = self.size if isnan(self.gap) else abs(self.gap)
        above = bisect(ratios, overnight)
        miss = min(abs(overnight - ratio) for ratio in ratios[max(0, above - 1) : above + 1])
        return miss <= min(max(2 * self.usual_range, self.size / 25), self.size / 12)

    @property
    def _volume_tells_of_news(self) -> bool:
        """Whether there is far more trade than the new share count, and the stir of a split, explain."""
        shares = np.exp(min(max(0.0, -self.move), 20))
        # The plainer the rest of the evidence, the more trade it takes to outweigh it.
        stir = 2 if isnan(self.range) else 3 if self.size < log(1.8) else 8
        return bool(self.volume > shares * stir)


def jumps_at(panel: Panel, rows: Ints, stated: Floats) -> dict[int, Jump]:
    """By row, the moves worth weighing. One within a daily limit needs no explaining, unless the source denies it."""
    if not len(rows):
        return {}
    series, moves = panel.series_of(rows), panel.returns[rows]
    limits = panel.daily_limits(series, panel.dates[rows])
    is_open = ~(np.abs(np.expm1(moves)) <= limits) | (np.abs(stated) < np.abs(moves) / 3)
    is_open[1:] |= is_open[:-1] & (np.diff(rows) == 1)  # it may undo the one before
    rows, series, moves, limits, stated = (
        rows[is_open],
        series[is_open],
        moves[is_open],
        limits[is_open],
        stated[is_open],
    )
    if not len(rows):
        return {}
    opened, high, low = np.log(panel.values[:CLOSE, rows])
    gaps = opened - np.log(panel.close[rows - 1])
    day_ranges = np.where(high == low, nan, high - low)  # a single price shows nothing of the day
    evidence = moves, gaps, day_ranges, stated, limits, panel.skipped[rows], *_beside_usual(panel, rows)
    tickers = [panel.tickers[each] for each in series.tolist()]
    return dict(zip(rows.tolist(), map(Jump, tickers, *(each.tolist() for each in evidence)), strict=True))


def are_false_extremes(panel: Panel, rows: Ints, reach: Floats) -> Flags:
    """Whether a high or low that far beyond the closes is false. Real ones come with heavy trade."""
    volume, usual_range = _beside_usual(panel, rows)
    false: Flags = (reach > log(4)) | ((usual_range > 0) & (reach > 8 * usual_range) & ~(volume > _BUSY))
    return false


def _beside_usual(panel: Panel, rows: Ints) -> tuple[Floats, Floats]:
    """Each row's volume as a multiple of the usual, and the usual range of the days before it."""
    before = rows[:, None] + np.arange(-_USUAL_DAYS, 0)
    is_own = before >= panel.starts[panel.series_of(rows), None]
    _, high, low, close, volume = np.where(is_own, panel.values.take(before, axis=1, mode="clip"), nan)
    sizes = np.abs(np.diff(np.log(close), prepend=nan))
    usual_volume, usual_range, usual_size = _typical(np.array([volume, np.log(high / low), sizes]))
    # A day's range is typically twice its move, which stands in where ranges are unknown or trades are few.
    return panel.volume[rows] / usual_volume, np.fmax(np.fmax(usual_range, 2 * usual_size), 0)


def _typical(values: Floats) -> Floats:
    """The median of the positive values along the last axis, or NaN."""
    ordered, count = np.sort(np.where(values > 0, values, nan)), (values > 0).sum(axis=-1, keepdims=True)
    middle: Floats = np.take_along_axis(ordered, np.concatenate([(count - 1) // 2, count // 2], axis=-1), axis=-1)
    return (middle[..., 0] + middle[..., 1]) / 2
