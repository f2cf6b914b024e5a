"""The tables in a file's rows of cells: each one's header, of one line or two, and its rows."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nextclose.errors import TooLargeError
from nextclose.market.holdings import MAX_POSITIONS
from nextclose.sources.files import grids
from nextclose.sources.holdings import words

_MOST_LINES = 10 * MAX_POSITIONS
LABELS, AMOUNTS = (
    {"Code", "Name", "Label", "Isin"},
    {"Balance", "Shares", "Value", "Amount", "Position", "Long", "Filled"},
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if not words.MISSING.fullmatch(cell)]

    @property
    def has_numbers(self) -> bool:
        return any(map(words.NUMBER.fullmatch, self.cells))


@dataclass(frozen=True)
class Section:
    headings: list[str]  # none, where they are not those of holdings
    above: list[Row]  # the lines since the last row of figures
    rows: list[Row] = field(default_factory=list)


def widest_header(rows: list[Row]) -> int:
    """The most headings that any line has."""
    return max((sum(bool(_roles(cell)) for cell in row.cells) for row in rows[:200] if not row.has_numbers), default=0)


def sections_of(rows: list[Row]) -> list[Section]:
    sections, stacked, place = [Section([], [])], False, 0
    while place < len(rows):
        row, current = rows[place], sections[-1]
        if not row.has_numbers and len(row.filled) > 1 and (header := _header(rows[place : place + 8], current)):
            headings, height, stacked = header
            above = current.rows[:] if len(sections) == 1 else _titles_at_the_end(current.rows)
            del current.rows[len(current.rows) - len(above) :]
            sections.append(Section(headings, above, [] if headings else [row]))
            place += height
            continue
        place += 1
        if stacked and row.has_numbers + len(row.filled) > 1:
            lower = rows[place] if place < len(rows) and _is_second_line(rows[place], current) else Row(0, [])
            half = len(current.headings) // 2
            row, place = Row(row.line, _padded(row.cells, half) + _padded(lower.cells, half)), place + bool(lower.line)
        if current.headings and any(cell[:1].isdigit() for cell in row.cells[len(current.headings) :]):
            raise grids.too_many_cells(row.line)
        current.rows.append(Row(row.line, _padded(row.cells, len(current.headings) or len(row.cells))))
    return sections[1:]


def rows_of(lines: Iterable[Sequence[object]]) -> list[Row]:
    rows = []
    for line, cells in enumerate(lines, start=1):
        if line > _MOST_LINES:
            raise TooLargeError(f"it has over {_MOST_LINES:,} lines.", most=_MOST_LINES, unit="rows")
        texts = [
            " ".join(unicodedata.normalize("NFKC", grids.text_of(cell)).split()) for cell in cells[: grids.MAX_COLUMNS]
        ]
        if any(texts):
            rows.append(Row(line, texts))
    return rows


def _padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]


def _titles_at_the_end(rows: list[Row]) -> list[Row]:
    """Lines of one cell just above a header are its title, and not the last table's footer."""
    count = next((back for back, row in enumerate(reversed(rows)) if len(row.filled) > 1), len(rows))
    return rows[len(rows) - count :]


def _roles(heading: str) -> set[str]:
    return {found[0] for holds_numbers in (True, False) if (found := words.role_of(heading, holds_numbers))}


def heads_holdings(headings: Sequence[str]) -> bool:
    roles = list(map(_roles, headings))
    labels, amounts = ({place for place, own in enumerate(roles) if own & wanted} for wanted in (LABELS, AMOUNTS))
    return bool(labels and amounts and len(labels | amounts) > 1)


def _header(rows: list[Row], current: Section) -> tuple[list[str], int, bool] | None:
    """The headings that start at the first row, the lines that they take, and whether each holding takes two."""
    upper, lower = rows[0].cells, rows[1].cells if len(rows) > 1 and not rows[1].has_numbers else []
    is_a_note = any(cell.endswith(":") for cell in upper) or (lower and rows[1].line > rows[0].line + 1)
    if (
        sum(bool(_roles(cell)) or cell.startswith("(") for cell in lower) > 1
        and any(map(_roles, upper))
        and not is_a_note
    ):
        width = max(len(upper), len(lower))
        upper, lower = _padded(upper, width), _padded(lower, width)
        if heads_holdings(upper + lower) and _are_stacked(upper, lower, rows[2:]):
            return upper + lower, 2, True
        joined, group = [], ""
        for above, below in zip(upper, lower, strict=True):
            group = above or group  # a merged cell is saved in its first column
            joined.append(f"{group} {below}".strip() if below else above)
        if heads_holdings(joined):
            return joined, 2, False
    if heads_holdings(upper):
        return upper, 1, False
    # Words where the last table had its figures head another, unless they are in a stock's own row.
    amounts = [cell for cell, heading in zip(upper, current.headings, strict=False) if _roles(heading) & AMOUNTS]
    is_worded = any(not words.MISSING.fullmatch(cell) for cell in amounts) or "Header" in upper
    is_another = current.headings and is_worded and any(map(_roles, upper)) and not words.SYMBOL.fullmatch(upper[0])
    return ([], 1, False) if is_another and not words.TOTAL.fullmatch(rows[0].filled[0]) else None


def _shape(cell: str) -> int:
    tests = words.MISSING, words.NUMBER, words.SYMBOL
    return next((shape for shape, test in enumerate(tests) if test.fullmatch(cell)), len(tests))


def _label_place(headings: Sequence[str]) -> int:
    return next((place for place, heading in enumerate(headings) if _roles(heading) & LABELS), 0)


def _are_stacked(upper: list[str], lower: list[str], body: list[Row]) -> bool:
    """Both lines head figures of their own, and the first column alternates, as a name does with a code."""
    place = _label_place(upper)
    both = sum(
        bool(words.role_of(above, True) and words.role_of(below, True))
        for above, below in zip(upper, lower, strict=True)
    )
    shapes = [_shape(_padded(row.cells, place + 1)[place]) for row in body if len(row.filled) > 1]
    differ = [first != second for first, second in zip(shapes[::2], shapes[1::2], strict=False)]
    return both > 0 and 2 * sum(differ) > len(differ)


def _is_second_line(row: Row, section: Section) -> bool:
    """A total may take one line only, and the next holding then follows at once."""
    half, place = len(section.headings) // 2, _label_place(section.headings)
    if not section.rows or not (shape := _shape(_padded(row.cells, half)[place % half])):
        return True
    seconds = {_shape(each.cells[half + place % half]) for each in section.rows[:20]}
    return shape in seconds or shape != _shape(section.rows[0].cells[place])
