"""From a file's bytes to the columns that matter, still as they were written."""

import csv
import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes

from nextclose.market.files import headers
from nextclose.refusals import Refusal, TooLarge, UnreadableFile

MAX_FILE_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 50_000_000
MAX_ROWS = 100_000
_MAX_COLUMNS = 100  # columns further right are not looked at
_HEADER_WITHIN = 50
# A table of figures has too few letters to choose among all encodings: ₩ in UTF-8 passes for Cyrillic.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp949", "cp1252"]
_NO_HEADER = (
    f"no header row with a closing price was found in the first {_HEADER_WITHIN} lines: "
    "head the columns Date and Close, and optionally Open, High, Low and Volume."
)


@dataclass(frozen=True)
class Table:
    columns: pd.DataFrame  # named by role, indexed by line number
    # Whether 1,234 and 1.234 are known to mean what they do in English and Korean.
    decimal_point_usual: bool = True
    ticker: str | None = None  # from a `Ticker` line under the header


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


def _text(content: bytes, limited: bool) -> Table:
    decoded = from_bytes(content, cp_isolation=_ENCODINGS).best()
    if decoded is None:
        raise UnreadableFile("this is not text, a workbook or Parquet: save it as CSV in UTF-8.")
    text = str(decoded)
    if not text.strip():
        raise UnreadableFile("the file is empty.")
    try:
        for separator in ",;\t|":
            lines = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
            if table := _below_header(lines, limited, decimal_point_usual=separator == ","):
                return table
    except csv.Error as error:
        raise UnreadableFile(f"the text is not a table ({error}): check its quotation marks.") from error
    raise UnreadableFile(_NO_HEADER)


def _workbook(content: bytes, limited: bool) -> Table:
    import openpyxl  # slow to import, and rarely needed

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if limited and sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TooLarge(f"the workbook unpacks to over {MAX_UNPACKED_BYTES:,} bytes: save it as CSV.")
        tables = {}
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some sites write a wrong size
            cells = sheet.iter_rows(max_col=_MAX_COLUMNS, values_only=True)
            if table := _below_header(cells, limited, decimal_point_usual=True):
                tables[sheet.title] = table
            if len(tables) > 1:
                raise UnreadableFile(f"the sheets {' and '.join(tables)} both hold prices: keep one.")
    except Refusal:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise UnreadableFile("this is a zip file but not a readable .xlsx workbook: save it again.") from error
    if not tables:
        raise UnreadableFile(_NO_HEADER)
    return tables.popitem()[1]


def _parquet(content: bytes) -> Table:
    try:
        names = pq.read_schema(pa.BufferReader(content)).names
        # As dictionaries, a ticker that is repeated on every row is held once.
        file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=names)
        found = headers.roles([name.replace("__index_level_0__", "Date") for name in names])
        if not {"Date", "Close"} <= found.keys():
            raise UnreadableFile("a Parquet file needs columns named Date and Close.")
        wanted = file.read([names[place] for place in found.values()]).rename_columns(list(found))
        frame = wanted.to_pandas(ignore_metadata=True, date_as_object=False, split_blocks=True)
    except (pa.ArrowException, OSError, KeyError) as error:
        raise UnreadableFile("the Parquet file is damaged: save it again.") from error
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)))


def _below_header(rows: Iterable[Sequence[object]], limited: bool, decimal_point_usual: bool) -> Table | None:
    numbered = enumerate(rows, start=1)
    for _, cells in islice(numbered, _HEADER_WITHIN):
        headings = [str(cell or "")[:100] for cell in cells[:_MAX_COLUMNS]]
        found = headers.roles(headings)
        if "Close" not in found:
            continue
        # An unnamed first column is pandas' index, and yfinance heads its dates `Price`.
        if "Date" not in found and 0 not in found.values() and headings[0].strip().lower() in ("", "price"):
            found["Date"] = 0
        if "Date" in found:
            headers.require_one_close(headings, found["Close"])
            korean = any("가" <= letter <= "힣" for letter in headings[found["Close"]])
            frame = _columns(numbered, found, len(cells), limited)
            named = frame["Close"][frame["Date"].str.lower() == "ticker"]
            return Table(frame, decimal_point_usual or korean, next(iter(named), None))
        if len(found) > 2:
            raise UnreadableFile(
                "it has no date column, like a list of many stocks on one day: "
                "export one stock's daily history, with a column headed Date."
            )
    return None


def _columns(
    numbered: Iterator[tuple[int, Sequence[object]]], found: dict[str, int], width: int, limited: bool
) -> pd.DataFrame:
    lines, records = [], []
    for line, cells in numbered:
        if limited and line > MAX_ROWS + _HEADER_WITHIN:
            raise TooLarge(f"the file has over {MAX_ROWS:,} rows: send one ticker's daily prices.")
        record = [
            "" if place >= len(cells) or cells[place] is None else str(cells[place])[:100].strip()
            for place in found.values()
        ]
        if record[0][:1].isdigit() and any(str(cell).strip() for cell in cells[width:]):
            raise UnreadableFile(f"line {line} has more cells than the header: put numbers that hold commas in quotes.")
        if any(record):
            lines.append(line)
            records.append(record)
    return pd.DataFrame(records, index=lines, columns=list(found), dtype="str")
