"""The one reader behind files, uploads, a request's own bars and local sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

import pandas as pd

from nextclose.errors import NextcloseError, TooLargeError, UnreadableFileError, unless_refused
from nextclose.market.bars import Bars
from nextclose.market.calendars import Market, Markets
from nextclose.market.stack import AT_ONCE
from nextclose.market.tickers import normalise
from nextclose.sources.files.frames import table_of
from nextclose.sources.files.headers import CovariateNames
from nextclose.sources.files.identity import day_in, unstamped
from nextclose.sources.files.layout import UNNAMED
from nextclose.sources.files.rows import Rows, rows_of
from nextclose.sources.files.series import piece_of, series_of
from nextclose.sources.files.tables import MAX_FILE_BYTES, read_table

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
Series = dict[str, Bars | NextcloseError]  # by label


def read_file(
    content: bytes, name: str, markets: Markets, market: Market | None = None, columns: CovariateNames = ()
) -> Bars:
    """One ticker's daily prices, within the stated limits. `columns` are the user's own that are wanted too."""
    with naming(name):
        rows = rows_of(read_table(content, columns, limited=True), name[:100], label_of(name, markets), markets, market)
        if len(rows.labels) > 1:
            raise UnreadableFileError(
                f"it holds several tickers ({rows.labels[0]}, {rows.labels[1]}, ...): "
                "send one, or give its path to the command or the library.",
                reason="several_tickers",
            )
    return unless_refused(*series_of([[piece_of(rows, 0)]], markets, market))


def read_table_file(path: Path, markets: Markets, market: Market | None = None, columns: CovariateNames = ()) -> Series:
    """One ticker's or many, within the stated limits unless it is Parquet."""
    limited, label = path.suffix.lower() != ".parquet", label_of(path.name, markets)
    with naming(path.name):
        table = read_table(content_of(path, MAX_FILE_BYTES + 1 if limited else -1), columns, limited=limited)
        rows = rows_of(table, path.name[:100], label, markets, market)
    return _each_series(rows, markets, market)


def read_frame(
    frame: "pd.DataFrame | pd.Series[Any]",
    name: str,
    markets: Markets,
    market: Market | None = None,
    columns: CovariateNames = (),
) -> Series:
    """`name` is the ticker of a frame that does not say, or empty."""
    with naming(place := name or "DataFrame"):
        rows = rows_of(
            table_of(frame, columns, is_named=bool(name)),
            place,
            normalise(name) or UNNAMED,
            markets,
            market,
            keeps_ids=True,
        )
    return _each_series(rows, markets, market)


def _each_series(rows: Rows, markets: Markets, market: Market | None) -> Series:
    found: Series = {}
    taken = set(map(str, rows.ids or ()))
    pieces = [[piece_of(rows, label)] for label in range(len(rows.labels))]
    lots = (pieces[start : start + AT_ONCE] for start in range(0, len(pieces), AT_ONCE))
    read = chain.from_iterable(series_of(lot, markets, market) for lot in lots)
    for key, bars in zip(rows.ids or rows.labels, read, strict=True):
        if (
            rows.ids and isinstance(bars, Bars) and (code := bars.ticker.code) != key
        ):  # two spellings of one code are two series
            bars = bars.described(own_id=key, code=str(key) if code in taken else code)
            taken.add(code)
        found[str(key)] = bars
    return found


def read_source_file(path: Path, markets: Markets, columns: CovariateNames = ()) -> Rows:
    """Every series of a file of any size."""
    with naming(path.name):
        table = read_table(content_of(path), columns, limited=False)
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
        raise UnreadableFileError(f"it cannot be opened ({error.strerror}).") from error


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Says which file a refusal is about."""
    try:
        yield
    except (UnreadableFileError, TooLargeError) as refusal:
        raise refusal.about(name[:100]) from refusal
