"""Which market's calendar a series' days are evidence of."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from nextclose.market.bars import Flags
from nextclose.market.calendars import Days, Market, Markets, weekdays

_RECENT = 750
_LONGEST_HOLIDAY = 12  # days from one row to the next
_FEWEST_HOLIDAYS = 4  # markets that nextclose does not know share Easter and May Day with some that it does


class Fit(NamedTuple):
    """Counts of days."""

    holidays_kept: int
    holidays_traded: int
    weekends_traded: int
    unexplained: int  # open days with no row

    @property
    def misfit(self) -> int:
        return self.holidays_traded + self.weekends_traded + self.unexplained


@dataclass(frozen=True, eq=False)
class Attendance:
    """Every day from a series' first recent row to its last."""

    days: Days
    has_row: Flags
    traded: Flags  # a repeated close may only fill a day off

    @classmethod
    def of(cls, days: Days, moved: Flags | None = None) -> "Attendance":
        days = days[-_RECENT:]
        # A long hole is a halt or lost rows, and says nothing about holidays.
        lengths = np.append(np.diff(days).astype(int), 1)[: len(days)]
        lengths[lengths > _LONGEST_HOLIDAY] = 1
        # Each row stands for its own day and the days up to the next row. `starts` are the rows' places among them all.
        starts = lengths.cumsum() - lengths
        span = np.repeat(days - starts, lengths) + np.arange(lengths.sum())
        has_row, traded = np.zeros((2, len(span)), dtype=bool)
        has_row[starts], traded[starts] = True, True if moved is None else moved[-_RECENT:]
        return cls(span, has_row, traded)

    def fit(self, market: Market) -> Fit:
        is_open, is_weekday = market.is_open(self.days), market.is_weekday(self.days)
        holidays = is_weekday & ~is_open
        kinds = holidays & ~self.traded, holidays & self.traded, ~is_weekday & self.traded, is_open & ~self.has_row
        return Fit(*(int(np.count_nonzero(kind)) for kind in kinds))

    @cached_property
    def trades_at_weekends(self) -> bool:
        return bool(np.sum(self.traded & (weekdays(self.days) >= 5)) > max(2, 0.1 * self.traded.sum()))

    def allows(self, market: Market) -> bool:
        """Whether nothing speaks against a market that something else suggests."""
        if market.name == "FX":  # some sources quote weekends
            return True
        if market.name == "CRYPTO":
            return self.trades_at_weekends or len(self.days) < 20
        fit = self.fit(market)
        # Rows on every weekday come from a source that fills in holidays, and say nothing.
        is_filled = bool(self.has_row[market.is_weekday(self.days)].all())
        return not self.trades_at_weekends and (is_filled or 3 * fit.holidays_traded <= fit.holidays_kept)

    def suggests(self, market: Market) -> bool:
        """Whether a holiday speaks for a market, and nothing against it."""
        fit = self.fit(market)
        return fit.holidays_kept > 0 and 10 * fit.misfit <= fit.holidays_kept

    def proven(self, markets: Markets) -> Market | None:
        """The market that the days show on their own, if they rule out all others."""
        if self.trades_at_weekends:
            on_each_weekday = np.bincount(weekdays(self.days[self.traded]), minlength=7)
            return markets["CRYPTO"] if on_each_weekday.min() > 0.7 * on_each_weekday.max() else None
        fits = {market: self.fit(market) for market in markets if market.holiday_code}
        best, second = sorted(fits, key=lambda market: fits[market].misfit)[:2]
        stands_out = fits[best].holidays_kept >= _FEWEST_HOLIDAYS and fits[second].misfit >= fits[best].misfit + 2
        return best if stands_out and self.suggests(best) else None


def exchange_days(in_utc: Days, suggested: list[Market], markets: Markets) -> Days:
    """The trading days of moments, in the zone of the market that they then fit."""
    moments, places = np.unique(in_utc, return_inverse=True)

    def in_zone(zone: str, later_by: int = 0) -> Days:
        local = pd.DatetimeIndex(moments.astype("datetime64[s]"), tz="UTC").tz_convert(zone).tz_localize(None)
        days: Days = (local.to_numpy() + np.timedelta64(later_by, "h")).astype("datetime64[D]")
        return days

    def fewest_at_weekends(*readings: Days) -> Days:
        return min(readings, key=lambda days: np.sum(weekdays(days) >= 5))[places]

    if markets["FX"] in suggested:
        # A currency's day runs from five in the afternoon in New York, and is stamped at its start or its end.
        return fewest_at_weekends(in_zone("America/New_York", later_by=7), in_zone("UTC"))
    for market in [*suggested, *markets]:
        attendance = Attendance.of(np.unique(days := in_zone(market.timezone)))
        if attendance.allows(market) if market in suggested else attendance.proven(markets) == market:
            return days[places]
    # In an unknown zone: the nearest midnight, unless the hours are those of trade.
    return fewest_at_weekends(in_zone("UTC", later_by=12), in_zone("UTC"))
