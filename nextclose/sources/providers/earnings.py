"""Nasdaq's calendar of US results, kept on disk: one file for each day."""

from __future__ import annotations

import re
import threading
from concurrent.futures import Future
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from nextclose.bands import MAX_HORIZON
from nextclose.errors import SourceUnavailableError
from nextclose.market.calendars import Market
from nextclose.market.clock import Clock, is_recent
from nextclose.market.earnings import Announcement
from nextclose.market.prices import Prices
from nextclose.sources.providers.pool import Ask, DownloadPool
from nextclose.sources.waiting import Pending
from nextclose.storage import Signature, atomically, signature

_KEPT_FOR, _RETRIED_AFTER = timedelta(hours=12), timedelta(hours=1)
_TIMES = {"time-pre-market": time(7), "time-after-hours": time(17)}
_LOOKED_AT_EVERY = timedelta(minutes=1)


class _Day(BaseModel):
    fetched_at: datetime
    announced: dict[str, str]  # by symbol, Nasdaq's word for when
    has_failed: bool = False


class EarningsCalendar:
    def __init__(self, folder: Path, market: Market, pool: DownloadPool, clock: Clock) -> None:
        self._folder, self._market, self._pool, self._clock = folder, market, pool, clock
        self._days: dict[date, tuple[Signature | None, _Day]] = {}
        self._by_code: dict[str, list[Announcement]] = {}
        self._state: object = None
        self._refreshed_at: datetime | None = None
        self._awaited: list[Future[None]] = []
        self._lock = threading.Lock()

    def attached(self, prices: Prices) -> Prices:
        ticker = prices.bars.ticker
        if ticker.market.name != "US" or not ticker.is_stock:
            return prices
        announced, is_current = self._of(ticker.code), prices.is_current
        return prices.announcing(announced)._replace(
            is_current=lambda: is_current() and self._of(ticker.code) == announced
        )

    def refreshed(self, prices: Prices) -> Prices | Pending[Prices]:
        """Only a day that has never been asked for is waited for."""
        with self._lock:
            if prices.bars.ticker.is_stock and not is_recent(
                self._refreshed_at, now := self._clock(), _LOOKED_AT_EVERY
            ):
                self._read()
                days = self._market.next_days(
                    self._market.on_or_before(self._market.last_final_day(now), -1), MAX_HORIZON + 1
                )
                started = [self._pool.call(partial(self._download, day)) for day in days if self._is_due(day, now)]
                self._refreshed_at, self._awaited = now, started if set(days) - self._days.keys() else []
            waiting = next((each for each in self._awaited if not each.done()), None)
        if waiting is None:
            return self.attached(prices)
        return Pending(waiting, partial(self.refreshed, prices), partial(self.attached, prices))

    def _is_due(self, day: date, now: datetime) -> bool:
        stored = self._days[day][1] if day in self._days else None
        return not stored or not is_recent(stored.fetched_at, now, _RETRIED_AFTER if stored.has_failed else _KEPT_FOR)

    def _download(self, day: date, ask: Ask) -> None:
        try:
            found = _Day(fetched_at=self._clock(), **ask({"route": "nasdaq", "day": str(day)}))
        except SourceUnavailableError:
            # Noted, so that the next command does not wait for it again. What was known stands.
            found = _Day(
                fetched_at=self._clock(),
                announced=self._days[day][1].announced if day in self._days else {},
                has_failed=True,
            )
        with atomically(self._folder / f"{day}.json") as scratch:
            scratch.write_text(found.model_dump_json(), "utf-8")

    def _of(self, code: str) -> list[Announcement]:
        with self._lock:
            self._read()
            return self._by_code.get(code, [])

    def _read(self) -> None:
        """Again, if a file has come since. A folder's own time is too coarse to show two in quick succession."""
        state = signature(self._folder), sum(each.done() for each in self._awaited)
        if state == self._state:
            return
        self._state, by_code = state, dict[str, list[Announcement]]()
        for path in self._folder.glob("[0-9]*.json"):
            with suppress(OSError, ValueError):  # a damaged day is fetched again
                day, seen = date.fromisoformat(path.stem), signature(path)
                if day not in self._days or self._days[day][0] != seen:
                    self._days[day] = seen, _Day.model_validate_json(path.read_bytes())
        for day, (_, stored) in sorted(self._days.items()):
            for symbol, word in stored.announced.items():
                clock = _TIMES.get(word)
                by_code.setdefault(re.sub("[./]", "-", symbol), []).append(
                    datetime.combine(day, clock) if clock else day
                )
        self._by_code = by_code
