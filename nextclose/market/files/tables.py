"""From a file's bytes to the columns that matter, still as they were written."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, dropwhile, islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes

from nextclose.errors import NextcloseError, TooLargeError, UnreadableFileError
from nextclose.market.files import headers, layout
from nextclose.market.files.frames import table_of
from nextclose.market.files.headers import Columns
from nextclose.market.files.layout import Table

MAX_FILE_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_WORKBOOK_TAGS = 2_000_000  # an empty cell takes one, and a filled one two
MAX_ROWS = 100_000
_MAX_CELLS = 2_000_000
MAX_COLUMNS = 100  # columns further right are not looked at
_MAX_TICKERS = 5000  # side by side in a text file
_NO_HEADER = (
    f"no header row with a closing price was found in the first {layout.HEADER_WITHIN} lines: head the "
    "columns Date and Close, and optionally Open, High, Low and Volume, and save the file in UTF-8."
)

Lines = Iterable[Sequence[object]]
Finder = Callable[[layout.Head], layout.Layout | None]
_FINDERS: tuple[Finder, ...] = layout.by_headings, layout.by_tickers, layout.by_values


def read_table(content: bytes, columns: Columns, *, limited: bool) -> Table:
    """`limited` applies the limits for one series; an operator's own long table has none."""
    if limited and len(content) > MAX_FILE_BYTES:
        raise TooLargeError(
            f"the file is over {MAX_FILE_BYTES:,} bytes: send fewer rows or columns.", most=MAX_FILE_BYTES
        )
    if content.startswith(b"PAR1"):
        if limited:  # what a Parquet file unpacks to cannot be known beforehand
            raise UnreadableFileError(
                "Parquet is read only from a local file named .parquet: send CSV or a workbook.", reason="file_kind"
            )
        return _parquet(content, columns)
    return (_workbook if is_workbook(content) else _text)(content, columns, limited)


def is_workbook(content: bytes) -> bool:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableFileError(
            "this is an old .xls or a locked workbook: save it as .xlsx or CSV.", reason="file_kind"
        )
    return content.startswith(b"PK\x03\x04")


@contextmanager
def grids(content: bytes) -> Iterator[Iterable[tuple[str, Lines]]]:
    """Each way to see a file as rows of cells, with its separator: a workbook's sheets, or a text's."""
    if is_workbook(content):
        with _sheets(content, limited=True) as sheets:
            yield ((",", _rows_of(sheet)) for sheet in sheets)
    else:
        with _as_a_table():
            yield split_lines(decode(content))


def too_many_cells(line: int) -> UnreadableFileError:
    return UnreadableFileError(
        f"line {line} has more cells than the header: put numbers that hold commas in quotes.",
        reason="too_many_cells",
        line=line,
    )


def decode(content: bytes) -> str:
    if (decoded := from_bytes(content).best()) is None:
        raise UnreadableFileError(
            "this is not text, a workbook or Parquet: save it as CSV in UTF-8.", reason="file_kind"
        )
    return str(decoded)


def split_lines(text: str) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """The text's rows under each separator in turn."""
    for separator in ",;\t|":
        yield separator, csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _text(content: bytes, columns: Columns, limited: bool) -> Table:
    text = decode(content)
    if not text.strip():
        raise UnreadableFileError("the file is empty.", reason="no_rows")
    with _as_a_table():
        for find in _FINDERS:
            for separator, lines in split_lines(text):
                if table := _laid_out(lines, find, columns, limited, may_be_cut=text[-1] not in "\r\n"):
                    return replace(table, separator=separator)
    raise UnreadableFileError(_NO_HEADER, reason="no_header")


@contextmanager
def _as_a_table() -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise UnreadableFileError(
            f"the text is not a table ({error}): check its quotation marks.", reason="quotes"
        ) from error


def _workbook(content: bytes, columns: Columns, limited: bool) -> Table:
    with _sheets(content, limited) as sheets:
        for find in _FINDERS:
            tables = {}
            for sheet in sheets:
                if table := _laid_out(_rows_of(sheet), find, columns, limited, most_columns=MAX_COLUMNS):
                    tables[sheet.title] = table
                if len(tables) > 1:
                    raise UnreadableFileError(
                        f"the sheets {' and '.join(tables)} both hold prices: keep one.", reason="several_sheets"
                    )
            if tables:
                return tables.popitem()[1]
    raise UnreadableFileError(_NO_HEADER, reason="no_header")


