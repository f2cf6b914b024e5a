"""The cleaned prices of many series. One stock is a panel of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Bars, Covariate, Flags, Floats, Ints
from nextclose.market.calendars import Calendars, Days, as_days
from nextclose.market.stack import Stack, offsets_of, picked, ranges
from nextclose.market.tickers import WIDER_LIMITS_FROM, Ticker

_NO_VALUES = Covariate(np.empty(0, "datetime64[D]"), np.empty(0))


@dataclass(frozen=True, eq=False)
class Panel(Stack):
    """Only traded days. Prices are never rewritten: a break is a NaN in `returns`.

    An open, high, low or volume is NaN where it is unknown or unbelievable.
    """

    returns: Floats  # log return from the row before
    skipped: NDArray[np.int32]  # trading days with no trade just before each row
    is_shift: Flags  # the row is on another scale than the one before, as after an unadjusted split
    tickers: Sequence[Ticker]
    covariates: Sequence[Mapping[str, Covariate]]  # by series, and by the user's column
    dividends: Sequence[Covariate | None]  # by series, where the source knows them
    earnings: Sequence[Covariate | None]

    @property
    def ticker(self) -> Ticker:
        """Of a panel of one."""
        (ticker,) = self.tickers
        return ticker

    @property
    def last_day(self) -> date:
        day: date = self.dates[self.stops[self.lengths > 0] - 1].max().item()
        return day

    @cached_property
    def calendars(self) -> Calendars:
        return Calendars.of([ticker.market for ticker in self.tickers])

    @cached_property
    def is_stock(self) -> Flags:
        return np.array([ticker.is_stock for ticker in self.tickers], bool)

    @property
    def is_krx_stock(self) -> Flags:
        return self.is_stock & self.calendars.are("KRX")

    @cached_property
    def shift_rows(self) -> Ints:
        return np.flatnonzero(self.is_shift)

    def daily_limits(self, series: Ints, days: Days) -> Floats:
        """The share by which the exchange lets the price move on each day. NaN where there is no limit."""
        return self._limits[series, (days >= WIDER_LIMITS_FROM).view(np.int8)]

    def covariate(self, column: str | None, series: Ints, days: Days) -> Floats:
        """A user's column, or with None the dividends, on those days. NaN on a day that it lacks."""
        if column not in self._stacked:
            self._stacked[column] = _stacked(
                self.dividends if column is None else [own.get(column) for own in self.covariates]
            )
        stack = self._stacked[column]
        return picked(stack.values, stack.rows_on(series, days))

    def dividends_paid(self, series: Ints, days: Days) -> Floats:
        """As log returns. Naver has taken them out of a fund's past already, and a Korean stock's are few."""
        return np.where(self.calendars.are("KRX")[series], 0, np.nan_to_num(self.covariate(None, series, days)))

    @cached_property
    def holders_returns(self) -> Floats:
        """With the dividends, which are no loss."""
        if not any(self.dividends):
            return self.returns
        return self.returns + self.dividends_paid(self.each_row(np.arange(len(self))), self.dates)

    @cached_property
    def announcements(self) -> Stack:
        """Of earnings."""
        return _stacked(self.earnings)

    def cut(self, series: Ints, starts: Ints, stops: Ints) -> "Panel":
        """Those rows of those series, as a copy."""
        rows, chosen = ranges(starts, stops - starts), series.tolist()
        columns: list[Any] = [column.take(rows, axis=-1) for column in self._columns]
        facts: list[Any] = [[by_series[each] for each in chosen] for by_series in self._facts]
        return Panel(offsets_of(stops - starts), *columns, *facts)

    def select(self, series: Sequence[int] | Ints, last: int | None = None) -> "Panel":
        """Those series, or only so many of their last rows."""
        series = np.asarray(series, np.int64)
        starts, stops = self.starts[series], self.stops[series]
        return self.cut(series, starts if last is None else np.maximum(starts, stops - last), stops)

    def until(self, day: date) -> "Panel":
        series = np.arange(len(self))
        stops = np.maximum(self.rows_until(series, as_days([day])) + 1, self.starts)
        known = [
            each and each.until(day) if is_cut else each
            for each, is_cut in zip(self.dividends, stops < self.stops, strict=True)
        ]
        return replace(self.cut(series, self.starts, stops), dividends=known)

    def bars(self, series: int, last: int | None = None) -> Bars:
        rows = self.span(series, last)
        return Bars(self.tickers[series], self.dates[rows], self.values[:, rows])

    @staticmethod
    def join(panels: Sequence["Panel"]) -> "Panel":
        columns: list[Any] = [
            np.concatenate(parts, axis=-1) for parts in zip(*(each._columns for each in panels), strict=True)
        ]
        facts: list[Any] = [list(chain(*parts)) for parts in zip(*(each._facts for each in panels), strict=True)]
        return Panel(offsets_of(np.concatenate([each.lengths for each in panels])), *columns, *facts)

    @property
    def _columns(self) -> tuple[NDArray[Any], ...]:
        return self.dates, self.values, self.returns, self.skipped, self.is_shift

    @property
    def _facts(self) -> tuple[Sequence[Any], ...]:
        return self.tickers, self.covariates, self.dividends, self.earnings

    @cached_property
    def _limits(self) -> Floats:
        return np.fromiter(chain(*(ticker.daily_limits for ticker in self.tickers)), float).reshape(-1, 2)

    @cached_property
    def _stacked(self) -> dict[str | None, Stack]:
        return {}


def _stacked(given: Sequence[Covariate | None]) -> Stack:
    dates, values = zip(*((each.dates, each.values) for each in (own or _NO_VALUES for own in given)), strict=True)
    return Stack(offsets_of(list(map(len, dates))), np.concatenate(dates), np.concatenate(values))
