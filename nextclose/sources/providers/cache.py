"""Downloaded prices on disk: one Parquet file a ticker."""

import threading
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, ValidationError

from nextclose.errors import SourceUnavailableError
from nextclose.market.bars import COLUMNS, LOOKBACK, Bars, Covariate, Notice
from nextclose.market.calendars import AFTER_MARKET_FROM, Markets
from nextclose.market.cleaning import FROZEN_DAYS, MIN_DAYS
from nextclose.market.clock import is_ahead
from nextclose.market.fx_closes import with_real_closes
from nextclose.market.joining import join
from nextclose.market.tickers import Ticker, symbol
from nextclose.storage import Signature, atomically, is_reserved, patiently, signature

FORMAT = 2
_ROWS_IN_MEMORY = 4_500_000  # the tails of the whole KRX market, in about 215 MB
_LOCKS = 1024
_SAMPLED = 20
RECHECK_LATE_PROVIDER = timedelta(minutes=10)
_QUICK_RETRIES, _MOST_DOUBLINGS = 3, 3


class _Format(BaseModel):
    format: int = FORMAT


class Metadata(_Format):
    fetched_at: datetime
    complete_to: date
    name: str | None = None
    currency: str | None = None
    next_open: float | None = None  # of the day after the last row
    source: str = ""  # the provider of the last close
    retries: int = 0  # downloads since the first one after that close
    unofficial: list[date] = []  # KRX days whose rows may hold trades of the after-market
    unconfirmed: list[date] = []  # and those whose close rests on one provider
    dividends: dict[date, float] | None = None
    yahoo_symbol: str | None = None


class Stored(NamedTuple):
    """A file's content: the rows as the provider gave them."""

    bars: Bars
    metadata: Metadata

    @property
    def fresh_until(self) -> datetime:
        market, fetched_at = self.bars.ticker.market, self.metadata.fetched_at
        next_close, due = market.next_final(fetched_at), market.last_final_day(fetched_at)
        # That a stock did not trade is a guess at first, and so is that a short reply is all there is.
        is_awaited = 0 < market.days_between(self.bars.last_day, due) < FROZEN_DAYS or len(self.bars) < MIN_DAYS
        if self.metadata.format == 1 and self.metadata.unofficial:
            return fetched_at
        if is_awaited or self.metadata.complete_to < due or self.bars.last_day in self.metadata.unofficial:
            doublings = min(max(0, self.metadata.retries - _QUICK_RETRIES), _MOST_DOUBLINGS)
            return min(fetched_at + RECHECK_LATE_PROVIDER * (1 << doublings), next_close)
        return next_close


@dataclass(frozen=True)
class Cached:
    """A file's prices, ready to serve."""

    bars: Bars
    notices: tuple[Notice, ...]
    metadata: Metadata
    path: Path
    seen: Signature
    fresh_until: datetime

    def at(self, now: datetime) -> "Cached":
        """A download made while the clock ran ahead is not fresh, and may have taken an unfinished day for final."""
        if not is_ahead(self.metadata.fetched_at, now):
            return self
        bars = self.bars[: max(1, len(self.bars) - 1)]
        metadata = self.metadata.model_copy(update={"complete_to": bars.last_day})
        return replace(self, bars=bars, metadata=metadata, fresh_until=now)


def as_served(bars: Bars, next_open: float | None) -> tuple[Bars, tuple[Notice, ...]]:
    """Stored rows, with what is known of their provider."""
    if bars.ticker.provider == "yahoo":  # its closes are adjusted for splits already
        with np.errstate(all="ignore"):
            bars = replace(bars, changes=np.diff(np.log(bars.close), prepend=np.nan))
    return with_real_closes(bars, next_open)


def read_stored(path: Path, ticker: Ticker) -> Stored | None:
    """None if the file is absent or damaged."""
    try:
        content = patiently(path.read_bytes)
    except FileNotFoundError:
        return None
    except OSError as error:  # taken for absent, it would be overwritten and its old days lost
        raise SourceUnavailableError(
            f"The cached prices of {ticker.code} cannot be read ({error.strerror}).", 5
        ) from error
    try:
        file = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True)
        written = file.metadata.metadata[b"nextclose"]
        if _Format.model_validate_json(written).format > FORMAT:
            raise SourceUnavailableError(
                f"The cached prices of {ticker.code} are in a newer format: upgrade nextclose.", 3600
            )
        metadata = Metadata.model_validate_json(written)
        table = file.read(use_threads=False)
        values = np.array([table[column].to_numpy() for column in COLUMNS])
        dates = table["Date"].to_numpy()
    except (pa.ArrowException, OSError, KeyError, TypeError, UnicodeError, ValidationError):
        return None
    described = replace(
        ticker,
        market=ticker.market.with_weekdays_of(dates),
        name=ticker.name or metadata.name,
        currency=metadata.currency or ticker.currency,
    )
    bars = Bars(described, dates, values)
    return Stored(bars, _from_format_1(bars, metadata) if metadata.format == 1 else metadata)


