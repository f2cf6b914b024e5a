"""From a file's bytes to the columns that matter, still as they were written."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes

from nextclose.market.files import headers, layout
from nextclose.refusals import Refusal, TooLarge, UnreadableFile

MAX_FILE_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_WORKBOOK_TAGS = 2_000_000  # an empty cell takes one, and a filled one two
MAX_ROWS = 100_000
_MAX_COLUMNS = 100  # columns further right are not looked at
_NO_HEADER = (
    f"no header row with a closing price was found in the first {layout.HEADER_WITHIN} lines: head the "
    "columns Date and Close, and optionally Open, High, Low and Volume, and save the file in UTF-8."
)

Lines = Iterable[Sequence[object]]
Finder = Callable[[layout.Head], layout.Layout | None]


@dataclass(frozen=True)
class Table:
    columns: pd.DataFrame  # named by role, indexed by line number
    headings: dict[str, str] = field(default_factory=dict)  # by role
    separator: str = ","
    cut_line: int | None = None  # the last line, if the file ends within its close

    @property
    def usual_decimal(self) -> str | None:
        """The decimal mark that the file's language suggests, if nothing else about it disagrees."""
        mark = headers.decimal_mark(self.headings.get("Close", ""))
        first_dates = self.columns[:5].get("Date", ())
        is_continental = any(re.match(r"\d\d?\.\d\d?\.\d{4}", str(cell)) for cell in first_dates)
        if mark == ",":
            return mark if is_continental else None
        if mark is None and (self.separator != "," or (is_continental and not self.headings)):
            return None
        return "."


def read_table(content: bytes, *, limited: bool) -> Table:
    """`limited` applies the limits for one series; an operator's own long table has none."""
    if limited and len(content) > MAX_FILE_BYTES:
        raise TooLarge(f"the file is over {MAX_FILE_BYTES:,} bytes: send fewer rows or columns.")
    if content.startswith(b"PAR1"):
        if limited:  # what a Parquet file unpacks to cannot be known beforehand
            raise UnreadableFile("Parquet is read only from a local file named .parquet: send CSV or a workbook.")
        return _parquet(content)
    if content.startswith(b"PK\x03\x04"):
        return _workbook(content, limited)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableFile("this is an old .xls or a locked workbook: save it as .xlsx or CSV.")
    return _text(content, limited)


def decode(content: bytes) -> str:
    if (decoded := from_bytes(content).best()) is None:
        raise UnreadableFile("this is not text, a workbook or Parquet: save it as CSV in UTF-8.")
    return str(decoded)


def split_lines(text: str) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """The text's rows under each separator in turn."""
    for separator in ",;\t|":
        yield separator, csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _text(content: bytes, limited: bool) -> Table:
    text = decode(content)
    if not text.strip():
        raise UnreadableFile("the file is empty.")
    try:
        for find in (layout.by_headings, layout.by_values):
            for separator, lines in split_lines(text):
                if table := _laid_out(lines, find, limited, may_be_cut=text[-1] not in "\r\n"):
                    return replace(table, separator=separator)
    except csv.Error as error:
        raise UnreadableFile(f"the text is not a table ({error}): check its quotation marks.") from error
    raise UnreadableFile(_NO_HEADER)


def _workbook(content: bytes, limited: bool) -> Table:
    import openpyxl  # slow to import, and rarely needed

    with _as_a_workbook():
        if limited:
            _refuse_a_bloated_workbook(content)
        sheets = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
        for find in (layout.by_headings, layout.by_values):
            tables = {}
            for sheet in sheets:
                sheet.reset_dimensions()  # some sites write a wrong size
                if table := _laid_out(sheet.iter_rows(max_col=_MAX_COLUMNS, values_only=True), find, limited):
                    tables[sheet.title] = table
                if len(tables) > 1:
                    raise UnreadableFile(f"the sheets {' and '.join(tables)} both hold prices: keep one.")
            if tables:
                return tables.popitem()[1]
    raise UnreadableFile(_NO_HEADER)


@contextmanager
def _as_a_workbook() -> Iterator[None]:
    try:
        yield
    except Refusal:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise UnreadableFile("this is a zip file but not a readable .xlsx workbook: save it again.") from error


def _refuse_a_bloated_workbook(content: bytes) -> None:
    """Before any of it is parsed: a cell takes four bytes in the file, and ten times that in memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise TooLarge(f"the workbook unpacks to over {MAX_UNPACKED_BYTES:,} bytes: save it as CSV.")
        tags = 0
        for member in archive.infolist():
            with archive.open(member) as part:
                while chunk := part.read(1_000_000):
                    tags += chunk.count(b"<") - chunk.count(b"</")
                    if tags > MAX_WORKBOOK_TAGS:
                        raise TooLarge("the workbook has over a million cells, empty ones included: save it as CSV.")


def parquet_roles(names: Sequence[str]) -> dict[str, int]:
    return headers.roles([name.replace("__index_level_0__", "Date") for name in names])


def _parquet(content: bytes) -> Table:
    try:
        schema = pq.read_schema(pa.BufferReader(content))
        names, found = schema.names, parquet_roles(schema.names)
        dated = (place for place, kind in enumerate(schema.types) if pa.types.is_temporal(kind))
        if "Date" not in found and (place := next(dated, None)) is not None:
            found["Date"] = place
        if "Close" not in found:
            raise UnreadableFile("a Parquet file needs columns named Date and Close.")
        # As dictionaries, a ticker that is repeated on every row is held once.
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=names)
        wanted = file.read([names[place] for place in found.values()]).rename_columns(list(found))
        frame = wanted.to_pandas(ignore_metadata=True, date_as_object=False, split_blocks=True)
    except (pa.ArrowException, OSError, KeyError) as error:
        raise UnreadableFile("the Parquet file is damaged: save it again.") from error
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def _text_of(cell: object) -> str:
    return "" if cell is None else str(cell)[:100].strip()


def _laid_out(lines: Lines, find: Finder, limited: bool, may_be_cut: bool = False) -> Table | None:
    lines = iter(lines)
    first = list(islice(lines, layout.HEADER_WITHIN + layout.SAMPLE_ROWS))
    if (found := find([[_text_of(cell) for cell in cells[:_MAX_COLUMNS]] for cells in first])) is None:
        return None
    places, numbers, records, last_width = list(found.places.values()), [], [], found.width
    for line, cells in enumerate(chain(first[found.skipped :], lines), start=found.skipped + 1):
        if limited and line > MAX_ROWS + layout.HEADER_WITHIN:
            raise TooLarge(f"the file has over {MAX_ROWS:,} rows: send one ticker's daily prices.")
        record = [_text_of(cells[place]) if place < len(cells) else "" for place in places]
        if not any(record):
            continue
        if len(cells) > found.width and record[0][:1].isdigit() and any(map(_text_of, cells[found.width :])):
            raise UnreadableFile(f"line {line} has more cells than the header: put numbers that hold commas in quotes.")
        numbers.append(line)
        records.append(record)
        last_width = len(cells)
    is_cut = may_be_cut and found.places["Close"] + 1 == last_width < found.width
    frame = pd.DataFrame(records, index=numbers, columns=list(found.places), dtype="str")
    return Table(frame, found.headings, cut_line=numbers[-1] if is_cut else None)
