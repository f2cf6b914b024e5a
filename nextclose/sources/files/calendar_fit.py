"""Which market's calendar a series' days are evidence of."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from nextclose.kernels import kernel
from nextclose.market.bars import Flags, Ints
from nextclose.market.calendars import Days, Market, Markets, weekdays
from nextclose.market.stack import Stack, offsets_of

_RECENT = 750
_LONGEST_HOLIDAY = 12  # days from one row to the next
_FEWEST_HOLIDAYS = 4  # markets that nextclose does not know share Easter and May Day with some that it does


class Fit(NamedTuple):
    """Counts of days."""

    holidays_kept: int
    holidays_traded: int
    weekends_traded: int
    unexplained: int  # open days with no row
    weekdays_missing: int

    @property
    def misfit(self) -> int:
        return self.holidays_traded + self.weekends_traded + self.unexplained

    @property
    def suggests_it(self) -> bool:
        """Whether a holiday speaks for the market, and nothing against it."""
        return self.holidays_kept > 0 and 10 * self.misfit <= self.holidays_kept


class Attendances:
    """The recent days of many series. A market is fitted to them all when the first asks for it."""

    def __init__(self, stack: Stack, traded: Flags) -> None:
        """A row that is not `traded` may only fill a day off."""
        self.stack, self.traded, self._fits = stack, traded, dict[str, Ints]()
        at_weekends, in_all = (stack.count(rows, _RECENT) for rows in (traded & (weekdays(stack.dates) >= 5), traded))
        self.trade_at_weekends: list[bool] = (at_weekends > np.maximum(2, 0.1 * in_all)).tolist()

    def fit(self, series: int, market: Market) -> Fit:
        if market.name not in self._fits:
            stack = self.stack
            days = np.arange(first := stack.dates[stack.starts].min(), stack.dates[stack.stops - 1].max() + 1)
            rows = np.maximum(stack.starts, stack.stops - _RECENT), stack.stops, (stack.dates - first).view(np.int64)
            self._fits[market.name] = _fits(*rows, self.traded, market.is_open(days), market.is_weekday(days))
        return Fit._make(self._fits[market.name][series].tolist())


@kernel
def _fits(starts: Ints, stops: Ints, days: Ints, traded: Flags, is_open: Flags, is_weekday: Flags) -> Ints:
    """Each series' `Fit`. `days` are places in the last two."""
    fits, is_holiday = np.empty((len(starts), 5), np.int64), is_weekday & ~is_open
    for series in range(len(starts)):
        kept = on_holidays = at_weekends = unexplained = missing = 0
        for row in range(starts[series], stops[series]):
            day = days[row]
            kept += is_holiday[day] & (not traded[row])
            on_holidays += is_holiday[day] & traded[row]
            at_weekends += traded[row] & (not is_weekday[day])
            # A long hole is a halt or lost rows, and says nothing about holidays.
            if row > starts[series] and day - days[row - 1] <= _LONGEST_HOLIDAY:
                for absent in range(days[row - 1] + 1, day):
                    kept, unexplained = kept + is_holiday[absent], unexplained + is_open[absent]
                    missing += is_weekday[absent]
        fits[series] = kept, on_holidays, at_weekends, unexplained, missing
    return fits


class Attendance(NamedTuple):
    """One series' among them."""

    among: Attendances
    series: int

    @classmethod
    def of(cls, days: Days, traded: Flags | None = None) -> "Attendance":
        stack = Stack(offsets_of([len(days)]), days, np.empty(0))
        return cls(Attendances(stack, np.ones(len(days), bool) if traded is None else traded), 0)

    @property
    def rows(self) -> tuple[Days, Flags]:
        """Its recent days, and whether it traded on each."""
        rows = self.among.stack.span(self.series, _RECENT)
        return self.among.stack.dates[rows], self.among.traded[rows]

    @property
    def trades_at_weekends(self) -> bool:
        return self.among.trade_at_weekends[self.series]

    def fit(self, market: Market) -> Fit:
        return self.among.fit(self.series, market)

    def allows(self, market: Market, fit: Fit) -> bool:
        """Whether nothing speaks against a market that something else suggests."""
        if market.name == "FX":  # some sources quote weekends
            return True
        if market.name == "CRYPTO":
            return self.trades_at_weekends or bool(np.ptp(self.rows[0].view(np.int64)) < 19)
        # Rows on every weekday come from a source that fills in holidays, and say nothing.
        is_filled = not fit.weekdays_missing
        return not self.trades_at_weekends and (is_filled or 3 * fit.holidays_traded <= fit.holidays_kept)

    def proven(self, markets: Markets) -> Market | None:
        """The market that the days show on their own, if they rule out all others."""
        if self.trades_at_weekends:
            days, traded = self.rows
            on_each_weekday = np.bincount(weekdays(days[traded]), minlength=7)
            return markets["CRYPTO"] if on_each_weekday.min() > 0.7 * on_each_weekday.max() else None
        fits = {market: self.fit(market) for market in markets if market.holiday_code}
        best, second = sorted(fits, key=lambda market: fits[market].misfit)[:2]
        stands_out = fits[best].holidays_kept >= _FEWEST_HOLIDAYS and fits[second].misfit >= fits[best].misfit + 2
        return best if stands_out and fits[best].suggests_it else None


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
        if (
            attendance.allows(market, attendance.fit(market))
            if market in suggested
            else attendance.proven(markets) == market
        ):
            return days[places]
    # In an unknown zone: the nearest midnight, unless the hours are those of trade.
    return fewest_at_weekends(in_zone("UTC", later_by=12), in_zone("UTC"))
