"""Codes and names of listed stocks, cached for a day. An old listing serves while a new one fails, or is worse."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from nextclose.errors import SourceUnavailableError
from nextclose.market.calendars import Markets
from nextclose.market.clock import Clock, is_recent
from nextclose.market.tickers import normalise, symbol
from nextclose.sources.providers.pool import Ask, DownloadPool
from nextclose.sources.source import Listed
from nextclose.storage import Signature, atomically, patiently, signature

KOREAN = ("KRX", "ETF/KR")
ALL = (*KOREAN, "S&P500")
_KEPT_FOR = timedelta(days=1)
_RETRIED_AFTER = timedelta(minutes=1)
_LEAST_SHARE = 0.8  # of the last listing's entries, and of its market values
_SHARE_CLASSES = {"BRKB": "BRK-B", "BFB": "BF-B"}  # FinanceDataReader drops the dot that Yahoo wants as a dash


class _Stored(BaseModel):
    fetched_at: datetime
    entries: list[Listed]


@dataclass
class _Listing:
    seen: Signature | None = None
    stored: _Stored | None = None
    by_name: dict[str, Listed] = field(default_factory=dict)
    by_code: dict[str, Listed] = field(default_factory=dict)
    first_attempt: Future[None] | None = None
    attempt: Future[None] | None = None
    attempted_at: datetime | None = None


class Listings:
    def __init__(self, folder: Path, markets: Markets, pool: DownloadPool, clock: Clock) -> None:
        self._markets, self._pool, self._clock = markets, pool, clock
        self._paths = {name: folder / f"{''.join(filter(str.isalnum, name))}.json" for name in ALL}
        self._listings = {name: _Listing() for name in ALL}

    def entries(self, name: str) -> list[Listed]:
        stored = self._load(name).stored
        return stored.entries if stored else []

    def named(self, name: str) -> Listed | None:
        """The Korean stock or fund of that normalised name, from what is on disk."""
        return next(filter(None, (self._load(listing).by_name.get(name) for listing in KOREAN)), None)

    def board(self, code: str) -> str | None:
        entry = self._load("KRX").by_code.get(code)
        return entry.board if entry else None

    def is_blank(self, name: str) -> bool:
        """KRX publishes its listing with no market values before the open."""
        return name == "KRX" and not any(entry.size for entry in self.entries(name))

    def first_download(self) -> Future[None] | None:
        """The KRX listing on its way to a new home. Only the first attempt is worth a forecast's wait."""
        listing = self._load("KRX")
        if listing.stored is None:
            self.refresh(("KRX",))
        attempt = listing.first_attempt
        return attempt if listing.stored is None and attempt and not attempt.done() else None

    def watch(self) -> Callable[[], bool]:
        """Whether there is still no listing, for an answer that was given without one."""
        path = self._paths["KRX"]
        return (lambda: True) if self._listings["KRX"].stored else lambda: signature(path) is None

    def refresh(self, names: tuple[str, ...]) -> list[Future[None]]:
        """Starts the downloads that are due. Returns the latest attempts at listings that are absent or blank."""
        now, awaited = self._clock(), []
        for name in names:
            listing = self._load(name)
            wanting = listing.stored is None or self.is_blank(name)
            due = wanting or (listing.stored and not is_recent(listing.stored.fetched_at, now, _KEPT_FOR))
            if due and not is_recent(listing.attempted_at, now, _RETRIED_AFTER):
                listing.attempted_at = now
                listing.attempt = self._pool.call(partial(self._download, name))
                listing.first_attempt = listing.first_attempt or listing.attempt
            if wanting and listing.attempt:
                awaited.append(listing.attempt)
        return awaited

    def _load(self, name: str) -> _Listing:
        listing, seen = self._listings[name], signature(self._paths[name])
        if seen and seen != listing.seen:
            try:
                listing.stored = _Stored.model_validate_json(patiently(self._paths[name].read_bytes))
                listing.by_name = {normalise(entry.name or ""): entry for entry in listing.stored.entries}
                listing.by_code = {entry.ticker: entry for entry in listing.stored.entries}
            except ValidationError:
                listing.stored = None
            listing.seen = seen
        return listing

    def _download(self, name: str, ask: Ask) -> None:
        entries = self._of_krx(ask) if name == "KRX" else self._read(name, ask({"route": "listing", "name": name}))
        if not entries:
            raise self._pool.failed("an empty listing")
        if _is_worse(entries, self.entries(name)):
            raise SourceUnavailableError(
                f"The new {name} listing lacks stocks or market values that the last one has.", 60
            )
        with atomically(self._paths[name]) as scratch:
            scratch.write_text(_Stored(fetched_at=self._clock(), entries=entries).model_dump_json(), "utf-8")

    def _of_krx(self, ask: Ask) -> list[Listed]:
        """The day's file is blank before the open, and often absent. An earlier day's then gives what it lacks."""
        todays: list[Listed] = []
        with suppress(SourceUnavailableError):
            todays = self._read("KRX", ask({"route": "listing", "name": "KRX"}))
        if any(entry.size for entry in todays):
            return todays
        today = self._markets["KRX"].last_final_day(self._clock() + _KEPT_FOR / 2)
        try:
            earlier = self._read("KRX", ask({"route": "earlier listing", "today": str(today)}))
        except SourceUnavailableError:
            if todays:
                return todays
            raise
        sizes = {entry.ticker: entry.size for entry in earlier}
        return [replace(entry, size=sizes.get(entry.ticker)) for entry in todays] or earlier

    def _read(self, name: str, answer: dict[str, Any]) -> list[Listed]:
        entries = []
        for code, company, board, size in answer["rows"]:
            code = str(code).zfill(6) if name in KOREAN else _SHARE_CLASSES.get(code, str(code))
            if ticker := symbol(normalise(code), self._markets):
                board = board.split()[0] if board else None  # KOSDAQ GLOBAL is part of KOSDAQ
                entries.append(Listed(ticker.code, company and str(company), ticker.market.name, board, size))
        return entries


def _is_worse(new: list[Listed], old: list[Listed]) -> bool:
    sized_new, sized_old = (sum(bool(entry.size) for entry in entries) for entries in (new, old))
    return len(new) < _LEAST_SHARE * len(old) or sized_new < _LEAST_SHARE * sized_old
