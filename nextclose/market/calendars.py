"""Markets: which days each one trades, and when a day's close is final."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import cast
from zoneinfo import ZoneInfo

import holidays
import numpy as np
from numpy.typing import NDArray

from nextclose.refusals import InvalidRequest

Days = NDArray[np.datetime64]
_YEARS = range(1990, 2050)


@dataclass(frozen=True)
class Market:
    name: str
    currency: str | None
    timezone: str
    final_after: timedelta  # from local midnight until the provider's bar stops changing
    holiday_code: str | None = None
    yahoo_suffixes: tuple[str, ...] = ()
    weekmask: str = "1111100"
    closures: tuple[date, ...] = ()

    @property
    def calendar(self) -> np.busdaycalendar:
        return _calendar(self.holiday_code, self.weekmask, self.closures)

    def days_after(self, days: Days, count: int) -> Days:
        """The next trading days, shape (*days.shape, count)."""
        steps = np.arange(1, count + 1)
        return np.busday_offset(days[..., None], steps, roll="backward", busdaycal=self.calendar)

    def days_between(self, after: date, until: date) -> int:
        """How many trading days follow `after`, up to and including `until`."""
        start, stop = np.datetime64(after) + 1, np.datetime64(until) + 1
        return max(0, int(np.busday_count(start, stop, busdaycal=self.calendar)))

    def on_or_before(self, day: date, shift: int = 0) -> date:
        """The latest trading day up to `day`, moved by `shift` trading days."""
        return cast(date, np.busday_offset(day, shift, roll="backward", busdaycal=self.calendar).item())

    def final_at(self, day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(self.timezone)) + self.final_after

    def last_final_day(self, now: datetime) -> date:
        """The latest trading day whose close is final."""
        return self.on_or_before((now.astimezone(ZoneInfo(self.timezone)) - self.final_after).date())

    def next_final(self, now: datetime) -> datetime:
        """When the next close becomes final."""
        return self.final_at(self.on_or_before(self.last_final_day(now), shift=1))


@cache
def _calendar(code: str | None, weekmask: str, closures: tuple[date, ...]) -> np.busdaycalendar:
    closed = list(holidays.financial_holidays(code, years=_YEARS)) if code else []
    return np.busdaycalendar(weekmask, np.array([*closed, *closures], dtype="datetime64[D]"))


def _hours(count: float) -> timedelta:
    return timedelta(hours=count)


_MARKETS = (
    # Naver's close follows after-market trades until 20:00.
    Market("KRX", "KRW", "Asia/Seoul", _hours(20.5), "XKRX"),
    Market("US", "USD", "America/New_York", _hours(17), "XNYS"),
    Market("JPX", "JPY", "Asia/Tokyo", _hours(16.5), "XJPX", ("T",)),
    Market("HKEX", "HKD", "Asia/Hong_Kong", _hours(17), "XHKG", ("HK",)),
    Market("CHINA", "CNY", "Asia/Shanghai", _hours(16), "XSHG", ("SS", "SZ")),
    Market("XETRA", "EUR", "Europe/Berlin", _hours(18.5), "XETR", ("DE",)),
    Market("LSE", None, "Europe/London", _hours(17.5), "XLON", ("L",)),  # pence, pounds or dollars
    Market("TSX", "CAD", "America/Toronto", _hours(17), "XTSE", ("TO",)),
    Market("ASX", "AUD", "Australia/Sydney", _hours(17), "XASX", ("AX",)),
    Market("FX", None, "Europe/London", _hours(24.5)),
    Market("CRYPTO", None, "UTC", _hours(24.5), weekmask="1111111"),
    # An unknown calendar: weekdays, final once the day has ended on every exchange.
    Market("OTHER", None, "America/New_York", _hours(19)),
)
_ALIASES = {"KOSPI": "KRX", "KOSDAQ": "KRX", "NYSE": "US", "NASDAQ": "US", "TSE": "JPX"}


class Markets:
    """The known markets, with the closures that an operator has added."""

    def __init__(self, closures: Iterable[tuple[str, date]] = ()) -> None:
        self._by_name = {market.name: market for market in _MARKETS}
        for name, day in closures:
            market = self[name]
            self._by_name[market.name] = replace(market, closures=(*market.closures, day))

    def __getitem__(self, name: str) -> Market:
        key = name.strip().upper()
        if (market := self._by_name.get(_ALIASES.get(key, key))) is None:
            raise InvalidRequest(f"{name!r} is not a market: use one of {', '.join(self._by_name)}.")
        return market

    def of_suffix(self, suffix: str) -> Market:
        matching = (market for market in self._by_name.values() if suffix in market.yahoo_suffixes)
        return next(matching, self["OTHER"])

    def fitting(self, days: Days, preferred: Market | None = None) -> Market:
        """The market whose trading days these are, or OTHER. `preferred` wins a tie."""
        recent = days[-750:]
        if len(recent) < 2:
            return preferred or self["OTHER"]
        span = np.arange(recent[0], recent[-1] + 1)
        present = np.isin(span, recent)
        # A long hole is a halt or lost rows, and says nothing about holidays.
        holes = np.diff(recent).astype(int) > 12
        telling = present | ~np.append(holes, False)[np.cumsum(present) - 1]

        def misfit(market: Market) -> int:
            is_open = np.is_busday(span, busdaycal=market.calendar)
            return int(3 * (present & ~is_open).sum() + (telling & is_open & ~present).sum())

        if preferred and misfit(preferred) == 0:
            return preferred
        candidates = [*filter(None, [preferred]), self["OTHER"], *self._by_name.values()]
        best = min(candidates, key=misfit)
        traded_when_closed = ~np.is_busday(recent, busdaycal=best.calendar)
        return best if traded_when_closed.mean() < 0.01 else self["OTHER"]
