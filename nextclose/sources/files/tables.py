"""From a file's bytes to the columns that matter, still as they were written."""

import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, dropwhile, islice

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nextclose.errors import TooLargeError, UnreadableFileError
from nextclose.sources.files import headers, layout
from nextclose.sources.files.frames import table_of
from nextclose.sources.files.grids import (
    MAX_COLUMNS,
    Lines,
    as_a_table,
    decode,
    is_workbook,
    lines_of,
    sheets_of,
    split_lines,
    text_of,
    too_many_cells,
)
from nextclose.sources.files.headers import CovariateNames
from nextclose.sources.files.layout import Table

MAX_FILE_BYTES = 20_000_000
MAX_ROWS = 100_000
_MAX_CELLS = 2_000_000
_MAX_TICKERS = 5000  # side by side in a text file
_NO_HEADER = (
    f"no header row with a closing price was found in the first {layout.HEADER_WITHIN} lines: head the "
    "columns Date and Close, and optionally Open, High, Low and Volume, and save the file in UTF-8."
)

Finder = Callable[[layout.Head], layout.Layout | None]
_FINDERS: tuple[Finder, ...] = layout.by_fields_and_tickers, layout.by_headings, layout.by_tickers, layout.by_values


def read_table(content: bytes, columns: CovariateNames, *, limited: bool) -> Table:
    """`limited` applies the limits for one series; an operator's own long table has none."""
    if limited and len(content) > MAX_FILE_BYTES:
        raise TooLargeError(
            f"the file is over {MAX_FILE_BYTES:,} bytes: send fewer rows or columns.", most=MAX_FILE_BYTES, unit="bytes"
        )
    if content.startswith(b"PAR1"):
        if limited:  # what a Parquet file unpacks to cannot be known beforehand
            raise UnreadableFileError(
                "Parquet is read only from a local file named .parquet: send CSV or a workbook.", reason="file_kind"
            )
        return _parquet(content, columns)
    return (_workbook if is_workbook(content) else _text)(content, columns, limited)


def _text(content: bytes, columns: CovariateNames, limited: bool) -> Table:
    text = decode(content)
    if not text.strip():
        raise UnreadableFileError("the file is empty.", reason="no_rows")
    with as_a_table():
        for find in _FINDERS:
            for separator, lines in split_lines(text):
                if table := _laid_out(lines, find, columns, limited, may_be_cut=text[-1] not in "\r\n"):
                    return replace(table, separator=separator)
    raise UnreadableFileError(_NO_HEADER, reason="no_header")


def _workbook(content: bytes, columns: CovariateNames, limited: bool) -> Table:
    with sheets_of(content, limited) as sheets:
        for find in _FINDERS:
            tables = {}
            for sheet in sheets:
                if table := _laid_out(lines_of(sheet), find, columns, limited, most_columns=MAX_COLUMNS):
                    tables[sheet.title] = table
                if len(tables) > 1:
                    raise UnreadableFileError(
                        f"the sheets {' and '.join(tables)} both hold prices: keep one.", reason="several_sheets"
                    )
            if tables:
                return tables.popitem()[1]
    raise UnreadableFileError(_NO_HEADER, reason="no_header")


def parquet_roles(names: Sequence[str]) -> dict[str, int]:
    return headers.roles([name.replace("__index_level_0__", "Date") for name in names])


def _parquet(content: bytes, columns: CovariateNames) -> Table:
    try:
        schema = pq.read_schema(pa.BufferReader(content))
        names, found = schema.names, parquet_roles(schema.names)
        if not {"Date", "Close"} <= found.keys():
            return table_of(pd.read_parquet(io.BytesIO(content)), columns)
        found |= headers.covariate_places(names, columns)
        # As dictionaries, a ticker that is repeated on every row is held once.
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=names)
        headings = [names[place] for place in found.values()]
        wanted = file.read(list(dict.fromkeys(headings))).select(headings).rename_columns(list(found))
        frame = wanted.to_pandas(ignore_metadata=True, date_as_object=False, split_blocks=True)
    except (pa.ArrowException, OSError, KeyError) as error:
        raise UnreadableFileError("the Parquet file is damaged: save it again.") from error
    return Table(frame.rename_axis("row"))


def _unpadded(cells: Sequence[object]) -> list[object]:
    """A workbook's rows are filled up to the columns that are read."""
    return list(dropwhile(lambda cell: cell is None, reversed(cells)))[::-1]


def _laid_out(
    lines: Lines, find: Finder, columns: CovariateNames, limited: bool, may_be_cut: bool = False, most_columns: int = 0
) -> Table | None:
    lines = iter(lines)
    first = list(islice(lines, layout.HEADER_WITHIN + layout.SAMPLE_ROWS))
    widest = _MAX_TICKERS + 2 if find in (layout.by_tickers, layout.by_fields_and_tickers) else MAX_COLUMNS
    if (found := find([[text_of(cell) for cell in _unpadded(cells[:widest])] for cells in first])) is None:
        return None
    if found.by_ticker and found.width >= min(widest, most_columns or widest):
        raise TooLargeError(f"it has over {found.width - 2:,} tickers side by side: save it as Parquet.")
    if found.skipped and not found.by_ticker:
        own = headers.covariate_places([text_of(cell) for cell in first[found.skipped - 1][:widest]], columns)
        found = replace(found, places=found.places | own)
    places = list(range(found.width) if found.by_ticker else found.places.values())
    numbers, last_width = [], found.width
    records: list[list[str]] = []
    for line, cells in enumerate(chain(first[found.skipped :], lines), start=found.skipped + 1):
        if limited and (line > MAX_ROWS + layout.HEADER_WITHIN or len(records) * len(places) > _MAX_CELLS):
            raise TooLargeError(
                f"the file has over {MAX_ROWS:,} rows or {_MAX_CELLS:,} cells: send less, or use Parquet.",
                most=MAX_ROWS,
                unit="rows",
            )
        record = [text_of(cells[place]) if place < len(cells) else "" for place in places]
        if not any(record):
            continue
        if len(cells) > found.width and record[0][:1].isdigit() and any(map(text_of, cells[found.width :])):
            raise too_many_cells(line)
        numbers.append(line)
        records.append(record)
        last_width = len(cells)
    frame = pd.DataFrame(records, index=numbers, columns=places if found.by_ticker else list(found.places), dtype="str")
    if found.by_ticker:
        return Table(layout.long_from_fields(frame[found.places["Date"]], frame, found.by_ticker))
    is_cut = may_be_cut and found.places["Close"] + 1 == last_width < found.width
    title = "\n".join(" ".join(map(text_of, cells[:widest])) for cells in first[: found.skipped - bool(found.headings)])
    return Table(frame, found.headings, cut_line=numbers[-1] if is_cut else None, title=title)
