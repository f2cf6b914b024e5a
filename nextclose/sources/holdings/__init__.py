"""A holdings file as people and brokers save it. It is read rightly, or refused with the line and the cause."""

import re
from dataclasses import dataclass
from math import isnan

import pandas as pd

from nextclose.errors import TooLargeError, UnreadableFileError
from nextclose.market.holdings import Holdings, Position, refuse_too_many
from nextclose.sources.files import grids
from nextclose.sources.files.reader import naming
from nextclose.sources.holdings import checks, currencies, listings, trades
from nextclose.sources.holdings.columns import Columns
from nextclose.sources.holdings.lines import Line, lines_of
from nextclose.sources.holdings.sections import Row, heads_holdings, rows_of, sections_of, widest_header

MAX_HOLDINGS_BYTES = 2_000_000
_MOST_TABLES = _MOST_TOTALS = 200
_A_DAY = re.compile(r"\b\d{1,4}[-./년] ?\d\d?[-./월] ?\d{1,4}\b|\b[A-Z][a-z]{2,8} (\d\d?,? )?20\d\d\b")
_NO_HEADER = (
    "no header row was found: head one column Ticker or Name, and another Shares or Value, and save the file in "
    "UTF-8. Weights and costs do not say what a holding is worth."
)


@dataclass(frozen=True, eq=False)
class _Table:
    headings: list[str]
    day: str | None  # as its title gives it
    lines: list[Line]
    held: list[Line]


def read_holdings(content: bytes, name: str, currency: str | None = None) -> Holdings:
    """`currency` is that of the values for which the file names none."""
    with naming(name):
        if len(content) > MAX_HOLDINGS_BYTES:
            raise TooLargeError(
                f"a holdings file may have {MAX_HOLDINGS_BYTES:,} bytes.", most=MAX_HOLDINGS_BYTES, unit="bytes"
            )
        with grids.grids(content) as readings:
            grids_read = [(separator, rows_of(lines)) for separator, lines in readings]
        if not grids.is_workbook(content):  # the right separator parts the most cells of words
            grids_read = [max(grids_read, key=lambda grid: widest_header(grid[1]))]
        sheets = [sheet for separator, rows in grids_read if (sheet := _tables_in(rows, separator))[0]]
        if len(listing := [sheet for sheet in sheets if _of_holdings(sheet[0])] or sheets) > 1:
            raise UnreadableFileError("several sheets list holdings: keep one.", reason="several_sheets")
        return _holdings(*(listing[0] if listing else ([], [])), name, currency)


def holdings_in(frame: pd.DataFrame, currency: str | None = None) -> Holdings:
    """Its tickers are a column, or its index."""
    refuse_too_many(len(frame))
    if not heads_holdings(list(map(str, frame.columns))):
        frame = frame.reset_index(names="Ticker" if frame.index.nlevels == 1 else None, allow_duplicates=True)
    with naming("DataFrame"):
        rows = rows_of([list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy()])
        return _holdings(*_tables_in(rows, ","), "DataFrame", currency)


def _tables_in(rows: list[Row], separator: str) -> tuple[list[Columns], list[str]]:
    """Those with stocks and amounts, and the first lines of any others."""
    if len(sections := sections_of(rows)) > _MOST_TABLES:
        raise TooLargeError(f"it has over {_MOST_TABLES} tables.", most=_MOST_TABLES, unit="items")
    tables = []
    for section in sections:
        is_continental = separator == ";" and not re.search("[\u3000-\ud7af]", "".join(section.headings))
        tables += [Columns(section, None if is_continental else ".")] if section.headings else []
    return tables, [" ".join(each.rows[0].filled)[:60] for each in sections if not each.headings and len(each.rows) > 1]


def _of_holdings(tables: list[Columns]) -> list[Columns]:
    return [each for each in tables if each.section.rows and not each.is_of_trades and not each.is_aside]


