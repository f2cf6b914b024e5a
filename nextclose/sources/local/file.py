"""One version of one of the source's files, read at most once."""

import csv
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from nextclose.errors import TooLargeError, UnreadableFileError
from nextclose.market.calendars import Market, Markets
from nextclose.market.earnings import Announcement
from nextclose.market.tickers import Ticker, normalise
from nextclose.sources.files import headers
from nextclose.sources.files.earnings import read_earnings
from nextclose.sources.files.grids import decode, split_lines
from nextclose.sources.files.identity import is_among_words, named
from nextclose.sources.files.layout import HEADER_WITHIN
from nextclose.sources.files.reader import content_of, label_of, naming, read_source_file, stem
from nextclose.sources.files.rows import Rows, label_from
from nextclose.sources.files.tables import parquet_roles
from nextclose.storage import Signature

Content = TypeVar("Content")

_PEEKED_BYTES = 8192


def _read_once(read: Callable[["File"], Content]) -> cached_property[Content | UnreadableFileError]:
    """A refusal is kept in place of the content. A source's file that is too large is no fault of the request."""

    def content_or_refusal(file: "File") -> Content | UnreadableFileError:
        try:
            return read(file)
        except UnreadableFileError as refusal:
            return refusal.with_traceback(None)
        except (TooLargeError, csv.Error) as error:
            return UnreadableFileError(str(error))

    return cached_property(content_or_refusal)


@dataclass(eq=False)
class File:
    path: Path
    seen: Signature
    markets: Markets
    columns: tuple[str, ...]
    _closed_by: dict[str, date] = field(default_factory=dict)

    def closed_by(self, market: Market) -> date:
        """The last day that had ended when it was saved. A later row was still moving, and never becomes final."""
        if market.name not in self._closed_by:
            self._closed_by[market.name] = market.at_exchange.last_final_day(self.seen.saved_at)
        return self._closed_by[market.name]

    @cached_property
    def ticker(self) -> Ticker:
        """As far as its name tells."""
        return named(label_of(self.path.name, self.markets), self.markets)

    @cached_property
    def key(self) -> str:
        """Files of one key are joined. Only a date or a copy's number is ignored in a name."""
        label = label_of(self.path.name, self.markets)
        return normalise(label) if is_among_words(label, self.markets) else self.ticker.code

    @_read_once
    def rows(self) -> Rows:
        return read_source_file(self.path, self.markets, self.columns)

    @property
    def is_listing(self) -> bool:
        return stem(self.path.name).lower().endswith("listing")

    @property
    def is_of_earnings(self) -> bool:
        return stem(self.path.name).lower().endswith("earnings")

    @_read_once
    def earnings(self) -> dict[str, list[Announcement]]:
        with naming(self.path.name):
            return read_earnings(content_of(self.path), self.markets)

    @cached_property
    def may_hold_others(self) -> bool:
        """Whether it must be read to learn its tickers. A folder's other files wait until they are asked for."""
        try:
            if self.path.suffix.lower() == ".parquet":
                return "Ticker" in parquet_roles(pq.read_schema(self.path).names)
            if self.path.suffix.lower() == ".xlsx":
                return not self.ticker.is_krx_stock
            start = content_of(self.path, _PEEKED_BYTES)
            # In UTF-16, a line feed's other byte belongs to it.
            whole_lines = start[: start.rfind(b"\n") + 1 + (b"\n\0" in start)] if len(start) == _PEEKED_BYTES else start
            labels = [row["Ticker"] for row in _under_header(decode(whole_lines), "Close") if row["Ticker"]]
        except (pa.ArrowException, OSError, UnreadableFileError, csv.Error):
            return False  # refused by name when it is asked for
        return any(named(label_from(label), self.markets).code != self.ticker.code for label in labels)

    @_read_once
    def listing(self) -> dict[str, dict[str, str]]:
        """Each code's name and board."""
        with naming(self.path.name):
            if not (rows := _under_header(decode(content_of(self.path)), "Name")):
                raise UnreadableFileError("a listing is a CSV with the columns Code and Name.")
        return {
            named(label_from(row["Ticker"]), self.markets).code: {
                role.lower(): row[role] for role in ("Name", "Board") if row.get(role)
            }
            for row in rows
        }


def _under_header(text: str, beside: str) -> list[dict[str, str]]:
    """The cells, by role, of the whole rows under a header that has a ticker and one other role."""
    for _, lines in split_lines(text):
        for headings in islice(lines, HEADER_WITHIN):
            if {"Ticker", beside} <= (places := headers.roles(headings)).keys():
                whole = (cells for cells in lines if len(cells) > max(places.values()))
                return [{role: cells[place].strip() for role, place in places.items()} for cells in whole]
    return []
