"""Prices from the operator's own files, folders and long tables. Nothing is downloaded."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nextclose.market.bars import Bars
from nextclose.market.calendars import Markets
from nextclose.market.files import headers
from nextclose.market.files.identity import code_in
from nextclose.market.files.reader import SUFFIXES, read_source_file, stem
from nextclose.market.samples import LISTED_SAMPLES, sample
from nextclose.market.source import Clock, Listed, Permit, Prices, always
from nextclose.market.tickers import Ticker, normalise, parse
from nextclose.refusals import InvalidRequest, Refusal, UnknownTicker, UnreadableFile
from nextclose.storage import Signature, signature


@dataclass
class _File:
    path: Path
    seen: Signature | None = None
    series: dict[str, Prices | Refusal] = field(default_factory=dict)


class LocalSource:
    """A file is read again when it changes. The first path that has a ticker answers for it."""

    def __init__(self, paths: Sequence[Path], markets: Markets, clock: Clock) -> None:
        for path in paths:
            if not path.exists():
                raise InvalidRequest(f"NEXTCLOSE_SOURCE names {path}, which does not exist.")
        self.markets = markets
        self._paths = paths
        self._clock = clock
        self._lock = threading.RLock()
        self._seen: list[Signature | None] = []
        self._files: dict[Path, _File] = {}
        self._places: dict[str, tuple[_File, str]] = {}  # by code, name and file name
        self._listed: dict[str, Listed] = {}

    def get(self, text: str, as_of: date | None = None, *, whole: bool = False, permit: Permit = always) -> Prices:
        wanted = parse(text, self.markets)
        if isinstance(wanted, Ticker) and wanted.provider == "sample":
            return sample(wanted)
        key = wanted.code if isinstance(wanted, Ticker) else wanted
        with self._lock:
            self._index()
            file, label = self._places.get(key, (None, ""))
            series = self._read(file) if file else {}
            # A file named for its one ticker may spell that ticker another way inside.
            is_named_for_it = file and len(series) == 1 and label == stem(file.path.name)
            prices = next(iter(series.values())) if is_named_for_it else series.get(label)
            # A change to any path can put another file in front of this one.
            watched = [*zip(self._paths, self._seen, strict=True), *([(file.path, file.seen)] if file else [])]
        if prices is None:
            raise UnknownTicker(f"{key} is not among the files that NEXTCLOSE_SOURCE names.{self._unreadable()}")
        if isinstance(prices, Refusal):
            raise type(prices)(prices.detail)
        if prices.fetched_at and (now := self._clock()) < prices.fetched_at:
            # Saved later than the clock says it is: nothing from after the clock's time may show.
            final = prices.bars.ticker.market.last_final_day(now)
            complete_to = prices.complete_to and min(prices.complete_to, final)
            return replace(prices, bars=prices.bars.until(final), complete_to=complete_to, is_current=lambda: False)
        return replace(prices, is_current=lambda: all(signature(path) == seen for path, seen in watched))

    def members(self, universe: str) -> list[Listed]:
        own = [entry for entry in self.listed() if entry not in LISTED_SAMPLES]
        market = "US" if universe == "S&P500" else universe
        return [entry for entry in own if universe == "LOCAL" or market in (entry.market, entry.board)]

    def listed(self) -> list[Listed]:
        with self._lock:
            self._index()
            return [*self._listed.values(), *LISTED_SAMPLES]

    def listing_under_way(self) -> None:
        """A local listing is read with the files."""

    def warm(self) -> None:
        self.listed()

    def close(self) -> None:
        """Nothing is held open."""

    def _unreadable(self) -> str:
        """A table that cannot be read may be why a ticker is missing."""
        named = (file.series.get(stem(path.name)) for path in self._paths if (file := self._files.get(path)))
        return next((f" One of them cannot be read. {each}" for each in named if isinstance(each, Refusal)), "")

    def _index(self) -> None:
        seen = [signature(path) for path in self._paths]
        if seen == self._seen:
            return
        files: dict[Path, _File] = {}
        places: dict[str, tuple[_File, str]] = {}
        listed: dict[str, Listed] = {}
        known: dict[str, dict[str, Any]] = {}
        for path, is_table in self._walk():
            if stem(path.name).lower().endswith("listing"):
                known |= _read_listing(path)
                continue
            files[path] = file = self._files.get(path) or _File(path)
            for label, prices in (self._read(file) if is_table else {stem(path.name): None}).items():
                ticker = prices.bars.ticker if isinstance(prices, Prices) else code_in(label, self.markets)
                code, name = (ticker.code, ticker.name) if ticker else (normalise(label), None)
                listed.setdefault(code, Listed(code, name, ticker.market.name if ticker else "OTHER"))
                places.setdefault(code, (file, label))
                places.setdefault(normalise(label), (file, label))
        listed |= {code: replace(listed[code], **known[code]) for code in known.keys() & listed.keys()}
        for entry in listed.values():
            places.setdefault(normalise(entry.name or entry.ticker), places[entry.ticker])
        self._files, self._places, self._listed, self._seen = files, places, listed, seen
        for file in files.values():
            self._name(file)

    def _walk(self) -> Iterator[tuple[Path, bool]]:
        """Each file, and whether it must be opened to learn what it holds."""
        for path in self._paths:
            if not path.is_dir():
                yield path, True
                continue
            for child in sorted(path.iterdir()):
                if child.suffix.lower() in SUFFIXES and not child.name.startswith((".", "~$")):
                    yield child, _is_long_table(child)

    def _read(self, file: _File) -> dict[str, Prices | Refusal]:
        seen = signature(file.path)
        if seen is None:
            return {}
        if seen != file.seen:
            try:
                series = read_source_file(file.path, self.markets)
            except UnreadableFile as refusal:
                series = {stem(file.path.name): refusal}
            file.series, file.seen = self._finished(series, file.path, seen), seen
            self._name(file)
        return file.series

    def _finished(self, series: dict[str, Bars | Refusal], path: Path, seen: Signature) -> dict[str, Prices | Refusal]:
        # A bar that was still moving when the file was saved never becomes final.
        saved = datetime.fromtimestamp(seen.modified_ns / 1e9, UTC)
        good = {label: bars for label, bars in series.items() if isinstance(bars, Bars)}
        finals = {m: m.last_final_day(saved) for m in {b.ticker.market for b in good.values()}}
        ends = dict.fromkeys(finals, date.min)
        for bars in good.values():
            ends[bars.ticker.market] = max(ends[bars.ticker.market], bars.last_day)
        prices: dict[str, Prices | Refusal] = {k: v for k, v in series.items() if isinstance(v, Refusal)}
        for label, bars in good.items():
            market = bars.ticker.market
            complete_to = min(ends[market], finals[market]) if len(series) > 1 else None
            finished = Prices.finished(bars, finals[market], "file")
            prices[label] = replace(finished, complete_to=complete_to, fetched_at=saved)
        return prices

    def _name(self, file: _File) -> None:
        for label, prices in file.series.items():
            if isinstance(prices, Prices) and (entry := self._listed.get(prices.bars.ticker.code)) and entry.name:
                bars = replace(prices.bars, ticker=replace(prices.bars.ticker, name=entry.name))
                file.series[label] = replace(prices, bars=bars)


def _is_long_table(path: Path) -> bool:
    try:
        return path.suffix.lower() == ".parquet" and "Ticker" in headers.roles(pq.read_schema(path).names)
    except (pa.ArrowException, OSError):
        return False  # refused by name when it is asked for


def _read_listing(path: Path) -> dict[str, dict[str, str | None]]:
    try:
        rows = pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")
        return {row["Code"].zfill(6): {"name": row["Name"], "board": row.get("Market")} for row in rows}
    except (ValueError, KeyError) as error:
        raise UnreadableFile(f"{path.name}: a listing is a UTF-8 CSV with the columns Code and Name.") from error
