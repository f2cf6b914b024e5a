"""The US funds' prices behind morning forecasts: fetched once for all, and never waited for twice."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from cachetools import LRUCache

from nextclose.errors import NextcloseError, SourceUnavailableError
from nextclose.market.calendars import Market
from nextclose.market.clock import Clock, is_recent
from nextclose.market.overnight import FUNDS, OvernightMoves
from nextclose.market.prices import Prices
from nextclose.sources.source import Source
from nextclose.sources.waiting import Pending

_TRIED_AGAIN_AFTER = timedelta(minutes=1)
_WAITED_FOR_AGAIN_AFTER = timedelta(minutes=10)  # until then, a provider that has failed is only asked in passing


@dataclass(frozen=True, eq=False)
class NewYork:
    """The funds' prices, or why they cannot be had."""

    funds: Mapping[str, Prices] | NextcloseError
    is_current: Callable[[], bool]
    fresh_until: datetime | None
    _moves: dict[tuple[date, date], OvernightMoves] = field(default_factory=dict)

    def moves(self, us_day: date, day: date, seoul: Market) -> OvernightMoves:
        if isinstance(self.funds, NextcloseError):
            raise self.funds.again()
        if (us_day, day) not in self._moves:
            bars = {code: prices.bars for code, prices in self.funds.items()}
            self._moves[us_day, day] = OvernightMoves.until(us_day, day, seoul, bars)
        return self._moves[us_day, day]


class NewYorkPrices:
    def __init__(self, source: Source, clock: Clock) -> None:
        self._source, self._clock = source, clock
        self._kept: LRUCache[date, NewYork] = LRUCache(8)
        self._failed_at: datetime | None = None
        self._lock = threading.Lock()

    def until(self, us_day: date) -> NewYork | Pending[NewYork]:
        """Never waits for the network."""
        with self._lock:
            kept = self._kept.get(us_day)
        if kept and kept.is_current():
            return kept
        has_just_failed = is_recent(self._failed_at, self._clock(), _WAITED_FOR_AGAIN_AFTER)
        found = self._gather(us_day, lambda: {code: self._source.get(f"US:{code}", us_day) for code in FUNDS})
        return found.give_up() if has_just_failed and isinstance(found, Pending) else found

    def _gather(
        self, us_day: date, step: Callable[[], Mapping[str, Prices | Pending[Prices]]]
    ) -> NewYork | Pending[NewYork]:
        is_unchanged = self._source.watch()
        try:
            found = step()
        except NextcloseError as refusal:
            return self._failed(us_day, refusal.with_traceback(None), is_unchanged)
        for code, coming in found.items():
            if isinstance(coming, Pending):
                return self._awaited(us_day, found, code, coming)
        funds = {code: each for code, each in found.items() if isinstance(each, Prices)}
        checks, lifetimes = [each.is_current for each in funds.values()], [each.fresh_until for each in funds.values()]
        fresh_until = min(filter(None, lifetimes), default=None)
        return self._keep(us_day, NewYork(funds, lambda: all(check() for check in checks), fresh_until))

    def _awaited(
        self, us_day: date, found: Mapping[str, Prices | Pending[Prices]], code: str, coming: Pending[Prices]
    ) -> Pending[NewYork]:
        overdue = SourceUnavailableError(f"The prices of {code} did not come in time.", 10)
        return Pending(
            coming.future,
            lambda: self._gather(us_day, lambda: {**found, code: coming.resume()}),
            lambda: self._failed(us_day, overdue, lambda: not coming.future.done()),
        )

    def _failed(self, us_day: date, refusal: NextcloseError, lasts: Callable[[], bool]) -> NewYork:
        if not self._source.downloads:
            return self._keep(us_day, NewYork(refusal, lasts, None))
        self._failed_at = now = self._clock()
        kept = NewYork(refusal, lambda: lasts() and is_recent(now, self._clock(), _TRIED_AGAIN_AFTER), now)
        return self._keep(us_day, kept)

    def _keep(self, us_day: date, found: NewYork) -> NewYork:
        with self._lock:
            self._kept[us_day] = found
        return found
