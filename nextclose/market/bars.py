"""A ticker's daily rows as their source gave them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nextclose.market.calendars import Days, day_at
from nextclose.market.tickers import Ticker

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Ints = NDArray[np.int64]
COLUMNS = ("Open", "High", "Low", "Close", "Volume")
PRICES = slice(0, 4)  # of COLUMNS
OPEN, HIGH, LOW, CLOSE, VOLUME = range(len(COLUMNS))
# No forecast reads further back than this many traded days: GARCH's 1,000, and up to a year since its fit.
LOOKBACK = 1400
NoticeCode = Literal[
    "level_shift",
    "large_move",
    "ex_dividend",
    "no_overnight",
    "no_quote",
    "session_not_included",
    "earnings",
    "rows_left_out",
    "file_left_out",
    "close_is_open",
    "gap",
    "no_trade",
    "short_history",
    "unknown_calendar",
    "unfinished_day",
    "stale_prices",
    "unofficial_close",
    "earlier_day",
    "same_name",
    "model_saw_later_days",
    "outside_learned_levels",
    "assumed_correlation",
    "shared_day",
    "holdings_left_out",
    "lines_left_out",
    "netted_trades",
    "small_value",
    "no_room",
    "large_size",
    "days_left_out",
    "too_good",
    "repeats_last_close",
    "rows_not_scored",
]


@dataclass(frozen=True)
class Notice:
    """Something that the reader of a forecast should know. docs/forecasts.md lists the codes."""

    code: NoticeCode
    message: str
    values: Mapping[str, object] = field(default_factory=dict)  # that the message names


@dataclass(frozen=True, eq=False)
class Covariate:
    """A column beside the prices. It has its own days, since some values are known before there is a close."""

    dates: Days
    values: Floats

    def until(self, day: date) -> "Covariate":
        count = np.searchsorted(self.dates, np.datetime64(day), side="right")
        return Covariate(self.dates[:count], self.values[:count])


@dataclass(frozen=True, eq=False)
class Bars:
    """Rows in ascending order of date, one a day. NaN marks a value that the source lacks."""

    ticker: Ticker
    dates: Days
    values: Floats  # (COLUMNS, days)
    # Each day's log return net of splits, where the source says what it was.
    changes: Floats | None = None
    # For rows from a file: why a day's close could not be read, and where the last row stands.
    faults: Mapping[date, str] = field(default_factory=dict)
    last_line: tuple[date, str] | None = None
    covariates: Mapping[str, Covariate] = field(default_factory=dict)  # those that a model has asked for
    dividends: Covariate | None = None  # the drop in the log price on each ex-dividend day, where the source knows them
    # For each announcement, the first close that it may move: 1 if it surely does, and NaN if the next one may instead.
    earnings: Covariate | None = None

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, rows: slice | Flags) -> "Bars":
        """A slice shares the values; a mask copies them."""
        values = self.values[:, rows] if isinstance(rows, slice) else self.values.compress(rows, axis=1)
        changes = None if self.changes is None else self.changes[rows]
        facts = self.faults, self.last_line, self.covariates, self.dividends, self.earnings
        return Bars(self.ticker, self.dates[rows], values, changes, *facts)

    @property
    def open(self) -> Floats:
        return self.values[OPEN, :]

    @property
    def high(self) -> Floats:
        return self.values[HIGH, :]

    @property
    def low(self) -> Floats:
        return self.values[LOW, :]

    @property
    def close(self) -> Floats:
        return self.values[CLOSE, :]

    @property
    def volume(self) -> Floats:
        return self.values[VOLUME, :]

    @property
    def priced(self) -> Flags:
        """The rows that have a close."""
        return (self.close > 0) & np.isfinite(self.close)

    @property
    def last_day(self) -> date:
        return day_at(self.dates, -1)

    def until(self, day: date | None) -> "Bars":
        if day is None or not len(self) or self.last_day <= day:
            return self
        earlier = self[: np.searchsorted(self.dates, np.datetime64(day), side="right")]
        return replace(earlier, dividends=self.dividends.until(day)) if self.dividends else earlier

    def last(self, count: int) -> "Bars":
        """A copy, which lets the earlier rows go."""
        return self[np.arange(len(self)) >= len(self) - count]

    def traded_value(self, days: int) -> float:
        """Of a usual day among the last so many."""
        return float(np.median(np.nan_to_num(self.close[-days:] * self.volume[-days:]))) if len(self) else 0.0

    def lookback_rows(self) -> int:
        """How many of the last rows hold LOOKBACK traded days. A thin stock or a long halt needs more."""
        if len(self) <= LOOKBACK:
            return len(self)
        has_moved = self.priced & (np.diff(self.close, prepend=0) != 0)
        traded = np.flatnonzero((has_moved | (self.volume > 0)) & self.ticker.market.is_weekday(self.dates))
        return len(self) - int(traded[-LOOKBACK]) if len(traded) > LOOKBACK else len(self)

    def described(self, **facts: Any) -> "Bars":
        """The same rows, with more known of their ticker."""
        return replace(self, ticker=replace(self.ticker, **facts))
