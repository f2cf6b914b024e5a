"""The source behind NEXTCLOSE_SOURCE. A file is read again when it changes."""

import threading
from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import lru_cache, partial
from pathlib import Path

from nextclose.errors import InvalidRequestError, NextcloseError, UnknownTickerError
from nextclose.market.bars import Notice
from nextclose.market.calendars import Market, Markets
from nextclose.market.clock import Clock, is_recent
from nextclose.market.lateness import stale_notice
from nextclose.market.prices import Prices
from nextclose.market.quotes import no_quote
from nextclose.market.tickers import Ticker, parse, split_market
from nextclose.sources.local.catalogue import Catalogue
from nextclose.sources.local.file import File
from nextclose.sources.local.watch import Files, Watch
from nextclose.sources.samples import LISTED_SAMPLES, sample
from nextclose.sources.source import Listed, Permit, always, same_name

_LARGEST = 200


class LocalSource:
    downloads = False

    def __init__(self, paths: Sequence[Path], markets: Markets, clock: Clock, columns: tuple[str, ...] = ()) -> None:
        for path in paths:
            if not path.exists():
                raise InvalidRequestError(f"NEXTCLOSE_SOURCE names {path}, which does not exist.")
        self.markets, self._clock, self._columns = markets, clock, columns
        # Each holds the tables once more, so only those who ask for columns pay for them.
        self._wider = lru_cache(maxsize=2)(partial(LocalSource, paths, markets, clock))
        self._given, self._watch = {str(path) for path in paths}, Watch(paths)
        self._lock = threading.Lock()
        self._seen: Files = {}
        self._files: dict[str, File] = {}
        self._catalogue = Catalogue([], self._given, markets)
        self._of_earnings = self._seen, self._catalogue

    def get(self, text: str, as_of: date | None = None, *, whole: bool = False, permit: Permit = always) -> Prices:
        wanted = parse(text, self.markets)
        if isinstance(wanted, Ticker) and wanted.provider == "sample":
            return sample(wanted)
        stated, spelled = split_market(text)
        key = wanted.code if isinstance(wanted, Ticker) else wanted
        catalogue, seen = self._current(self._catalogue.newest_file(key))
        suspect = catalogue.newest_file(key)
        prices, now = _look_up(catalogue, [key, spelled], stated), self._clock()
        lifetime = prices.bars.ticker.market.at_exchange.next_final(now) - now
        return _as_of_now(
            prices, now, as_of, lambda: self._watch.files(suspect) is seen and is_recent(now, self._clock(), lifetime)
        )

    def quote(self, ticker: Ticker, permit: Permit = always) -> Notice:
        return no_quote("no_source", "A source of files has none: send your own.")

    def with_earnings(self, series: list[Prices]) -> list[Prices]:
        # Its tables need not be read for a caller who brings their own, so these files have a catalogue apart.
        read_from, catalogue = self._of_earnings
        if (seen := self._watch.files()) is not read_from:
            files = (File(Path(path), seen[path], self.markets, ()) for path in seen)
            catalogue = Catalogue([each for each in files if each.is_of_earnings], (), self.markets)
            self._of_earnings = seen, catalogue
        return list(map(catalogue.with_earnings, series))

    def with_new_earnings(self, prices: Prices) -> Prices:
        return prices

    def with_columns(self, columns: tuple[str, ...]) -> "LocalSource":
        return self._wider(columns) if columns else self

    def members(self, universe: str, *, by_size: bool = False) -> list[Listed]:
        own = self._current()[0].listed
        market = "US" if universe == "S&P500" else universe
        return [entry for entry in own if universe == "LOCAL" or market in (entry.market, entry.board)]

    def listed(self) -> list[Listed]:
        return [*self.members("LOCAL"), *LISTED_SAMPLES]

    def traded_values(self, codes: Sequence[str]) -> dict[str, float]:
        return self._current()[0].traded_values(codes)

    def universes(self) -> list[str]:
        counts = {name: len(self.members(name)) for name in ("KRX", "KOSPI", "KOSDAQ", "US", "LOCAL")}
        names = [name for name, count in counts.items() if count]
        return [*(f"{name}:{_LARGEST}" for name in names if counts[name] > _LARGEST), *names]

    def listing_under_way(self) -> None:
        """A local listing is read with the files."""

    def timetable(self, market: Market) -> Market:
        return market.at_exchange

    def newest_days(self) -> dict[str, date]:
        newest: dict[str, date] = {}
        for prices in self._current()[0].likely_newest():
            bars = prices.bars.until(prices.bars.ticker.market.at_exchange.last_final_day(self._clock()))
            if bars.priced.any():
                name = bars.ticker.market.name
                newest[name] = max(newest.get(name, date.min), bars[bars.priced].last_day)
        return newest

    def watch(self) -> Callable[[], bool]:
        seen = self._watch.files()
        return lambda: self._watch.files() is seen

    def warm(self) -> None:
        self.listed()

    def close(self) -> None:
        """Nothing is held open."""

    def _current(self, suspect: str | None = None) -> tuple[Catalogue, Files]:
        with self._lock:
            if (seen := self._watch.files(suspect)) is not self._seen:
                kept = {path: file for path, file in self._files.items() if seen.get(path) == file.seen}
                self._files = {
                    path: kept.get(path) or File(Path(path), seen[path], self.markets, self._columns) for path in seen
                }
                self._catalogue, self._seen = Catalogue(self._files.values(), self._given, self.markets), seen
            return self._catalogue, seen


def _as_of_now(prices: Prices, now: datetime, as_of: date | None, is_current: Callable[[], bool]) -> Prices:
    """Without rows from after the clock's time, and stale if one is due."""
    market = prices.bars.ticker.market
    closed = market.at_exchange.last_final_day(now)
    bars, complete_to = prices.bars.until(closed), prices.complete_to and min(prices.complete_to, closed)
    due, late = min(as_of or closed, closed), []
    if complete_to and complete_to < due and market.days_between(complete_to, due):
        late.append(stale_notice(bars.until(due), complete_to))
    return Prices(
        bars,
        prices.source,
        is_current,
        complete_to,
        prices.fetched_at,
        stale=bool(late),
        notices=(*prices.notices, *late),
    )


def _look_up(catalogue: Catalogue, keys: list[str], stated: str | None) -> Prices:
    """A code comes before a company's name, unless the request states the other's market."""
    namesake = catalogue.codes_by_name.get(keys[0])
    for key in filter(catalogue.__contains__, [*keys, *filter(None, [namesake])]):
        if isinstance(prices := catalogue.prices(key), NextcloseError):
            raise prices.again()
        market = prices.bars.ticker.market.name
        if stated is None and market == "US" and namesake not in (None, key):
            return prices._replace(notices=(*prices.notices, same_name(key, str(namesake))))
        if stated in (None, market):
            return prices
    cause = next((f" One of them cannot be read. {refusal}" for refusal in catalogue.unreadable), "")
    if names := catalogue.names_with(keys[0]):
        cause = f" It is only a part of the name of {' and '.join(names[:3])}: ask for a whole name, or rename a file."
    raise UnknownTickerError(f"{keys[0]} is not among the files that NEXTCLOSE_SOURCE names.{cause}", ticker=keys[0])
