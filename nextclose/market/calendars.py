"""Markets: which days each one trades, and when a day's close is final."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple, cast
from zoneinfo import ZoneInfo

import holidays
import numpy as np
from numpy.typing import NDArray

from nextclose.errors import InvalidRequestError

Days = NDArray[np.datetime64]
AFTER_MARKET_FROM = date(2026, 9, 14)  # since then KRX trades on to 20:00, and some providers' daily rows follow it
SURELY_FINAL = timedelta(hours=5)  # after Seoul's bell, no price moves any more
_YEARS = range(1990, 2050)
_FIRST_DAY = np.datetime64("1750-01-01")
_FIRST_PLACE = int(_FIRST_DAY.astype(int))
_ALL_DAYS = np.arange(_FIRST_DAY, np.datetime64("2200-01-01"))
_WEEKDAYS = ((_ALL_DAYS.view(np.int64) + 3) % 7).astype(np.int8)  # days count from 1970-01-01, a Thursday


@dataclass(frozen=True)
class Market:
    name: str
    currency: str | None
    timezone: str
    opens_after: timedelta | None  # from local midnight until the exchange's open, where that is known
    closes_after: timedelta  # from local midnight until the exchange's close
    final_after: timedelta  # from local midnight until providers are asked for the day
    holiday_code: str | None = None
    yahoo_suffixes: tuple[str, ...] = ()
    weekmask: str = "1111100"
    closures: tuple[date, ...] = ()

    def __hash__(self) -> int:
        return hash(self.name)  # every series is sorted by its market, and hashing each field would show

    @property
    def calendar(self) -> np.busdaycalendar:
        return _calendar(self.holiday_code, self.weekmask, self.closures)

    @property
    def knows_its_holidays(self) -> bool:
        return self.holiday_code is not None or self.name == "CRYPTO"

    def is_open(self, days: Days) -> NDArray[np.bool_]:
        return _lookup(self.calendar).is_open.take(_places(days), mode="clip")

    def is_weekday(self, days: Days) -> NDArray[np.bool_]:
        """Whether it would be open, but for a holiday."""
        return _lookup(_calendar(None, self.weekmask, ())).is_open.take(_places(days), mode="clip")

    def days_skipped(self, days: Days) -> NDArray[np.int32]:
        """How many trading days lie between each of the ascending days and the one before."""
        places, opened_by = _places(days), _lookup(self.calendar).opened_by
        skipped = np.zeros(len(days), np.int32)
        skipped[1:] = opened_by.take(places[1:] - 1, mode="clip") - opened_by.take(places[:-1], mode="clip")
        return skipped

    def days_after(self, days: Days, count: int) -> Days:
        """The next trading days, shape (*days.shape, count)."""
        _, opened_by, open_days = _lookup(self.calendar)
        return open_days.take(opened_by.take(_places(days), mode="clip")[..., None] + np.arange(count), mode="clip")

    def days_between(self, after: date, until: date) -> int:
        """How many trading days follow `after`, up to and including `until`."""
        return _days_between(self.calendar, after, until)

    def on_or_before(self, day: date, shift: int = 0) -> date:
        """The latest trading day up to `day`, moved by `shift` trading days."""
        return _on_or_before(self.calendar, day, shift)

    def next_days(self, day: date, count: int) -> list[date]:
        return list(_next_days(self.calendar, day, count))

    @cached_property
    def at_exchange(self) -> "Market":
        """As a vendor's files have it: their close is final when the exchange closes."""
        return replace(self, final_after=self.closes_after)

    def begins(self, day: date) -> datetime:
        """A forecast of that day must be made before this. Most exchanges take orders from eight."""
        return datetime.combine(day, time(8), ZoneInfo(self.timezone))

    def last_final_day(self, now: datetime) -> date:
        """The latest trading day whose close is final."""
        return _finals(self, now.timestamp() // 60)[0]

    def next_final(self, now: datetime) -> datetime:
        """When the next close becomes final."""
        return _finals(self, now.timestamp() // 60)[1]

    def next_event(self, now: datetime) -> datetime:
        """When it next opens, or has a final close."""
        opens = self.opens(self.on_or_before(self.last_final_day(now), shift=1))
        return opens if now < opens else self.next_final(now)

    def opens(self, day: date) -> datetime:
        return session[0] if (session := self.session(day)) else self.begins(day)

    def final_at(self, day: date) -> datetime:
        midnight = datetime.combine(day, time(), ZoneInfo(self.timezone))
        return midnight + self.final_after + self._delay(day) - self._cut_short(day)

    def bell(self, day: date) -> datetime:
        """When the exchange closes."""
        return self.at_exchange.final_at(day)

    def session(self, day: date) -> tuple[datetime, datetime] | None:
        """When that day's trading starts and ends. None where the hours are unknown."""
        return _session(self, day)

    def local(self, moment: datetime) -> datetime:
        """On the exchange's own clock."""
        return moment.astimezone(ZoneInfo(self.timezone))

    def day_of(self, moment: datetime) -> date:
        return self.local(moment).date()

    def _delay(self, day: date) -> timedelta:
        """Seoul trades an hour later on the day of the college entrance test, a Thursday in mid-November."""
        is_test_day = self.name == "KRX" and day.month == 11 and 13 <= day.day <= 19 and day.weekday() == 3
        return timedelta(hours=is_test_day)

    def _cut_short(self, day: date) -> timedelta:
        """New York closes three hours early before Independence Day and Christmas, and after Thanksgiving."""
        follows_thanksgiving = day.month == 11 and 23 <= day.day <= 29 and day.weekday() == 4
        is_a_half_day = self.name == "US" and (follows_thanksgiving or (day.month, day.day) in ((7, 3), (12, 24)))
        return timedelta(hours=3 * is_a_half_day)

    def with_weekdays_of(self, days: Days) -> "Market":
        """An unknown market trades on the weekdays that its recent rows have, such as Sunday to Thursday."""
        if self.name != "OTHER":
            return self
        counts = np.bincount(weekdays(days[-60:]), minlength=7)
        usual = counts > max(1, counts.max() / 3)
        return replace(self, weekmask="".join("1" if day else "0" for day in usual)) if usual[5:].any() else self


class _Lookup(NamedTuple):
    """By day since _FIRST_DAY. NumPy's own functions search the holidays for every row, which is ten times as slow."""

    is_open: NDArray[np.bool_]
    opened_by: NDArray[np.int32]
    open_days: Days


@cache
def _lookup(calendar: np.busdaycalendar) -> _Lookup:
    is_open = np.is_busday(_ALL_DAYS, busdaycal=calendar)
    return _Lookup(is_open, is_open.cumsum(dtype=np.int32), _ALL_DAYS[is_open])


def _places(days: Days) -> NDArray[np.int64]:
    return days.view(np.int64) - _FIRST_PLACE


# Every series of a market asks about the same few days.
@lru_cache(maxsize=1024)
def _session(market: Market, day: date) -> tuple[datetime, datetime] | None:
    if market.opens_after is None:
        return None
    opens = datetime.combine(day, time(), ZoneInfo(market.timezone)) + market.opens_after + market._delay(day)
    if market.name == "KRX" and market.on_or_before(day, shift=-1).year < day.year:
        opens += timedelta(hours=1)  # for the year's opening ceremony
    return opens, market.bell(day)


@lru_cache(maxsize=256)
def _finals(market: Market, minute: float) -> tuple[date, datetime]:
    now = datetime.fromtimestamp(60 * minute, ZoneInfo(market.timezone))
    day = market.on_or_before(now.date())
    while now < market.final_at(day):
        day = market.on_or_before(day, shift=-1)
    return day, market.final_at(market.on_or_before(day, shift=1))


@lru_cache(maxsize=8192)
def _days_between(calendar: np.busdaycalendar, after: date, until: date) -> int:
    return max(0, int(np.busday_count(np.datetime64(after) + 1, np.datetime64(until) + 1, busdaycal=calendar)))


@lru_cache(maxsize=8192)
def _on_or_before(calendar: np.busdaycalendar, day: date, shift: int) -> date:
    return cast(date, np.busday_offset(day, shift, roll="backward", busdaycal=calendar).item())


@lru_cache(maxsize=1024)
def _next_days(calendar: np.busdaycalendar, day: date, count: int) -> tuple[date, ...]:
    return tuple(_on_or_before(calendar, day, shift) for shift in range(1, count + 1))


def as_days(days: Iterable[date]) -> Days:
    """NumPy's own conversion is twenty times as slow."""
    return (np.fromiter(map(date.toordinal, days), np.int64) - date(1970, 1, 1).toordinal()).view("datetime64[D]")


def day_at(days: Days, place: int) -> date:
    return days.item(place)  # type: ignore[return-value]


def weekdays(days: Days) -> NDArray[np.int8]:
    """Monday is 0."""
    return _WEEKDAYS.take(_places(days), mode="clip")


@cache
def _calendar(code: str | None, weekmask: str, closures: tuple[date, ...]) -> np.busdaycalendar:
    closed = list(holidays.financial_holidays(code, years=_YEARS)) if code else []
    return np.busdaycalendar(weekmask, np.array([*closed, *closures], dtype="datetime64[D]"))


def _at(clock: str) -> timedelta:
    hours, minutes = clock.split(":")
    return timedelta(hours=int(hours), minutes=int(minutes))


_MARKETS = (
    Market("KRX", "KRW", "Asia/Seoul", _at("9:00"), _at("15:30"), _at("16:00"), "XKRX"),
    Market("US", "USD", "America/New_York", _at("9:30"), _at("16:00"), _at("17:00"), "XNYS"),
    Market("JPX", "JPY", "Asia/Tokyo", _at("9:00"), _at("15:30"), _at("16:30"), "XJPX", ("T",)),
    Market("HKEX", "HKD", "Asia/Hong_Kong", _at("9:30"), _at("16:10"), _at("17:00"), "XHKG", ("HK",)),
    Market("CHINA", "CNY", "Asia/Shanghai", _at("9:30"), _at("15:00"), _at("16:00"), "XSHG", ("SS", "SZ")),
    Market("XETRA", "EUR", "Europe/Berlin", _at("9:00"), _at("17:35"), _at("18:30"), "XETR", ("DE",)),
    Market(
        "LSE", None, "Europe/London", _at("8:00"), _at("16:35"), _at("17:30"), "XLON", ("L",)
    ),  # pence, pounds or dollars
    Market("TSX", "CAD", "America/Toronto", _at("9:30"), _at("16:00"), _at("17:00"), "XTSE", ("TO",)),
    Market("ASX", "AUD", "Australia/Sydney", _at("10:00"), _at("16:15"), _at("17:00"), "XASX", ("AX",)),
    Market("FX", None, "Europe/London", _at("0:00"), _at("24:00"), _at("24:30")),
    Market("CRYPTO", None, "UTC", _at("0:00"), _at("24:00"), _at("24:30"), weekmask="1111111"),
    # An unknown calendar: a day is over once it has ended on every exchange.
    Market("OTHER", None, "America/New_York", None, _at("18:00"), _at("19:00")),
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
            raise InvalidRequestError(f"{name!r} is not a market: use one of {', '.join(self._by_name)}.")
        return market

    def of_suffix(self, suffix: str) -> Market:
        matching = (market for market in self if suffix in market.yahoo_suffixes)
        return next(matching, self["OTHER"])

    def __iter__(self) -> Iterator[Market]:
        return iter(self._by_name.values())


@dataclass(frozen=True, eq=False)
class Calendars:
    """The market of each of many series or rows."""

    markets: list[Market]
    places: NDArray[np.int16]  # in `markets`

    @classmethod
    def of(cls, markets: Iterable[Market]) -> "Calendars":
        distinct: dict[Market, int] = {}
        places = np.array([distinct.setdefault(market, len(distinct)) for market in markets], np.int16)
        return cls(list(distinct), places)

    def __getitem__(self, chosen: NDArray[Any]) -> "Calendars":
        return Calendars(self.markets, self.places[chosen])

    def repeat(self, counts: NDArray[np.int64]) -> "Calendars":
        return Calendars(self.markets, self.places.repeat(counts))

    def are(self, *names: str) -> NDArray[np.bool_]:
        return np.array([market.name in names for market in self.markets], bool).take(self.places)

    def ask(self, question: Callable[[Market, Days], NDArray[Any]], days: Days) -> NDArray[Any]:
        """Each one's own market's answer about its day, as in `ask(Market.is_open, days)`."""
        first, *others = self.markets or _MARKETS[:1]
        answers = question(first, days)
        for place, market in enumerate(others, start=1):
            own = self.places == place
            answers[own] = question(market, days[own])
        return answers
