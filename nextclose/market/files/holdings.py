"""A holdings file as people and brokers save it: codes or names, beside shares or values."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import isclose, isnan

import pandas as pd

from nextclose.errors import TooLargeError, UnreadableFileError
from nextclose.market.files import grids, headers
from nextclose.market.files.layout import HEADER_WITHIN
from nextclose.market.files.numbers import parse_numbers
from nextclose.market.files.reader import naming
from nextclose.market.holdings import MAX_POSITIONS, Holdings, Position, refuse_too_many
from nextclose.market.tickers import CURRENCIES, KRX_CODE

MAX_HOLDINGS_BYTES = 2_000_000
_MOST_LINES = 10 * MAX_POSITIONS
# Best first. What was paid for a holding is not its value, so no heading of a cost is here.
_HEADINGS = headers.keys_of(
    {
        "Code": "ticker symbol code tickersymbol stockcode 종목코드 단축코드 종목번호 상품번호 코드 티커 심볼",
        "Name": "name company companyname stock security instrument asset description 종목명 종목 상품명 회사명 이름",
        "Shares": "shares quantity qty units sharesheld numberofshares position 보유수량 잔고수량 보유량 수량 "
        "보유주식수 주식수 보유주수 주수 잔고수 현재잔고",
        "Value": "value marketvalue currentvalue mktval positionvalue exposure amount 평가금액 평가액 평가금 "
        "원화평가금액 외화평가금액 보유금액 금액",
        "Side": "side longshort direction 매매구분 매도매수구분 포지션",
        "Currency": "currency ccy 통화 통화코드 거래통화",
    }
)
_NO_HEADER = (
    f"no header row was found in the first {HEADER_WITHIN} lines: head one column Ticker or Name, and another Shares "
    "or Value, and save the file in UTF-8. Weights and costs do not say what a holding is worth."
)
_TOTAL = re.compile(
    r"(grand |account |portfolio |sub-?)?totals?:?|(?-i:[Ss]um)|[합총소누] ?계|총 ?합계?|계|전체", re.IGNORECASE
)
_CASH = re.compile(r"(?i:cash (?:&|and|balance).*)|[Cc]ash|(?:원화|외화)? ?(?:현금|예수금)")
_REMARK = re.compile(r"[※*#].*|(\S+ ){4,}.*")
_CODE_IN_A_CELL = re.compile(rf"""(?:.*[(\[ ]|='?"?|')?A?({KRX_CODE})[)\]"]?""")
_SIDES = dict.fromkeys(["", "long", "l", "buy", "매수", "롱"], 1) | dict.fromkeys(
    ["short", "s", "sell", "매도", "숏", "공매도", "대주"], -1
)
_SIGNS = {"$": "USD", "달러": "USD", "₩": "KRW", "\\": "KRW", "원": "KRW", "€": "EUR", "£": "GBP", "円": "JPY"}
_CURRENCY = re.compile(rf"(?<![A-Z])(?:{CURRENCIES}|GBX)(?![A-Z])|(?:(?<![A-Z])|(?<=US))\$|달러|[₩\\원€£円]")
_UNITS = {"백만": 1e6, "천만": 1e7, "십억": 1e9, "억": 1e8, "만": 1e4, "천": 1e3, "thousand": 1e3}
_UNITS |= {"million": 1e6} | dict.fromkeys(["(000", "'000", "$000"], 1e3)
_AN_AMOUNT = re.compile(r"[-+−]?[0-9][0-9.,' ]*(?:E[-+]?[0-9]+)? ?[KMB천만억]?")
_Row = Mapping[Hashable, str]


@dataclass(frozen=True)
class _Sheet:
    headings: dict[str, str]  # by role
    cells: pd.DataFrame  # by role, indexed by line
    usual_decimal: str | None


def read_holdings(content: bytes, name: str) -> Holdings:
    with naming(name):
        if len(content) > MAX_HOLDINGS_BYTES:
            raise TooLargeError(f"a holdings file may have {MAX_HOLDINGS_BYTES:,} bytes.", most=MAX_HOLDINGS_BYTES)
        with grids.grids(content) as readings:
            found = [sheet for separator, lines in readings if (sheet := _sheet(lines, separator))]
        if len(found) > 1 and grids.is_workbook(content):
            raise UnreadableFileError("several sheets list holdings: keep one.", reason="several_sheets")
        return _holdings(found[0] if found else None)


def holdings_in(frame: pd.DataFrame) -> Holdings:
    """Its tickers are a column, or its index."""
    refuse_too_many(len(frame))
    if not _places(list(map(str, frame.columns))):
        frame = frame.reset_index(names="Ticker", allow_duplicates=True)
    with naming("DataFrame"):
        return _holdings(
            _sheet([list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy()], ",")
        )


def _places(headings: Sequence[str]) -> dict[str, int] | None:
    places = headers.places_of(headings, _HEADINGS)
    return places if places.keys() & {"Code", "Name"} and places.keys() & {"Shares", "Value"} else None


