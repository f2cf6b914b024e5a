"""Whether a forecast is the evening's or the morning's, and when that changes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache, partial

from nextclose.errors import NextcloseError, UnknownTickerError
from nextclose.forecasting.new_york import NewYork, NewYorkPrices
from nextclose.forecasting.options import ForecastOptions
from nextclose.market.bars import Notice
from nextclose.market.clock import Clock
from nextclose.market.overnight import OvernightMoves, us_days_after
from nextclose.market.prices import Prices
from nextclose.models.card import Card
from nextclose.sources.source import Source
from nextclose.sources.waiting import Pending, then


@dataclass(frozen=True, eq=False)
class Night:
    """What is known of New York for the series of one day, at the time of asking."""

    # From the last day that a series turns out to have: the moves, or what there is to say of their absence.
    moves_after: Callable[[date], OvernightMoves | Notice | None] = lambda day: None
    new_york: NewYork | None = None  # where the morning's is wanted, and a US day has ended
    changes_at: datetime | None = None  # when a further US close is final


class OvernightSource:
    def __init__(self, source: Source, clock: Clock) -> None:
        self._source, self._clock, self._new_york = source, clock, NewYorkPrices(source, clock)
        self._seoul, self._us = (source.timetable(source.markets[name]) for name in ("KRX", "US"))
        self._nights: dict[
            tuple[object, ...], Night
        ] = {}  # the last one, which the requests of one second mostly share
        self._us_closes = lru_cache(maxsize=256)(self._us_closes_after)

    def asking(self, options: ForecastOptions, card: Card) -> Callable[[Prices], Night | Pending[Night]]:
        """For one request, whose series mostly share one night. It never waits for the network."""
        nights: dict[tuple[date | None, bool], Night] = {}

        def night_of(prices: Prices) -> Night | Pending[Night]:
            key = prices.reach if prices.bars.ticker.market.name == "KRX" else None, prices.is_users_own
            return nights.get(key) or then(self._shared_night(*key, options, card), partial(nights.setdefault, key))

        return night_of

    def next_change(self, now: datetime) -> datetime | None:
        """When a US close next changes the forecasts of KRX, if one does before Seoul opens again."""
        if not self._source.downloads:
            in_files = self._new_york.until(self._us.last_final_day(now))
            if isinstance(in_files, NewYork) and isinstance(in_files.funds, NextcloseError):
                return None
        return self._next_close(self._seoul.last_final_day(now), now)

    def _shared_night(
        self, reach: date | None, is_users_own: bool, options: ForecastOptions, card: Card
    ) -> Night | Pending[Night]:
        key = self._clock().replace(microsecond=0), reach, is_users_own, options.as_of, options.overnight, card.version
        if (kept := self._nights.get(key)) and (not kept.new_york or kept.new_york.is_current()):
            return kept
        if isinstance(night := self._night(reach, is_users_own, options, card), Night):
            self._nights = {key: night}
        return night

    def _night(
        self, reach: date | None, is_users_own: bool, options: ForecastOptions, card: Card
    ) -> Night | Pending[Night]:
        """`reach` is the last day that a KRX series may have."""

        def evening(reason: str, cause: str) -> Notice | None:
            return _evening(reason, cause) if options.overnight else None

        def moves(new_york: NewYork | None, day: date) -> OvernightMoves | Notice | None:
            if not new_york or (us_day := self._last_ended(day, now)) is None:
                return evening("no_us_day", f"No US day has ended since Seoul closed on {day}.")
            try:
                return new_york.moves(us_day, day, self._seoul)
            except NextcloseError as refusal:
                # A source of files that has no US funds is not failing.
                is_usual = isinstance(refusal, UnknownTickerError) and not self._source.downloads
                return (evening if is_usual else _evening)("no_us_prices", refusal.detail)

        if reach is None:
            return Night(lambda _: evening("other_market", "Only KRX has a morning's."))
        if card.kind != "network" or not options.wants_morning:
            return Night(lambda _: evening("other_model", f"{card.name} has no morning's."))
        now, day = self._clock(), self._seoul.on_or_before(min(options.as_of or date.max, reach))
        is_old_file = is_users_own and day < self._seoul.last_final_day(now)
        if is_old_file and self._source.downloads and not options.overnight:
            return Night()  # nobody expects it to start downloads
        changes_at = self._next_close(day, now)
        if (us_day := self._last_ended(day, now)) is None:
            return Night(partial(moves, None), None, changes_at)
        return then(self._new_york.until(us_day), lambda found: Night(partial(moves, found), found, changes_at))

    def _us_closes_after(self, day: date) -> dict[date, datetime]:
        """The US days of the night after that KRX day, and when each one's close is final."""
        return {each: self._us.final_at(each) for each in us_days_after(day, self._seoul, self._us)}

    def _last_ended(self, day: date, now: datetime) -> date | None:
        return max((each for each, close in self._us_closes(day).items() if close <= now), default=None)

    def _next_close(self, day: date, now: datetime) -> datetime | None:
        return next((close for close in self._us_closes(day).values() if close > now), None)


def _evening(reason: str, cause: str) -> Notice:
    return Notice("no_overnight", f"This is the evening's forecast. {cause}", {"reason": reason})
