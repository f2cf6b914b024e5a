"""One download, judged: is it whole, is the ticker real, and up to which day can it be trusted?"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np

from nextclose.errors import UnknownTickerError
from nextclose.market import lateness
from nextclose.market.bars import Bars
from nextclose.market.calendars import Markets
from nextclose.market.cleaning import FROZEN_DAYS
from nextclose.market.clock import is_recent
from nextclose.market.joining import join
from nextclose.market.tickers import Ticker, symbol
from nextclose.sources.providers.cache import Metadata, Stored, as_served
from nextclose.sources.providers.pool import Ask, DownloadPool
from nextclose.sources.providers.replies import from_naver, from_yahoo

# Tickers that trade every day: when one of these is empty or late, the provider is at fault.
_CANARIES = {"naver": "005930", "yahoo": "AAPL"}
_CANARY_TRUSTED = timedelta(seconds=20)


@dataclass
class Downloader:
    pool: DownloadPool
    markets: Markets
    _canary_seen: tuple[datetime, date] | None = None

    def download(self, ticker: Ticker, stored: Stored | None, now: datetime, ask: Ask) -> Stored:
        """Yahoo's reply joined to what was stored, of which no day is lost. krx.py does the same for Korea."""
        reply = from_yahoo(ticker, now, ask)
        due = reply.bars.ticker.market.last_final_day(now)
        if not len(bars := reply.bars[reply.bars.priced].until(due)):
            bars = self.without_a_reply(ticker, stored, now, ask)
        elif stored and bars.last_day < min(stored.bars.last_day, due):
            raise self.pool.failed("a reply that ends before the cached prices")
        elif stored:
            bars = join(stored.bars.until(due), bars)
        later = reply.bars[reply.bars.dates > np.datetime64(bars.last_day)]
        return finished(
            bars,
            stored,
            now,
            lambda served: self.peers_reach(served, now, ask),
            withheld=bool(len(later.until(due))),
            source="yahoo",
            next_open=float(later.open[0]) if len(later) and later.open[0] > 0 else None,
            dividends=reply.dividends,
        )

    def without_a_reply(self, ticker: Ticker, stored: Stored | None, now: datetime, ask: Ask) -> Bars:
        """Delisted tickers vanish from providers. So do all others, when a provider is failing."""
        canary, canary_day = self._canary(ticker, now, ask)
        if canary.market.days_between(canary_day, canary.market.last_final_day(now)) > FROZEN_DAYS:
            raise self.pool.failed("old prices for every ticker")
        if stored is None:
            raise UnknownTickerError(
                f"{ticker.provider} has no prices for {ticker.code}: check the code.", ticker=ticker.code
            )
        return stored.bars

    def peers_reach(self, bars: Bars, now: datetime, ask: Ask) -> date:
        canary, canary_day = self._canary(bars.ticker, now, ask)
        if canary.market == (market := bars.ticker.market):
            return canary_day
        # Another market's prices show only that the provider has not stood still for weeks.
        is_current = canary.market.days_between(canary_day, canary.market.last_final_day(now)) <= 1
        is_long_gone = market.days_between(bars.last_day, due := market.last_final_day(now)) > FROZEN_DAYS
        return due if is_current and is_long_gone else bars.last_day

    def _canary(self, ticker: Ticker, now: datetime, ask: Ask) -> tuple[Ticker, date]:
        canary = symbol(_CANARIES[str(ticker.provider)], self.markets)
        assert canary
        seen = self._canary_seen
        if seen is None or not is_recent(seen[0], now, _CANARY_TRUSTED) or canary.code == ticker.code:
            reply = (from_naver if canary.provider == "naver" else from_yahoo)(canary, now, ask).bars
            if not len(bars := reply[reply.priced].until(canary.market.last_final_day(now))):
                raise self.pool.failed(f"no prices even for {canary.code}")
            seen = self._canary_seen = now, bars.last_day
        return canary, seen[1]


def finished(
    bars: Bars, before: Stored | None, now: datetime, peers_reach: Callable[[Bars], date], withheld: bool, **facts: Any
) -> Stored:
    """The file to write. `withheld` says that a later day was traded, and `facts` are more of its metadata."""
    ticker = bars.ticker
    due, (served, _) = ticker.market.last_final_day(now), as_served(bars, facts.get("next_open"))
    is_a_retry = before and ticker.market.last_final_day(before.metadata.fetched_at) == due
    metadata = Metadata(
        fetched_at=now,
        complete_to=lateness.Recent.of([served]).complete_to(0, due, lambda: peers_reach(served), withheld),
        name=ticker.name,
        currency=ticker.currency,
        retries=before.metadata.retries + 1 if before and is_a_retry else 0,
        **facts,
    )
    return Stored(bars, metadata)
