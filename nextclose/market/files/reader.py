"""The one reader behind files, uploads, a request's own bars and local sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePath

import pandas as pd

from nextclose.market.bars import Bars
from nextclose.market.calendars import Market, Markets
from nextclose.market.files.identity import day_in, unstamped
from nextclose.market.files.rows import Rows, rows_of
from nextclose.market.files.series import piece_of, series
from nextclose.market.files.tables import MAX_FILE_BYTES, Table, read_table
from nextclose.refusals import TooLarge, UnreadableFile

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def read_file(content: bytes, name: str, markets: Markets, market: Market | None = None, limited: bool = True) -> Bars:
    """One ticker's daily prices, within the stated limits."""
    with naming(name):
        rows = rows_of(read_table(content, limited=limited), name[:100], label_of(name, markets), markets, market)
        if len(rows.labels) > 1:
            raise UnreadableFile(
                f"it holds several tickers ({rows.labels[0]}, {rows.labels[1]}, ...): "
                "send one, or serve the table with NEXTCLOSE_SOURCE."
            )
    return series([piece_of(rows, 0)], markets, market)


def read_path(path: Path, markets: Markets, market: Market | None = None) -> Bars:
    limited = path.suffix.lower() != ".parquet"
    with naming(path.name):
        content = content_of(path, MAX_FILE_BYTES + 1 if limited else -1)
    return read_file(content, path.name, markets, market, limited)


def read_frame(frame: pd.DataFrame, name: str, label: str, markets: Markets, market: Market | None = None) -> Bars:
    """One ticker's rows, in any order, under the headings Date and COLUMNS."""
    with naming(name):
        rows = rows_of(Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1))), name, label, markets, market)
    return series([piece_of(rows, 0)], markets, market)


def read_source_file(path: Path, markets: Markets) -> Rows:
    """Every series of a file of any size."""
    with naming(path.name):
        table = read_table(content_of(path), limited=False)
        # A vendor's table of one day may have that day in its name alone.
        if "Date" not in table.columns and "Ticker" in table.columns and (day := day_in(path.name)):
            table = replace(table, columns=table.columns.assign(Date=day))
        return rows_of(table, path.name, label_of(path.name, markets), markets)


def label_of(name: str, markets: Markets) -> str:
    """What a file's name says of its series."""
    return unstamped(stem(name), markets)


def stem(name: str) -> str:
    path = PurePath(name)
    return path.stem if path.suffix.lower() in SUFFIXES else path.name


def content_of(path: Path, most: int = -1) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise UnreadableFile(f"it cannot be opened ({error.strerror}).") from error


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Says which file a refusal is about."""
    try:
        yield
    except (UnreadableFile, TooLarge) as refusal:
        raise type(refusal)(f"{name[:100]}: {refusal}") from refusal
