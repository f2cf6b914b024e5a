"""The default source: cached prices while they are fresh, and a download when they are not."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from filelock import Timeout

from nextclose.errors import BusyError, NextcloseError, SourceUnavailableError, UnknownTickerError
from nextclose.market.bars import Bars, Notice
from nextclose.market.calendars import Market, Markets
from nextclose.market.clock import Clock, is_ahead, is_recent
from nextclose.market.lateness import stale_notice
from nextclose.market.prices import Prices
from nextclose.market.quotes import Offer
from nextclose.market.tickers import KRX_INDICES, Ticker, parse, split_market
from nextclose.sources.providers import listings
from nextclose.sources.providers.cache import RECHECK_LATE_PROVIDER, Cached, PriceCache
from nextclose.sources.providers.download import Downloader
from nextclose.sources.providers.earnings import EarningsCalendar
from nextclose.sources.providers.krx import PROVIDERS, KrxDownloader
from nextclose.sources.providers.pool import RETRY_SECONDS, Ask, DownloadPool, Limits, Observer, close
from nextclose.sources.providers.quotes import Quotes
from nextclose.sources.samples import LISTED_SAMPLES, sample
from nextclose.sources.source import Listed, Permit, always, same_name
from nextclose.sources.waiting import Pending
from nextclose.storage import signature

MAX_STALE_DAYS = 10
_RECENT = 60
_OPTIONAL = "naver-quotes", "yahoo-quotes", "nasdaq"
_UNKNOWN_SECONDS = 300  # for which an unknown ticker is not asked for again
_UNLISTED = (
    *(Listed(code, name, "KRX") for code, name in KRX_INDICES.items()),
    Listed("^GSPC", "S&P 500", "US"),
    Listed("^IXIC", "NASDAQ Composite", "US"),
    Listed("^DJI", "Dow Jones", "US"),
    Listed("USD/KRW", None, "FX"),
    Listed("BTC/KRW", None, "CRYPTO"),
)


class ProviderSource:
    downloads = True

    def __init__(
        self,
        home: Path,
        markets: Markets,
        clock: Clock,
        limits: Limits | None = None,
        observer: Observer = lambda provider, succeeded: None,
    ) -> None:
        self.markets, self._clock, self._limits = markets, clock, limits or Limits()
        self._cache = PriceCache(home / "prices")
        names = (*PROVIDERS, "listings", *_OPTIONAL, "krx")  # a job of the last asks several of the others
        # A forecast can do without a quote or a calendar, so it waits less for those.
        brief = replace(
            self._limits,
            seconds=min(self._limits.seconds, self._limits.patience),
            idle_seconds=10 * self._limits.idle_seconds,
        )
        self._pools = {
            name: DownloadPool(name, brief if name in _OPTIONAL else self._limits, clock, observer) for name in names
        }
        self._yahoo = Downloader(self._pools["yahoo"], markets)
        self._krx = KrxDownloader(self._pools, markets, self._limits.patience)
        self._listings = listings.Listings(home / "listings", markets, self._pools["listings"], clock)
        self._quotes = Quotes(self._pools, self._listings.board, clock)
        self._earnings = EarningsCalendar(home / "earnings", markets["US"], self._pools["nasdaq"], clock)
        self._refused: LRUCache[str, tuple[NextcloseError, datetime]] = LRUCache(10_000)
        self._lock = threading.Lock()

    def get(
        self, text: str, as_of: date | None = None, *, whole: bool = False, permit: Permit = always
    ) -> Prices | Pending[Prices]:
        wanted = parse(text, self.markets)
        again = partial(self.get, as_of=as_of, whole=whole, permit=permit)
        if isinstance(wanted, str):
            found = self._code_of(wanted)
            if isinstance(found, str):
                return again(found)
            return Pending(found, partial(again, text), partial(self._no_listing_yet, wanted))
        if wanted.provider == "sample":
            return sample(wanted)
        # KT, NAVER and S-Oil look like US symbols, and are names of Korean companies.
        may_be_a_name = wanted.market.name == "US" and wanted.is_stock and split_market(text)[0] is None
        pool = self._pools["krx" if wanted.market.name == "KRX" else "yahoo"]

        def read() -> Cached | None:
            cached = self._cache.read(wanted, whole=whole or as_of is not None)
            return cached and cached.at(self._clock())

        def settle(cached: Cached | None, refusal: BaseException | None) -> Prices:
            if cached is None:
                raise refusal or pool.overdue(wanted.code)
            return self._earnings.attached(self._prices(cached, as_of, may_be_a_name, refusal))

        def resume(cached: Cached | None, refusal: BaseException | None) -> Prices | Pending[Prices]:
            is_unknown = may_be_a_name and isinstance(refusal, UnknownTickerError)
            needs_listing = is_unknown or (cached and (may_be_a_name or _board_matters(cached.bars)))
            if needs_listing and (listing := self._listings.first_download()):
                return Pending(listing, partial(resume, cached, refusal), partial(settle, cached, refusal))
            if is_unknown and (entry := self._listings.named(wanted.code)):
                return again(entry.ticker)
            return settle(cached, refusal)

        cached = read()
        if cached and (self._clock() < cached.fresh_until or _is_settled(cached, as_of)):
            # Its download waited for the listing already, if the board mattered.
            return resume(cached, None) if may_be_a_name else settle(cached, None)
        try:
            self._refuse_if_just_refused(wanted)
            future = pool.submit(wanted.code, partial(self._refresh, wanted), permit)
        except NextcloseError as refusal:
            return resume(cached, refusal)
        if may_be_a_name:
            self._listings.first_download()  # beside the prices, so that neither waits for the other
        return Pending(
            future, lambda: resume(read(), future.exception()), lambda: settle(read(), pool.overdue(wanted.code))
        )

    def quote(self, ticker: Ticker, permit: Permit = always) -> Offer | Notice | Pending[Offer | Notice]:
        return self._quotes.get(ticker, permit)

    def with_earnings(self, series: list[Prices]) -> list[Prices]:
        return list(map(self._earnings.attached, series))

    def with_new_earnings(self, prices: Prices) -> Prices | Pending[Prices]:
        return self._earnings.refreshed(prices)

    def with_columns(self, columns: tuple[str, ...]) -> ProviderSource:
        return self  # providers send prices alone

    def members(self, universe: str, *, by_size: bool = False) -> list[Listed]:
        name = universe if universe == "S&P500" else "KRX"
        for future in self._listings.refresh((name,)):
            if (failure := future.exception()) and not self._listings.entries(name):
                raise failure
        if by_size and self._listings.is_blank(name):
            raise SourceUnavailableError(
                f"The KRX listing has no market values yet to rank {universe} by: ask later.", 600, reason="no_listing"
            )
        return [entry for entry in self._listings.entries(name) if universe in (name, entry.board)]

    def listing_under_way(self) -> Future[None] | None:
        waiting = [future for future in self._listings.refresh(listings.ALL) if not future.done()]
        return waiting[0] if waiting and not self._listings.entries("KRX") else None

    def listed(self) -> list[Listed]:
        entries = [entry for name in listings.ALL for entry in self._listings.entries(name)]
        return [*entries, *_UNLISTED, *LISTED_SAMPLES]

    def traded_values(self, codes: Sequence[str]) -> dict[str, float]:
        return {}  # the listings have market values

    def universes(self) -> list[str]:
        return ["KOSPI:50", "KOSDAQ:50", "KOSPI:200", "KOSDAQ:150", "S&P500", "KOSPI", "KOSDAQ"]

    def timetable(self, market: Market) -> Market:
        return market

    def newest_days(self) -> dict[str, date]:
        return self._cache.newest_days(self.markets)

    def watch(self) -> Callable[[], bool]:
        return lambda: True  # a provider's refusals run out by the clock

    def warm(self) -> None:
        self._cache.warm(self.markets)

    def close(self) -> None:
        close(self._pools.values())

    def _code_of(self, name: str) -> str | Future[None]:
        attempts = self._listings.refresh(listings.KOREAN)
        waiting = [future for future in attempts if not future.done()]
        if entry := self._listings.named(name):
            return entry.ticker
        if waiting:
            return waiting[0]
        if not self._listings.entries("KRX"):
            self._no_listing_yet(name)
        raise UnknownTickerError(f"No Korean stock is named {name}: give its code, or search /v1/tickers.", ticker=name)

    def _no_listing_yet(self, name: str) -> Prices:
        raise SourceUnavailableError(
            f"The KRX listing is not at hand to look up {name}: give its code instead.", 60, reason="no_listing"
        )

    def _refuse_if_just_refused(self, ticker: Ticker) -> None:
        with self._lock:
            refusal, moment = self._refused.get(ticker.code, (None, None))
        if refusal and is_recent(moment, self._clock(), timedelta(seconds=refusal.retry_after or _UNKNOWN_SECONDS)):
            raise refusal.again()

    def _refresh(self, ticker: Ticker, ask: Ask) -> None:
        try:
            with self._cache.lock(ticker).acquire(timeout=2 * self._limits.seconds):
                stored, now = self._cache.stored(ticker), self._clock()
                if stored and now < stored.fresh_until and not is_ahead(stored.metadata.fetched_at, now):
                    return  # another process got there first
                if ticker.market.name == "KRX":
                    on_its_board = replace(ticker, board=self._listings.board(ticker.code))
                    self._cache.write(*self._krx.download(on_its_board, stored, now))
                else:
                    self._cache.write(*self._yahoo.download(ticker, stored, now, ask))
        except Timeout as error:
            raise BusyError(
                f"Another process is downloading {ticker.code}: ask again shortly.",
                RETRY_SECONDS,
                reason="downloading",
                ticker=ticker.code,
            ) from error
        except OSError as error:
            raise SourceUnavailableError(f"The price cache cannot be written ({error.strerror}).", 60) from error
        except (UnknownTickerError, SourceUnavailableError) as refusal:
            with self._lock:
                self._refused[ticker.code] = refusal.again(), self._clock()
            raise

    def _prices(self, cached: Cached, as_of: date | None, may_be_a_name: bool, failure: BaseException | None) -> Prices:
        bars, complete_to = cached.bars, cached.metadata.complete_to
        ticker, notices = bars.ticker, list(cached.notices)
        due = min(as_of or date.max, ticker.market.last_final_day(self._clock()))
        if stale := complete_to < due and ticker.market.days_between(complete_to, due) > 0:
            newest = max(complete_to, bars.last_day)
            if (behind := ticker.market.days_between(newest, due)) > MAX_STALE_DAYS:
                raise failure or SourceUnavailableError(
                    f"The prices that {cached.metadata.source} gives for {ticker.code} end on {newest}, "
                    f"{behind} trading days ago: ask again later, or give that day as as_of.",
                    int(RECHECK_LATE_PROVIDER.total_seconds()),
                    reason="ends_early",
                    ticker=ticker.code,
                    last_trade=newest,
                )
            notices.append(stale_notice(bars.until(due), complete_to))
        if unofficial := cached.metadata.unofficial:
            recent = bars.until(due).dates[-_RECENT:].tolist()
            if doubtful := sorted({*unofficial} & {*recent}):
                stale |= doubtful[-1] == recent[-1]
                notices.append(_unofficial_notice(doubtful))
        if may_be_a_name and (namesake := self._listings.named(ticker.code)):
            notices.append(same_name(ticker.code, namesake.ticker))
        if ticker.is_krx_stock and (board := self._listings.board(ticker.code)):
            bars = bars.described(board=board)
        path, seen, fetched_at = cached.path, cached.seen, cached.metadata.fetched_at
        settled, same_listing = _is_settled(cached, as_of), self._listings.watch()
        lifetime = cached.fresh_until - fetched_at

        def is_current() -> bool:
            is_fresh = settled or is_recent(fetched_at, self._clock(), lifetime)
            return is_fresh and signature(path) == seen and same_listing()

        return Prices(
            bars,
            cached.metadata.source,
            is_current=is_current,
            complete_to=complete_to,
            fetched_at=fetched_at,
            fresh_until=cached.fresh_until,
            stale=stale,
            notices=tuple(notices),
            unofficial=unofficial,
        )


def _is_settled(cached: Cached, as_of: date | None) -> bool:
    """Whether a past day needs no newer download. That a missing day had no trade is never settled."""
    if as_of is None or as_of > cached.metadata.complete_to:
        return False
    day = np.datetime64(cached.bars.ticker.market.on_or_before(as_of))
    is_official = not any(each <= as_of for each in cached.metadata.unofficial)
    return is_official and (day in cached.bars.dates or day < cached.bars.dates[0])


def _unofficial_notice(days: list[date]) -> Notice:
    which = f"{len(days)} days up to {days[-1]}" if len(days) > 1 else str(days[0])
    message = f"The official close of {which} could not be had. The price in its place may be the after-market's."
    return Notice("unofficial_close", message, {"days": days})


def _board_matters(bars: Bars) -> bool:
    """Only moves near KONEX's narrower limit make the listing worth waiting for."""
    closes = bars.close[-250:]
    return bars.ticker.is_krx_stock and bool((np.abs(np.diff(closes)) > 0.12 * closes[:-1]).any())
