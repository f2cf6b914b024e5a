"""The default source: cached prices while they are fresh, and a download when they are not."""

import threading
from concurrent.futures import Future
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

from cachetools import LRUCache
from filelock import Timeout

from nextclose.market.bars import Notice
from nextclose.market.calendars import Markets
from nextclose.market.providers import listings
from nextclose.market.providers.cache import RECHECK_LATE_PROVIDER, Cached, PriceCache
from nextclose.market.providers.download import Downloader
from nextclose.market.providers.lane import RETRY_SECONDS, Ask, Lane, Limits, Observer
from nextclose.market.samples import LISTED_SAMPLES, sample
from nextclose.market.source import Clock, Listed, Pending, Permit, Prices, always
from nextclose.market.tickers import KRX_INDICES, Ticker, parse
from nextclose.refusals import Busy, Refusal, SourceUnavailable, UnknownTicker
from nextclose.storage import signature

MAX_STALE_DAYS = 10
_REMEMBER_UNKNOWN = timedelta(minutes=5)


class ProviderSource:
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
        names = ("naver", "yahoo", "krx-index", "listings")
        self._lanes = {name: Lane(name, self._limits, clock, observer) for name in names}
        self._downloaders = {name: Downloader(lane, markets) for name, lane in self._lanes.items()}
        self._listings = listings.Listings(home / "listings", markets, self._lanes["listings"], clock)
        self._refused: LRUCache[str, tuple[Refusal, datetime]] = LRUCache(10_000)
        self._lock = threading.Lock()

    def get(
        self, text: str, as_of: date | None = None, *, whole: bool = False, permit: Permit = always
    ) -> Prices | Pending:
        wanted = parse(text, self.markets)
        again = partial(self.get, as_of=as_of, whole=whole, permit=permit)
        if isinstance(wanted, str):
            found = self._code_of(wanted)
            if isinstance(found, str):
                return again(found)
            return Pending(found, partial(again, text), partial(self._no_listing_yet, wanted))
        if wanted.provider == "sample":
            return sample(wanted)
        read = partial(self._cache.read, wanted, whole=whole or as_of is not None)
        cached = read()
        if cached and (self._clock() < cached.fresh_until or (as_of and as_of <= cached.provenance.complete_to)):
            return self._prices(cached, as_of)
        lane = self._lanes[str(wanted.provider)]

        def settle(refusal: BaseException | None) -> Prices:
            if (cached := read()) is None:
                raise refusal or lane.overdue(wanted.code)
            return self._prices(cached, as_of, refusal)

        def resume(refusal: BaseException | None) -> Prices | Pending:
            if isinstance(refusal, UnknownTicker) and wanted.market.name == "US":
                # NAVER and HMM look like US symbols, and are names of Korean companies.
                if entry := self._listings.named(wanted.code):
                    return again(entry.ticker)
                if waiting := [future for future in self._listings.refresh(("KRX",)) if not future.done()]:
                    return Pending(waiting[0], partial(resume, refusal), partial(settle, refusal))
            return settle(refusal)

        try:
            self._refuse_if_just_refused(wanted)
            future = lane.submit(wanted.code, partial(self._refresh, wanted), permit)
        except Refusal as refusal:
            return resume(refusal)
        return Pending(future, lambda: resume(future.exception()), lambda: settle(lane.overdue(wanted.code)))

    def members(self, universe: str) -> list[Listed]:
        name = universe if universe == "S&P500" else "KRX"
        for future in self._listings.refresh((name,)):
            future.result()
        return [entry for entry in self._listings.entries(name) if universe in (name, entry.board)]

    def listing_under_way(self) -> Future[None] | None:
        waiting = [future for future in self._listings.refresh(listings.ALL) if not future.done()]
        return waiting[0] if waiting and not self._listings.entries("KRX") else None

    def listed(self) -> list[Listed]:
        entries = [entry for name in listings.ALL for entry in self._listings.entries(name)]
        return [*entries, *(Listed(code, name, "KRX") for code, name in KRX_INDICES.items()), *LISTED_SAMPLES]

    def warm(self) -> None:
        self._cache.warm(self.markets)

    def close(self) -> None:
        for lane in self._lanes.values():
            lane.close()

    def _code_of(self, name: str) -> str | Future[None]:
        attempts = self._listings.refresh(listings.KOREAN)
        waiting = [future for future in attempts if not future.done()]
        if entry := self._listings.named(name):
            return entry.ticker
        if waiting:
            return waiting[0]
        if not self._listings.entries("KRX"):
            self._no_listing_yet(name)
        raise UnknownTicker(f"No Korean stock is named {name}: give its code, or search /v1/tickers.")

    def _no_listing_yet(self, name: str) -> Prices:
        raise SourceUnavailable(f"The KRX listing is not at hand to look up {name}: give its code instead.", 60)

    def _refuse_if_just_refused(self, ticker: Ticker) -> None:
        with self._lock:
            refusal, until = self._refused.get(ticker.code, (None, None))
        if refusal and until and self._clock() < until:
            raise type(refusal)(refusal.detail, refusal.retry_after)

    def _refresh(self, ticker: Ticker, ask: Ask) -> None:
        try:
            with self._cache.lock(ticker).acquire(timeout=2 * self._limits.seconds):
                cached = self._cache.read(ticker, whole=True)
                if cached and self._clock() < cached.fresh_until:
                    return  # another process got there first
                downloader = self._downloaders[str(ticker.provider)]
                self._cache.write(*downloader.download(ticker, cached, self._clock(), ask))
        except Timeout as error:
            raise Busy(f"Another process is downloading {ticker.code}: ask again shortly.", RETRY_SECONDS) from error
        except OSError as error:
            raise SourceUnavailable(f"The price cache cannot be written ({error.strerror}).", 60) from error
        except (UnknownTicker, SourceUnavailable) as refusal:
            kept = timedelta(seconds=refusal.retry_after) if refusal.retry_after else _REMEMBER_UNKNOWN
            with self._lock:
                self._refused[ticker.code] = type(refusal)(*refusal.args), self._clock() + kept
            raise

    def _prices(self, cached: Cached, as_of: date | None, failure: BaseException | None = None) -> Prices:
        ticker, complete_to = cached.bars.ticker, cached.provenance.complete_to
        due = min(as_of or date.max, ticker.market.last_final_day(self._clock()))
        behind = ticker.market.days_between(complete_to, due) if complete_to < due else 0
        if behind > MAX_STALE_DAYS:
            raise failure or SourceUnavailable(
                f"The prices that {ticker.provider} gives for {ticker.code} end on {complete_to}, "
                f"{behind} trading days ago: ask again later, or give that day as as_of.",
                int(RECHECK_LATE_PROVIDER.total_seconds()),
            )
        notices = []
        if behind:
            notices.append(Notice("stale_prices", f"No prices after {complete_to} could be had from the provider."))
        if ticker.market.name == "US" and (namesake := self._listings.named(ticker.code)):
            message = f"This is the US symbol. The Korean stock named {ticker.code} is {namesake.ticker}."
            notices.append(Notice("same_name", message))
        path, seen, fresh_until = cached.path, cached.seen, cached.fresh_until
        settled = as_of is not None and as_of <= complete_to
        return Prices(
            cached.bars,
            str(ticker.provider),
            is_current=lambda: (settled or self._clock() < fresh_until) and signature(path) == seen,
            complete_to=complete_to,
            fetched_at=cached.provenance.fetched_at,
            fresh_until=fresh_until,
            stale=bool(behind),
            notices=tuple(notices),
        )
