"""From the bytes of a text or a workbook to rows of cells."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from charset_normalizer import from_bytes

from nextclose.errors import NextcloseError, TooLargeError, UnreadableFileError

MAX_UNPACKED_BYTES = 50_000_000
MAX_WORKBOOK_TAGS = 2_000_000  # an empty cell takes one, and a filled one two
MAX_COLUMNS = 100  # columns further right are not looked at
# Among all encodings, or in small samples, CP949 with ▲ and ▼ passes for Cyrillic or Chinese.
_ENCODINGS, _SAMPLED_BYTES = ["utf_8", "utf_16", "cp949", "cp932", "gb18030", "cp1252"], 4096
Lines = Iterable[Sequence[object]]


def is_workbook(content: bytes) -> bool:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableFileError(
            "this is an old .xls or a locked workbook: save it as .xlsx or CSV.", reason="file_kind"
        )
    if re.search(rb"(?i)<(!doctype|html|table|\?xml)\b", content[:2000].replace(b"\0", b"")) and content[:2] != b"PK":
        raise UnreadableFileError(
            "this is a web page, as some sites send under the name .xls: open it in Excel, and save it as .xlsx.",
            reason="web_page",
        )
    return content.startswith(b"PK\x03\x04")


@contextmanager
def grids(content: bytes) -> Iterator[Iterable[tuple[str, Lines]]]:
    """Each way to see a file as rows of cells, with its separator: a workbook's sheets, or a text's."""
    if is_workbook(content):
        with sheets_of(content, limited=True) as sheets:
            yield ((",", lines_of(sheet)) for sheet in sheets)
    else:
        with as_a_table():
            yield split_lines(decode(content))


def too_many_cells(line: int) -> UnreadableFileError:
    return UnreadableFileError(
        f"line {line} has more cells than the header: put numbers that hold commas in quotes.",
        reason="too_many_cells",
        line=line,
    )


def decode(content: bytes) -> str:
    if (decoded := from_bytes(content, chunk_size=_SAMPLED_BYTES, cp_isolation=_ENCODINGS).best()) is None:
        raise UnreadableFileError(
            "this is not text, a workbook or Parquet: save it as CSV in UTF-8.", reason="file_kind"
        )
    return str(decoded)


def split_lines(text: str) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """The text's rows under each separator in turn."""
    for separator in ",;\t|":
        yield separator, csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


@contextmanager
def as_a_table() -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise UnreadableFileError(
            f"the text is not a table ({error}): check its quotation marks.", reason="quotes"
        ) from error


@contextmanager
def sheets_of(content: bytes, limited: bool) -> Iterator[list[Any]]:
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


def lines_of(sheet: Any) -> Lines:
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


def text_of(cell: object) -> str:
    return "" if cell is None else str(cell)[:100].strip()
