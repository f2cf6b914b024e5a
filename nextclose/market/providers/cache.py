"""Downloaded prices on disk: one Parquet file a ticker, replaced whole."""

import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache
from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, ValidationError

from nextclose.market.bars import COLUMNS, LOOKBACK, Bars
from nextclose.market.calendars import Market, Markets
from nextclose.market.tickers import Ticker, symbol
from nextclose.refusals import SourceUnavailable
from nextclose.storage import Signature, atomically, signature

FORMAT = 1
_ROWS_IN_MEMORY = 4_000_000  # the tails of the whole KRX market, in about 190 MB
_LOCKS = 1024
RECHECK_LATE_PROVIDER = timedelta(minutes=10)


class _Format(BaseModel):
    format: int = FORMAT


class Provenance(_Format):
    fetched_at: datetime
    complete_to: date
    name: str | None = None
    currency: str | None = None


@dataclass(frozen=True)
class Cached:
    bars: Bars
    provenance: Provenance
    path: Path
    seen: Signature
    fresh_until: datetime


class PriceCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tails: LRUCache[str, Cached] = LRUCache(_ROWS_IN_MEMORY, lambda cached: len(cached.bars))
        self._lock = threading.Lock()

    def path(self, ticker: Ticker) -> Path:
        return self._folder / f"{quote(ticker.code, safe='')}.parquet"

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
        cached = _load(path, ticker, seen) if seen else None
        if cached and not whole:
            tail = cached.bars[-LOOKBACK:]
            cached = replace(cached, bars=Bars(tail.ticker, tail.dates.copy(), tail.values.copy()))
            with self._lock:
                self._tails[ticker.code] = cached
        return cached

    def warm(self, markets: Markets) -> None:
        """Reads as many tails as memory is allowed to hold."""
        for path in self._folder.glob("*.parquet"):
            if self._tails.currsize + LOOKBACK > _ROWS_IN_MEMORY:
                return
            if ticker := symbol(unquote(path.stem), markets):
                with suppress(SourceUnavailable):  # said when that ticker is asked for
                    self.read(ticker, whole=False)

    def write(self, bars: Bars, provenance: Provenance) -> None:
        columns = {"Date": bars.dates, **dict(zip(COLUMNS, bars.values, strict=True))}
        table = pa.table(columns, metadata={"nextclose": provenance.model_dump_json()})
        with atomically(self.path(bars.ticker)) as scratch:
            pq.write_table(table, scratch, write_page_checksum=True, use_dictionary=False)


def _load(path: Path, ticker: Ticker, seen: Signature) -> Cached | None:
    try:
        file = pq.ParquetFile(pa.BufferReader(path.read_bytes()), page_checksum_verification=True)
        stored = file.metadata.metadata[b"nextclose"]
        if _Format.model_validate_json(stored).format > FORMAT:
            raise SourceUnavailable(
                f"The cached prices of {ticker.code} are in a newer format: upgrade nextclose.", 3600
            )
        provenance = Provenance.model_validate_json(stored)
        table = file.read(use_threads=False)
        values = np.array([table[column].to_numpy() for column in COLUMNS])
        dates = table["Date"].to_numpy()
    except (pa.ArrowException, OSError, KeyError, TypeError, UnicodeError, ValidationError):
        return None
    described = replace(ticker, name=ticker.name or provenance.name, currency=provenance.currency or ticker.currency)
    return Cached(Bars(described, dates, values), provenance, path, seen, _fresh_until(ticker.market, provenance))


def _fresh_until(market: Market, provenance: Provenance) -> datetime:
    next_close = market.next_final(provenance.fetched_at)
    is_behind = provenance.complete_to < market.last_final_day(provenance.fetched_at)
    return min(provenance.fetched_at + RECHECK_LATE_PROVIDER, next_close) if is_behind else next_close
