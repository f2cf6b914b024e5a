"""Whether a forecast is the evening's or the morning's, and when that changes."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache

from nextclose.engine.new_york import NewYork, NewYorkPrices
from nextclose.engine.options import ForecastOptions
from nextclose.errors import NextcloseError, UnknownTickerError
from nextclose.market.bars import Notice
from nextclose.market.overnight import Nights, us_days_after
from nextclose.market.source import Clock, Pending, Prices, Source, then, waited_for
from nextclose.models.card import Card


@dataclass(frozen=True)
class Asked:
    """A series' prices, with what its morning forecast needs."""

    prices: Prices
    new_york: NewYork | None = None  # where the morning's is wanted, and a US day may have ended
    at: datetime | None = None  # when it was asked
    changes_at: datetime | None = None  # when a further US close is final

    @property
    def fresh_until(self) -> datetime | None:
        others = self.changes_at, self.new_york.fresh_until if self.new_york else None
        return self.prices.fresh_until and min(filter(None, [self.prices.fresh_until, *others]))


class Mornings:
    def __init__(self, source: Source, clock: Clock, wait_seconds: float) -> None:
        self._wait_seconds = wait_seconds
        self._source, self._clock, self._new_york = source, clock, NewYorkPrices(source, clock)
        self._seoul, self._us = (source.timetable(source.markets[name]) for name in ("KRX", "US"))
        self._us_closes = lru_cache(maxsize=256)(self._us_closes_after)

    def ask(self, prices: Prices, options: ForecastOptions, card: Card) -> Asked | Pending[Asked]:
        """Never waits for the network."""
        bars = prices.bars
        if not options.wants_morning or card.kind != "network" or bars.ticker.market.name != "KRX" or not len(bars):
            return Asked(prices)
        now, reach = self._clock(), max(bars.last_day, prices.complete_to or date.min)
        day = self._seoul.on_or_before(min(options.as_of or date.max, reach))
        is_old_file = prices.is_users_own and day < self._seoul.last_final_day(now)
        if is_old_file and self._source.downloads and not options.overnight:
            return Asked(prices)  # nobody expects it to start downloads
        changes_at = self._next_close(day, now)
        if (us_day := self._last_ended(day, now)) is None:
            return Asked(prices, changes_at=changes_at)
        return then(self._new_york.until(us_day), lambda new_york: Asked(prices, new_york, now, changes_at))

    def ask_and_wait(self, prices: Prices, options: ForecastOptions, card: Card) -> Asked:
        return waited_for(self.ask(prices, options, card), self._wait_seconds)

    def nights(self, asked: Asked, day: date, options: ForecastOptions, card: Card) -> Nights | Notice | None:
        """The nights behind a forecast from `day`, or what there is to say of their absence."""
        if not asked.new_york and not options.overnight:
            return None
        if asked.prices.bars.ticker.market.name != "KRX":
            return _evening("other_market", "Only KRX has a morning's.")
        if card.kind != "network":
            return _evening("other_model", f"{card.name} has no morning's.")
        if not asked.new_york or not asked.at or (us_day := self._last_ended(day, asked.at)) is None:
            return (
                _evening("no_us_day", f"No US day has ended since Seoul closed on {day}.")
                if options.overnight
                else None
            )
        try:
            return asked.new_york.nights(us_day, day, self._seoul)
        except NextcloseError as refusal:
            # A source of files that has no US funds is not failing.
            is_usual = isinstance(refusal, UnknownTickerError) and not self._source.downloads
            return None if is_usual and not options.overnight else _evening("no_us_prices", refusal.detail)

    def is_current(self, asked: Asked) -> Callable[[], bool]:
        """Whether asking again would give the same. Holds none of the series' prices."""
        checks, changes_at = [asked.prices.is_current], asked.changes_at
        if asked.new_york:
            checks.append(asked.new_york.is_current)
        if changes_at:
            checks.append(lambda: self._clock() < changes_at)
        return checks[0] if len(checks) == 1 else lambda: all(check() for check in checks)

    def next_change(self, now: datetime) -> datetime | None:
        """When a US close next changes the forecasts of KRX, if one does before Seoul opens again."""
        if not self._source.downloads:
            in_files = self._new_york.until(self._us.last_final_day(now))
            if isinstance(in_files, NewYork) and isinstance(in_files.funds, NextcloseError):
                return None
        return self._next_close(self._seoul.last_final_day(now), now)

    def _us_closes_after(self, day: date) -> dict[date, datetime]:
        """The US days of the night after that KRX day, and when each one's close is final."""
        return {each: self._us.final_at(each) for each in us_days_after(day, self._seoul, self._us)}

    def _last_ended(self, day: date, now: datetime) -> date | None:
        return max((each for each, close in self._us_closes(day).items() if close <= now), default=None)

    def _next_close(self, day: date, now: datetime) -> datetime | None:
        return next((close for close in self._us_closes(day).values() if close > now), None)


def _evening(reason: str, cause: str) -> Notice:
    return Notice("no_overnight", f"This is the evening's forecast. {cause}", {"reason": reason})
