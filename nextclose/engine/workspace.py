"""Everything that one home holds, opened from the settings and passed down."""

from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from typing import Self

from nextclose.engine.mornings import Mornings
from nextclose.engine.settings import Settings
from nextclose.errors import NextcloseError
from nextclose.market import bulk
from nextclose.market.calendars import Markets
from nextclose.market.local.source import LocalSource
from nextclose.market.providers.pool import Limits, Observer
from nextclose.market.providers.source import ProviderSource
from nextclose.market.source import Clock, Source, utc_now
from nextclose.models.registry import Registry
from nextclose.models.registry.catalogue import STARTER
from nextclose.records import decisions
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
        self.registry = Registry(settings.home, starter)
        self.source: Source
        if settings.paths:
            self.source = LocalSource(settings.paths, self.markets, clock)
        else:
            self.source = ProviderSource(settings.home, self.markets, clock, limits, observer)
        self.mornings = Mornings(self.source, clock, settings.wait_seconds)

    @cached_property
    def database(self) -> Database:
        url = self.settings.database_url
        return Database(url.get_secret_value() if url else None, self.settings.home)

    def follow_promotions(self, *, warm: bool = False) -> None:
        self.registry.champion.follow(decisions.promoted(self.database), warm=warm)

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
