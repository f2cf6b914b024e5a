"""A table's rows, each told apart as a holding, a total, or a line that is not counted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from math import fsum, isclose, isnan, nan

from nextclose.errors import UnreadableFileError
from nextclose.sources.files.dates import is_date
from nextclose.sources.holdings import words
from nextclose.sources.holdings.columns import Columns, Figures
from nextclose.sources.holdings.sections import Row

_MOST_LOTS = 500


@dataclass(eq=False)
class Line:
    row: Row
    place: int  # among the table's rows
    code: str
    name: str
    isin: str
    shares: float  # NaN where it has none
    price: float
    value: float
    stop: float | None
    title: str = ""  # of the part of the table that it is in
    kind: str = "holding"  # or "coin", "total", "title", or "left out"
    action: str | None = None
    ticker: str = ""
    currency: str | None = None  # of its price
    value_currency: str | None = None

    @property
    def label(self) -> str:
        return self.code or self.name or self.isin

    @property
    def is_held(self) -> bool:
        return self.kind in ("holding", "coin")

    @property
    def is_priced(self) -> bool:
        """Cash is listed at 1, and bills at 100."""
        return not isnan(self.price) and self.price not in (1, 100)

    @property
    def has_krx_code(self) -> bool:
        return len(self.code) < 10 and bool(re.search(r"\d{4}[0-9A-Z]{2}", self.code))

    @property
    def kind_of_part(self) -> str | None:
        return words.kind_of(self.title) if len(self.title) < 40 else None

    @property
    def sign(self) -> int:
        is_negative = self.shares < 0 or (self.value < 0 and self.action != "buy")
        return -1 if is_negative or self.action in ("short", "sell") else 1

    def fault(self, cause: str, reason: str = "bad_holding") -> UnreadableFileError:
        return UnreadableFileError(f"line {self.row.line}: {cause}.", reason=reason, line=self.row.line)


def lines_of(columns: Columns) -> list[Line]:
    lines = list(_read(columns))
    classes, sides = _classes(columns), columns.texts("Side", "Action", "Type", "Class")
    title = next((" ".join(row.filled) for row in columns.section.above[-1:] if len(row.filled) == 1), "")
    for line in lines:
        line.title = title
        line.kind = _kind(line, [column[line.place] for column in classes], columns)
        if line.is_held and _is_over(line, columns):
            line.kind = "left out"
        if line.kind == "title":
            title = line.row.filled[0]
        elif line.is_held:
            line.action = _action(line, [column[line.place] for column in sides], columns)
    for place, line in enumerate(lines if "Code" in columns.places else ()):
        if (
            line.is_held
            and not line.code
            and isnan(line.price)
            and _heads_a_group(line, islice(lines, place + 1, None))
        ):
            line.kind = "total"
    return lines if columns.is_of_trades else _without_lots(lines)


def _heads_a_group(line: Line, below: Iterator[Line]) -> bool:
    """As a sector's row does, with the value of the stocks under it."""
    return isclose(fsum(each.value for each in takewhile(lambda each: each.code, below)), line.value, rel_tol=1e-4)


def _read(columns: Columns) -> Iterator[Line]:
    codes, names, labels, isins = (columns.texts(role) for role in ("Code", "Name", "Label", "Isin"))
    for place, row in enumerate(columns.section.rows):
        code, name, label, isin = (own[0][place] if own else "" for own in (codes, names, labels, isins))
        if words.ISIN.fullmatch(code):
            code, isin = "", code
        if words.ISIN.fullmatch(label):
            label, isin = "", label
        is_beside_a_name = name and (words.SYMBOL.fullmatch(label) or words.DERIVATIVE.fullmatch(label))
        if not codes and (is_beside_a_name or (columns.is_indian and re.fullmatch(r"[A-Z&-]+", label))):
            code = label
        shares, price, value = (_at(each, place) for each in (columns.shares, columns.price, columns.value))
        yield Line(row, place, code, name or label, isin, shares, abs(price) or nan, value, columns.stops[place])


