"""Everything that one home holds, opened from the settings and passed down."""

from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from nextclose.errors import NextcloseError
from nextclose.forecasting.overnight import OvernightSource
from nextclose.forecasting.settings import Settings
from nextclose.market.calendars import Markets
from nextclose.market.clock import Clock, utc_now
from nextclose.models.registry import Registry
from nextclose.models.registry.catalogue import STARTER
from nextclose.records import SQLITE_FILE
from nextclose.sources import bulk
from nextclose.sources.local.source import LocalSource
from nextclose.sources.providers.pool import Limits, Observer
from nextclose.sources.providers.source import ProviderSource
from nextclose.sources.source import Source

if TYPE_CHECKING:
    from nextclose.records.database import Database


class Workspace:
    def __init__(
        self,
        settings: Settings,
        clock: Clock = utc_now,
        limits: Limits | None = None,
        starter: Path = STARTER,
        observer: Observer = lambda provider, succeeded: None,
    ) -> None:
        self.settings, self.clock = settings, clock
        self.markets = Markets(settings.closures)
        self.registry = Registry(settings.home, starter, settings.runtime or "lite")
        self.source: Source
        if settings.paths:
            self.source = LocalSource(settings.paths, self.markets, clock)
        else:
            self.source = ProviderSource(settings.home, self.markets, clock, limits, observer)
        self.overnight = OvernightSource(self.source, clock)

    @cached_property
    def database(self) -> "Database":
        from nextclose.records.database import Database

        url = self.settings.database_url
        return Database(url.get_secret_value() if url else None, self.settings.home)

    def follow_promotions(self, *, warm: bool = False) -> None:
        """Without a database nothing has been promoted, and a lone forecast makes none."""
        promoted: list[str] = []
        if warm or self.settings.database_url or (self.settings.home / SQLITE_FILE).exists():
            from nextclose.records import decisions

            promoted = decisions.promoted(self.database)
        self.registry.champion.follow(promoted, warm=warm)

    def watchlist(self) -> tuple[list[str], dict[str, NextcloseError]]:
        """Its tickers, and the universes in it that could not be listed."""
        tickers, failed = [], {}
        for entry in self.settings.watched:
            try:
                tickers += bulk.expand(self.source, [entry])
            except NextcloseError as refusal:
                failed[entry] = refusal
        return list(dict.fromkeys(tickers)), failed

    def day_before_the_end(self, end: date | None, span: timedelta) -> date:
        """So long before `end`, or before the prices in hand end if they do sooner."""
        return min(end or date.max, self.clock().date(), *self.source.newest_days().values()) - span

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.source.close()
        if "database" in vars(self):
            self.database.close()