def _holdings(found: list[Columns], others: list[str], name: str, currency: str | None) -> Holdings:
    if not found:
        raise UnreadableFileError(_NO_HEADER, reason="no_holdings_header")
    tables: list[_Table] = []
    # Trades beside holdings are in them already.
    for columns in (
        chosen := _of_holdings(found) or [each for each in found if each.section.rows and each.is_of_trades]
    ):
        tables.append(_table(columns, [line for table in tables for line in table.lines], currency))
    held = [line for table in _without_repeats(tables) for line in table.held]
    if is_netted := any(each.is_of_trades for each in chosen):
        if len(chosen) > 1 and held:
            raise trades.history_fault(held[0], "it has several tables of them")
        held = trades.netted(held, chosen[0])
    if not held:
        raise UnreadableFileError("there is no holding of a stock under its header.", reason="no_holdings_header")
    lines = (line for table in tables for line in table.lines if line.kind == "left out")
    unclear = {"", *(line.label for line in held)}  # as that of an option, which may be its stock's
    left_out = [" ".join(line.row.filled)[:60] if line.label in unclear else line.label for line in lines]
    unused = [each.section.rows for each in found if each not in chosen and each.section.rows]
    left_out += [f"the table from line {rows[0].line}" for rows in unused]
    named = [line for line in held if not line.code and line.ticker.upper() == line.name.upper()]
    padded = [line for line in held if line.code.isdigit() and line.ticker.isdigit() and len(line.code) < 6]
    return Holdings(
        tuple(map(_position, held)),
        tuple(dict.fromkeys(filter(None, [*left_out, *others]))),
        {line.ticker: line.row.line for line in named},
        {line.ticker: line.row.line for line in padded},
        is_netted,
        name,
        () if is_netted else tuple(line.stop for line in held),
    )


def _table(columns: Columns, earlier: list[Line], currency: str | None) -> _Table:
    lines = lines_of(columns)
    held = [line for line in lines if line.is_held]
    refuse_too_many(len(held) // (10 if columns.is_of_trades else 1))
    if sum(line.kind == "total" for line in lines) > _MOST_TOTALS:
        raise TooLargeError(f"it has over {_MOST_TOTALS} totals.", most=_MOST_TOTALS, unit="items")
    traded_in = currencies.read_currencies(lines, columns)
    checks.find_nameless_totals(lines, earlier)
    held = [line for line in held if line.is_held]
    own = _settle_listings(held, traded_in, columns)
    if not columns.is_of_trades:
        trades.refuse_a_holding_on_several_days(held, columns)
        checks.check_products(lines, own, columns)
        checks.check_totals(lines, earlier, columns)
        currencies.settle_values(lines, own, columns, currency)
    day = _A_DAY.search(" ".join(cell for row in columns.section.above for cell in row.filled))
    return _Table(columns.section.headings, day[0] if day else None, lines, held)


def _settle_listings(held: list[Line], traded_in: dict[Line, str | None], columns: Columns) -> dict[Line, str | None]:
    """Gives each line its ticker, and returns that listing's currency."""
    exchanges, countries = columns.texts("Exchange"), columns.texts("Country")
    in_rupees = "INR" if columns.is_indian else None
    is_traded_in_it = len({traded_in[line] for line in held} - {None}) > 1 or columns.has_trading_currency
    keeps_zeros = any(re.fullmatch(r"0\d{5}", listings.code_in(line)) for line in held)
    language = listings.language_of(columns.section.headings)
    own = {}
    for line in held:
        exchange, country = (column[0][line.place] if column else "" for column in (exchanges, countries))
        evidence = listings.Evidence(
            exchange, country, traded_in[line] or in_rupees, is_traded_in_it, keeps_zeros, language
        )
        line.ticker, own[line] = listings.settled(line, evidence)
    return own


def _without_repeats(tables: list[_Table]) -> list[_Table]:
    """Accounts have a table each, under like headings. A statement may also show the same holdings in two ways."""

    def shares(*of: _Table) -> dict[str, float]:
        sums: dict[str, float] = {}
        for line in (line for table in of for line in table.held):
            sums[line.ticker] = round(sums.get(line.ticker, 0) + _amount(line), 6)
        return {ticker: amount for ticker, amount in sums.items() if amount}

    kept: list[_Table] = []
    for table in tables:
        earlier = shares(*(each for each in kept if each.day and table.day and each.day != table.day))
        if seen := next((line for line in table.held if line.ticker in earlier), None):
            raise seen.fault(f"{seen.label} is in the tables of two days: keep one", "not_adding_up")
        others = shares(*(each for each in kept if each.headings != table.headings))
        if not (twice := [line for line in table.held if line.ticker in others]):
            kept.append(table)
        elif not shares(table).items() <= others.items():
            raise twice[0].fault(
                f"{twice[0].label} is in two kinds of table, which disagree: keep one", "not_adding_up"
            )
    summaries = len(kept) > 2 and [
        each for each in (kept[0], kept[-1]) if shares(each) == shares(*(one for one in kept if one is not each))
    ]
    return [each for each in kept if not summaries or each is not summaries[0]]


def _amount(line: Line) -> float:
    return line.sign * abs(line.value if isnan(line.shares) else line.shares) + 0.0


def _position(line: Line) -> Position:
    name = line.name if line.name and line.name != line.ticker else None
    if isnan(line.shares):
        return Position(line.ticker, value=float(f"{_amount(line):.15g}"), currency=line.value_currency, name=name)
    price = None if isnan(line.price) else line.price
    return Position(
        line.ticker, shares=_amount(line), currency=line.currency if price else None, name=name, price=price
    )