def _at(figures: Figures | None, place: int) -> float:
    return float(figures.values[place]) if figures else nan


def _classes(columns: Columns) -> list[list[str]]:
    """Under a vague heading, Cash is a kind of account, unless other cells there name kinds of asset."""
    vague = [column for column in columns.texts("Type") if {words.kind_of(cell) for cell in column} - {None, "cash"}]
    return [*columns.texts("Class"), *vague]


def _kind(line: Line, classes: list[str], columns: Columns) -> str:
    label, has_amount = line.label, not (isnan(line.shares) and isnan(line.value))
    is_symbol = bool(words.SYMBOL.fullmatch(label) or line.isin)
    if not has_amount and len(line.row.filled) == 1 and (not is_symbol or words.kind_of(label)):
        is_remark = re.fullmatch(r"[※*#].*|(\S+ ){4,}.*", line.row.filled[0])
        return "left out" if is_remark else "title"
    # A total's word may stand in any column. A stock's name may hold such a word, but it then has a code.
    marked = [label] if is_symbol else [cell for cell in line.row.filled if isnan(line.price) or cell == label]
    if any(map(words.TOTAL.fullmatch, marked)) and label != "SUM" and (isnan(line.price) or len(label.split()) < 3):
        return "total"
    kinds = list(filter(None, map(words.kind_of, classes)))
    if (kinds[0] if kinds else line.kind_of_part) == "coin":
        return "coin"
    if words.REST.fullmatch(label) or _is_a_contract(line, columns) or _is_no_stock(line, kinds, is_symbol):
        return "left out"
    for figures in (columns.shares, columns.value if isnan(line.shares) else None):
        if figures and figures.unread[line.place] and (is_symbol or not words.SUMMARY.fullmatch(label)):
            raise line.fault(f"{figures.cells[line.place]!r} is not a plain number")
    if not has_amount:
        if len(line.row.filled) == 1 or (is_symbol and not line.row.has_numbers):
            raise line.fault(f"{label} has neither shares nor a value")
        return "left out"
    if not label and isnan(line.shares):
        return "total" if all(map(_is_figure, line.row.filled)) else "left out"
    lacks_what_stocks_have = columns.shares and (columns.price or (columns.places.get("Code") and not line.code))
    if label and isnan(line.shares) and not is_symbol and (lacks_what_stocks_have or words.SUMMARY.fullmatch(label)):
        return "left out"
    return "holding"


def _is_figure(cell: str) -> bool:
    return bool(words.NUMBER.fullmatch(cell) or not words.currency_in(cell)[1])


def _cells(line: Line, columns: Columns, role: str) -> list[str]:
    cells = (line.row.cells[place] for place in columns.places.get(role, ()))
    return [cell for cell in cells if not words.MISSING.fullmatch(cell)]


def _is_over(line: Line, columns: Columns) -> bool:
    """An order that was cancelled, or a holding that was sold."""
    states = _cells(line, columns, "Status")
    if any(map(words.UNDER_WAY.fullmatch, states)) and "Filled" not in columns.places:
        raise line.fault(f"{line.label} is marked {states[0]!r}, so its shares are not certain")
    if any(map(words.OVER.fullmatch, states)):
        return not (columns.is_of_trades and "Filled" in columns.places)
    has_an_exit = any(re.search("[1-9]", cell) for cell in _cells(line, columns, "Exit"))
    return has_an_exit and not states and not columns.actions


def _is_a_contract(line: Line, columns: Columns) -> bool:
    """It has a strike, an expiry or a multiplier, whatever its symbol."""
    terms = [*_cells(line, columns, "Contract"), *_cells(line, columns, "Expiry")]
    return any(re.search("[1-9]", cell) and not re.fullmatch(r"1([.,]0+)?", cell) for cell in terms)