def _from_format_1(bars: Bars, metadata: Metadata) -> Metadata:
    """It has Naver's rows as they came. They are kept until a download replaces them."""
    is_doubtful = (bars.dates >= np.datetime64(AFTER_MARKET_FROM)) & (bars.volume > 0) & bars.ticker.is_krx_stock
    facts = {"source": bars.ticker.provider or "", "unofficial": bars.dates[is_doubtful].tolist()}
    return metadata.model_copy(update=facts)


class PriceCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tails: LRUCache[str, Cached] = LRUCache(_ROWS_IN_MEMORY, lambda cached: len(cached.bars))
        self._lock = threading.Lock()
        # Format 1 also has files under the names that Windows reserves.
        for path in [path for path in folder.glob("*.parquet") if is_reserved(path.name)]:
            with suppress(OSError):  # another process got there first, or the home is read-only
                path.rename(path.with_name(_portable(path.name)))

    def path(self, ticker: Ticker) -> Path:
        return self._folder / _portable(f"{quote(ticker.code, safe='')}.parquet")

    def lock(self, ticker: Ticker) -> BaseFileLock:
        """Held across processes during a download. Tickers share a bounded number of lock files."""
        return FileLock(self._folder / ".locks" / f"{ticker.provider}-{zlib.crc32(ticker.code.encode()) % _LOCKS}")

    def read(self, ticker: Ticker, *, whole: bool) -> Cached | None:
        """None if the file is absent or damaged."""
        with self._lock:
            cached = None if whole else self._tails.get(ticker.code)
        if cached and signature(cached.path) == cached.seen:
            return cached
        path = self.path(ticker)
        seen = signature(path)
        if seen is None or (stored := self.stored(ticker)) is None:
            return None
        bars, notices = as_served(stored.bars, stored.metadata.next_open)
        if (paid := stored.metadata.dividends) is not None:
            bars = replace(
                bars, dividends=Covariate(np.array(list(paid), "datetime64[D]"), np.array(list(paid.values())))
            )
        if not whole:
            bars = bars.last(bars.lookback_rows())
        cached = Cached(bars, notices, stored.metadata, path, seen, stored.fresh_until)
        if not whole:
            with self._lock:
                self._tails[ticker.code] = cached
        return cached

    def stored(self, ticker: Ticker) -> Stored | None:
        return read_stored(self.path(ticker), ticker)

    def merge(self, other: Stored) -> None:
        """Takes in another home's copy. No day of either is lost, and the later download wins a day that both have."""
        with self.lock(other.bars.ticker):
            if own := self.stored(other.bars.ticker):
                older, newer = sorted([other, own], key=lambda each: (each.bars.last_day, each.metadata.fetched_at))
                doubtful = {*older.metadata.unofficial} - {*newer.bars.dates.tolist()} | {*newer.metadata.unofficial}
                metadata = newer.metadata.model_copy(update={"unofficial": sorted(doubtful)})
                other = Stored(join(older.bars, newer.bars), metadata)
            self.write(*other)

    def warm(self, markets: Markets) -> None:
        """Reads as many tails as memory is allowed to hold."""
        for ticker in self._tickers(markets):
            if self._tails.currsize + LOOKBACK > _ROWS_IN_MEMORY:
                return
            with suppress(SourceUnavailableError):  # said when that ticker is asked for
                self.read(ticker, whole=False)

    def newest_days(self, markets: Markets) -> dict[str, date]:
        """By market, from the files that were written last."""
        by_market: dict[str, list[tuple[Signature, Ticker]]] = {}
        for ticker in self._tickers(markets):
            if seen := signature(self.path(ticker)):
                by_market.setdefault(ticker.market.name, []).append((seen, ticker))
        newest: dict[str, date] = {}
        for market, files in by_market.items():
            for _, ticker in sorted(files, key=lambda file: file[0])[-_SAMPLED:]:
                with suppress(SourceUnavailableError):
                    if cached := self.read(ticker, whole=False):
                        newest[market] = max(newest.get(market, date.min), cached.bars.last_day)
        return newest

    def _tickers(self, markets: Markets) -> Iterator[Ticker]:
        return filter(None, (symbol(unquote(path.stem), markets) for path in self._folder.glob("*.parquet")))

    def write(self, bars: Bars, metadata: Metadata) -> None:
        columns = {"Date": bars.dates, **dict(zip(COLUMNS, bars.values, strict=True))}
        table = pa.table(columns, metadata={"nextclose": metadata.model_dump_json()})
        with atomically(self.path(bars.ticker)) as scratch:
            pq.write_table(table, scratch, write_page_checksum=True, use_dictionary=False)


def _portable(name: str) -> str:
    return f"%{ord(name[0]):X}{name[1:]}" if is_reserved(name) else name