def _sheet(lines: Iterable[Sequence[object]], separator: str) -> _Sheet | None:
    numbered = enumerate(([*map(grids.text_of, cells[: grids.MAX_COLUMNS])] for cells in lines), start=1)
    headings = next((cells for _, cells in islice(numbered, HEADER_WITHIN) if _places(cells)), [])
    if not (places := _places(headings)):
        return None
    records = {}
    for line, cells in numbered:
        if line > _MOST_LINES:
            raise TooLargeError(f"it has over {_MOST_LINES:,} lines.", most=MAX_POSITIONS)
        if any(cell[:1].isdigit() for cell in cells[len(headings) :]):
            raise grids.too_many_cells(line)
        record = [cells[place] if place < len(cells) else "" for place in places.values()]
        if any(record) and cells != headings:  # an export may repeat its header for each account
            records[line] = [unicodedata.normalize("NFKC", cell) for cell in record]
    table = pd.DataFrame(list(records.values()), list(records), list(places), dtype="str")
    is_continental = separator == ";" and "".join(headings).isascii()
    named = {role: headings[place] for role, place in places.items()}
    return _Sheet(named, table.reindex(columns=list(_HEADINGS), fill_value=""), None if is_continental else ".")


def _holdings(sheet: _Sheet | None) -> Holdings:
    if sheet is None:
        raise UnreadableFileError(_NO_HEADER, reason="no_holdings_header")
    cells = sheet.cells.assign(
        Label=sheet.cells["Code"].where(~sheet.cells["Code"].isin(["", "-"]), sheet.cells["Name"])
    )
    cells = cells[~cells["Label"].map(lambda label: bool(_TOTAL.fullmatch(label))).astype(bool)]
    left_out = {line: row["Label"] for line, row in cells.to_dict("index").items() if _holds_no_stock(row)}
    cells = cells.drop(index=list(left_out))
    amounts = _amounts(cells[["Shares", "Value"]], sheet.usual_decimal)
    if len(cells) > 1 and not cells["Label"].iloc[-1] and _ends_in_its_sum(amounts):
        cells, amounts = cells[:-1], amounts[:-1]
    if cells.empty:
        raise UnreadableFileError("there is no holding under its header.", reason="no_holdings_header")
    heading = sheet.headings.get("Value", "")
    amounts["Value"] *= next((unit for word, unit in _UNITS.items() if word in heading.lower()), 1)
    rows = zip(cells.index, cells.to_dict("records"), amounts["Shares"], amounts["Value"], strict=True)
    names = frozenset(cells["Label"]) - frozenset(cells["Code"])
    return Holdings(tuple(_position(*row, heading) for row in rows), tuple(left_out.values()), names)


def _holds_no_stock(row: _Row) -> bool:
    label = row["Label"]
    is_cash = _CASH.fullmatch(label) or (label == "CASH" and not row["Shares"])  # which is also a bank's symbol
    return bool(is_cash or (not row["Shares"] and not row["Value"] and _REMARK.fullmatch(label)))


def _amounts(cells: pd.DataFrame, usual_decimal: str | None) -> pd.DataFrame:
    """NaN for an empty cell. A value beside a number of shares is not read."""
    cells = cells.assign(Value=cells["Value"].where(~cells["Shares"].str.contains(r"\d"), ""))
    bare = cells.map(_bare_amount).astype("str")
    parsed = parse_numbers(bare, usual_decimal)
    for role in ("Shares", "Value"):
        for line, cell, text, is_unread in zip(bare.index, cells[role], bare[role], parsed[role].unread, strict=True):
            if text and (is_unread or not _AN_AMOUNT.fullmatch(text)):
                raise _bad_line(line, f"{cell!r} is not a plain number")
    return pd.DataFrame({role: numbers.values for role, numbers in parsed.items()}, bare.index)


def _bare_amount(cell: str) -> str:
    text = re.sub(r"^US|주$|SHARES?$|^-+$|^N/A$", "", _CURRENCY.sub("", cell.upper()).strip()).strip()
    text = re.sub(r"^([-+]?) *\.", r"\g<1>0.", text)
    return f"-{text[1:-1].strip()}" if text.startswith("(") and text.endswith(")") else text  # as accountants write it


def _ends_in_its_sum(amounts: pd.DataFrame) -> bool:
    """Or in a value under rows of shares, which can be nothing else."""
    last, sums = amounts.iloc[-1], amounts[:-1].sum()
    return any(isclose(last[role], sums[role], rel_tol=1e-3) for role in ("Shares", "Value")) or (
        isnan(last["Shares"]) and not sums["Value"]
    )


def _position(line: int, row: _Row, shares: float, value: float, value_heading: str) -> Position:
    if not row["Label"]:
        raise _bad_line(line, "it has an amount, and no code or name")
    if isnan(shares) and isnan(value):
        raise _bad_line(line, f"{row['Label']} has neither shares nor a value")
    if (side := _SIDES.get(row["Side"].lower())) is None:
        raise _bad_line(line, f"{row['Side']!r} is neither long nor short")
    amount = value if isnan(shares) else shares
    amount = -abs(amount) if side < 0 else amount
    if not isnan(shares):
        return Position(_ticker(row["Label"]), shares=amount)
    stated = (
        match[0]
        for text in (row["Value"], value_heading, row["Currency"])
        if (match := _CURRENCY.search(text.replace("GBp", "GBX").upper()))
    )
    sign = next(stated, None)
    return Position(_ticker(row["Label"]), value=amount, currency=sign and _SIGNS.get(sign, sign))


def _ticker(label: str) -> str:
    if match := re.fullmatch(r"([0-9]{1,6})(\.0)?", label):
        return match[1].zfill(6)  # a spreadsheet drops a code's leading zeros
    match = _CODE_IN_A_CELL.fullmatch(label)
    return match[1] if match else label


def _bad_line(line: int, fault: str) -> UnreadableFileError:
    return UnreadableFileError(f"line {line}: {fault}.", reason="bad_holding", line=line)