def _is_cash(line: Line, stated: str | None, is_symbol: bool) -> bool:
    if line.label == "CASH":  # which is also a bank's symbol
        return not line.is_priced and (isnan(line.shares) or stated == "cash")
    if line.is_priced:  # as a fund of bills is
        return not is_symbol and bool(words.CASH.fullmatch(line.label))
    currency, rest = words.currency_in(line.label)
    is_at_one = line.price == 1 or line.shares == line.value
    is_a_sweep_fund = is_at_one and (line.label.endswith("XX") or not is_symbol)
    is_named_so = any(map(words.CASH.fullmatch, (line.label, line.name))) or bool(currency and not rest.strip("."))
    return is_named_so or is_a_sweep_fund or (stated == "cash" and not line.has_krx_code)


def _is_no_stock(line: Line, kinds: list[str], is_symbol: bool) -> bool:
    """`kinds` are what its own cells say, which count for more than its part's title."""
    stated = kinds[0] if kinds else line.kind_of_part
    if ("derivative" in kinds and stated != "cash") or words.WARRANT.search(f"{line.code} {line.name}"):
        return True
    if stated == "derivative" and not (is_symbol and line.is_priced):
        return True
    if stated == "other" and not (is_symbol and line.code):
        return True
    # Funds that hold futures or calls say so in their names, and have a stock's code.
    may_be_derived = not line.has_krx_code and stated != "stock"
    if may_be_derived and any(map(words.DERIVATIVE.fullmatch, (line.label, line.name))):
        return True
    return _is_cash(line, stated, is_symbol) or bool(not is_symbol and words.BOND.fullmatch(line.label))


def _action(line: Line, cells: list[str], columns: Columns) -> str | None:
    actions = [words.action_of(cell) for cell in cells]
    if columns.places.get("Side") and cells[0] and not actions[0]:
        raise line.fault(f"{cells[0]!r} is neither long nor short")
    if "Long" not in columns.places and any(abs(each.values[line.place]) > 0 for each in columns.figures("Short")):
        raise line.fault("it has shares both held and sold: give one number, which is negative if short")
    if "short" in actions or re.search(r"(?i)\bshorts?\b(?![ -]term)|공매도|대주", line.title):
        return "short"
    traded = next((action for action in actions if action not in (None, "long")), None)
    said = [column[line.place] for column in columns.actions] or _cells(line, columns, "Action")
    is_unknown = columns.is_of_trades and any(cell and not words.action_of(cell) for cell in said)
    return traded or ("unknown" if is_unknown else None)


def _without_lots(lines: list[Line]) -> list[Line]:
    """Under a holding's own row, some brokers list the purchases that add up to it."""
    kept, place = [], 0
    while place < len(lines):
        kept.append(first := lines[place])
        place += 1 + (_count_lots(first, lines[place + 1 : place + 1 + _MOST_LOTS]) if first.is_held else 0)
    return kept


def _count_lots(first: Line, below: list[Line]) -> int:
    """A lot names no stock, or names the same one in a row of another form. A like row is another account's."""

    def is_marked(line: Line) -> bool:
        return any(re.fullmatch(r"(?i)(tax )?lot( \d+)?", cell) for cell in line.row.cells)

    def is_a_lot(line: Line) -> bool:
        if line.label != first.label:
            return line.is_held and (not line.label or (is_date(line.label) and not line.label.isdigit()))
        is_filled_alike = list(map(bool, line.row.cells)) == list(map(bool, first.row.cells))
        return line.is_held and not (is_filled_alike and is_marked(line) == is_marked(first))

    lots = list(takewhile(is_a_lot, below)) if first.label else []
    if lots and isclose(fsum(line.shares for line in lots), first.shares, rel_tol=1e-6):
        return len(lots)
    if lots and is_marked(lots[0]) and not is_marked(first):
        raise first.fault(f"the lots of {first.label} do not add up to its shares", "not_adding_up")
    return 0