@contextmanager
def _sheets(content: bytes, limited: bool) -> Iterator[list[Any]]:
    import openpyxl  # slow to import, and rarely needed

    try:
        if limited:
            _refuse_a_bloated_workbook(content)
        yield openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
    except NextcloseError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise UnreadableFileError(
            "this is a zip file but not a readable .xlsx workbook: save it again.", reason="file_kind"
        ) from error


def _rows_of(sheet: Any) -> Lines:
    sheet.reset_dimensions()  # some sites write a wrong size
    rows: Lines = sheet.iter_rows(max_col=MAX_COLUMNS, values_only=True)
    return rows


def _refuse_a_bloated_workbook(content: bytes) -> None:
    """Before any of it is parsed: a cell takes four bytes in the file, and ten times that in memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TooLargeError(f"the workbook unpacks to over {MAX_UNPACKED_BYTES:,} bytes: save it as CSV.")
        tags = 0
        for member in archive.infolist():
            with archive.open(member) as part:
                while chunk := part.read(1_000_000):
                    tags += chunk.count(b"<") - chunk.count(b"</")
                    if tags > MAX_WORKBOOK_TAGS:
                        raise TooLargeError(
                            "the workbook has over a million cells, empty ones included: save it as CSV."
                        )


def parquet_roles(names: Sequence[str]) -> dict[str, int]:
    return headers.roles([name.replace("__index_level_0__", "Date") for name in names])


def _parquet(content: bytes, columns: Columns) -> Table:
    try:
        schema = pq.read_schema(pa.BufferReader(content))
        names, found = schema.names, parquet_roles(schema.names)
        if not {"Date", "Close"} <= found.keys():
            return table_of(pd.read_parquet(io.BytesIO(content)), columns)
        found |= headers.own_places(names, columns)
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


def text_of(cell: object) -> str:
    return "" if cell is None else str(cell)[:100].strip()


def _laid_out(
    lines: Lines, find: Finder, columns: Columns, limited: bool, may_be_cut: bool = False, most_columns: int = 0
) -> Table | None:
    lines = iter(lines)
    first = list(islice(lines, layout.HEADER_WITHIN + layout.SAMPLE_ROWS))
    widest = _MAX_TICKERS + 2 if find is layout.by_tickers else MAX_COLUMNS
    if (found := find([[text_of(cell) for cell in _unpadded(cells[:widest])] for cells in first])) is None:
        return None
    if found.is_wide and found.width >= min(widest, most_columns or widest):
        raise TooLargeError(f"it has over {found.width - 2:,} tickers side by side: save it as Parquet.")
    if found.skipped and not found.is_wide:
        own = headers.own_places([text_of(cell) for cell in first[found.skipped - 1][:widest]], columns)
        found = replace(found, places=found.places | own)
    places, numbers, last_width = list(found.places.values()), [], found.width
    records: list[list[str]] = []
    for line, cells in enumerate(chain(first[found.skipped :], lines), start=found.skipped + 1):
        if limited and (line > MAX_ROWS + layout.HEADER_WITHIN or len(records) * len(places) > _MAX_CELLS):
            raise TooLargeError(
                f"the file has over {MAX_ROWS:,} rows or {_MAX_CELLS:,} cells: send less, or use Parquet.",
                most=MAX_ROWS,
            )
        record = [text_of(cells[place]) if place < len(cells) else "" for place in places]
        if not any(record):
            continue
        if len(cells) > found.width and record[0][:1].isdigit() and any(map(text_of, cells[found.width :])):
            raise too_many_cells(line)
        numbers.append(line)
        records.append(record)
        last_width = len(cells)
    frame = pd.DataFrame(records, index=numbers, columns=list(found.places), dtype="str")
    if found.is_wide:
        return Table(layout.long_from_wide(frame["Date"], {"Close": frame.drop(columns="Date")}))
    is_cut = may_be_cut and found.places["Close"] + 1 == last_width < found.width
    return Table(frame, found.headings, cut_line=numbers[-1] if is_cut else None)
