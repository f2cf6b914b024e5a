"""All that is known of a series when it is forecast: its prices, New York's night, its earnings days and a quote."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from typing import NamedTuple, cast

from nextclose.errors import NextcloseError
from nextclose.forecasting.options import ForecastOptions, key_of
from nextclose.forecasting.overnight import Night
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Notice
from nextclose.market.cleaning import FROZEN_DAYS
from nextclose.market.clock import Clock
from nextclose.market.prices import Prices
from nextclose.market.quotes import Offer, Quote, no_quote
from nextclose.models.card import Card
from nextclose.sources.source import Permit, always
from nextclose.sources.waiting import Pending, then

Offered = Offer | Notice | NextcloseError | None  # a quote, or why there is none

_QUOTE_HOLDS = timedelta(seconds=2)


class Asked(NamedTuple):
    prices: Prices
    as_of: date | None = None
    night: Night = Night()
    offer: Offered = None
    now: datetime | None = None  # None with a stated `as_of`
    changes_at: datetime | None = None  # when its market next opens, or has a final close

    @property
    def fresh_until(self) -> datetime | None:
        night = self.night
        others = self.changes_at, night.changes_at, night.new_york.fresh_until if night.new_york else None
        return self.prices.fresh_until and min(filter(None, [self.prices.fresh_until, *others]))

    def watch(self, clock: Clock) -> Callable[[], bool]:
        """Whether asking again would give the same. Holds none of the series' prices."""
        checks = [self.prices.is_current, *([self.night.new_york.is_current] if self.night.new_york else [])]
        if changes_at := min(filter(None, [self.changes_at, self.night.changes_at]), default=None):
            checks.append(lambda: clock() < changes_at)
        return lambda: all(check() for check in checks)


class Asking:
    """For one request. It never waits for the network."""

    def __init__(self, workspace: Workspace, options: ForecastOptions, card: Card, permit: Permit = always) -> None:
        self._source, self._options, self._permit, self._clock = workspace.source, options, permit, workspace.clock()
        self._night_of, self._now = workspace.overnight.asking(options, card), None if options.as_of else self._clock
        self._changes: dict[str, datetime | None] = {}

    def __call__(self, text: str, prices: Prices) -> Asked | Pending[Asked]:
        market, given = prices.bars.ticker.market, self._options.supplied
        if market.name not in self._changes:
            soon = self._clock + _QUOTE_HOLDS if self._options.live else None
            self._changes[market.name] = soon or (self._now and self._source.timetable(market).next_event(self._now))
        if given and key_of(text) in given.earnings:
            return self._with_the_night(text, prices.announcing(given.earnings[key_of(text)]))
        # Nobody expects an old file, or a past day, to start downloads.
        if market.name == "US" and self._now and self._is_todays(prices):
            return then(self._source.with_new_earnings(prices), partial(self._with_the_night, text))
        return self._with_the_night(text, prices)

    def _with_the_night(self, text: str, prices: Prices) -> Asked | Pending[Asked]:
        options, changes_at = self._options, self._changes[prices.bars.ticker.market.name]
        night, offer = self._night_of(prices), self._offer(text, prices) if options.live or options.supplied else None
        if not isinstance(night, Pending) and not isinstance(offer, Pending):
            return Asked(prices, options.as_of, night, offer, self._now, changes_at)
        return then(
            night,
            lambda known: then(offer, lambda quote: Asked(prices, options.as_of, known, quote, self._now, changes_at)),
        )

    def _offer(self, text: str, prices: Prices) -> Offered | Pending[Offered]:
        options, ticker = self._options, prices.bars.ticker
        if options.supplied and (quote := options.supplied.quotes.get(key_of(text))):
            return Offer(quote, is_the_callers=True) if isinstance(quote, Quote) else quote
        if not options.live or not prices.reach:
            return None
        day = ticker.market.on_or_before(min(prices.reach, options.as_of or date.max), shift=1)
        if (session := ticker.market.session(day)) and self._clock < session[0]:
            return no_quote("closed", "The market is closed.")
        if ticker.market.on_or_before(ticker.market.day_of(self._clock)) > day:
            return no_quote("other_day", f"The first day after the last close is {day}, which is over.")
        return cast("Offered | Pending[Offered]", self._source.quote(ticker, self._permit))

    def _is_todays(self, prices: Prices) -> bool:
        market = prices.bars.ticker.market
        return market.days_between(prices.reach or date(1900, 1, 1), market.last_final_day(self._clock)) < FROZEN_DAYS
