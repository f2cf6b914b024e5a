"""Where a table's header is and what each column holds, from its first rows."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nextclose.market.bars import COLUMNS
from nextclose.sources.files import headers
from nextclose.sources.files.dates import direction, is_date
from nextclose.sources.files.numbers import are_numbers, parse_numbers

HEADER_WITHIN = 50
UNNAMED = "UNNAMED"  # too long to be taken for a US symbol
SAMPLE_ROWS = 30
_TICKER = re.compile(r"[A-Z^.][A-Z0-9&./=:-]{0,19}|[0-9][0-9A-Z]{3,5}(\.[A-Z]{1,2})?")
Head = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    skipped: int  # the lines before the first row of prices
    width: int
    places: dict[str, int]  # by role. Only a list of many stocks on one day has no Date.
    headings: dict[str, str]  # by role, as written
    by_ticker: dict[str, dict[str, int]] = field(default_factory=dict)  # of a wide table: each one's places


@dataclass(frozen=True)
class Table:
    columns: pd.DataFrame  # named by role, indexed by line or row number
    headings: dict[str, str] = field(default_factory=dict)  # by role
    separator: str = ","
    cut_line: int | None = None  # the last line, if the file ends within its close
    title: str = ""  # the text above the header
    ids: Mapping[str, Hashable] | None = None  # of a wide frame: its columns as they came, by their text

    @property
    def usual_decimal(self) -> str | None:
        """The decimal mark that the file's language suggests, if nothing else about it disagrees."""
        mark = headers.decimal_mark(self.headings.get("Close", ""))
        first_dates = self.columns.iloc[:5].get("Date", ())
        is_continental = any(re.match(r"\d\d?\.\d\d?\.\d{4}", str(cell)) for cell in first_dates)
        if mark == ",":
            return mark if is_continental else None
        if mark is None and (self.separator != "," or (is_continental and not self.headings)):
            return None
        return "."


def by_headings(head: Head) -> Layout | None:
    """The first row that heads a close."""
    for skipped, headings in enumerate(head[:HEADER_WITHIN], start=1):
        places = headers.roles(headings)
        if "Close" not in places:
            continue
        columns = _columns(head[skipped:], len(headings))
        # `Time` may be the hour, and `Day` the weekday.
        if "Date" not in places or not any(map(is_date, columns[places["Date"]])):
            taken = [place for role, place in places.items() if role != "Date"]
            if (found := _date_column(columns, taken)) is not None:
                places["Date"] = found
        if "Date" in places or len(places) > 2 or "Ticker" in places:
            headers.require_one_close(headings, places["Close"])
            return Layout(skipped, len(headings), places, {role: headings[place] for role, place in places.items()})
    return None


def by_values(head: Head) -> Layout | None:
    """Dates beside one column of values, or beside an open, high, low and close with no header."""
    dated = (
        line
        for line, cells in enumerate(head[:HEADER_WITHIN])
        if sum(map(bool, cells)) > 1 and any(map(is_date, cells))
    )
    if (skipped := next(dated, None)) is None:
        return None
    columns = _columns(head[skipped:], len(head[skipped]))
    if (dates := _date_column(columns, [])) is None:
        return None
    valued = [place for place, cells in enumerate(columns) if place != dates and _holds_values(cells)]
    above = next((cells for cells in reversed(head[:skipped]) if any(cells)), [])
    is_headed = bool(valued) and valued[0] < len(above) and bool(above[valued[0]])
    if len(valued) == 1 and not (is_headed and headers.roles([above[valued[0]]])):
        return Layout(skipped, len(columns), {"Date": dates, "Close": valued[0]}, {})
    oldest_first = [columns[place][:: direction(columns[dates])] for place in valued[:4]]
    if len(valued) in (4, 5) and not is_headed and _are_in_usual_order(oldest_first):
        places = dict(zip(("Open", "High", "Low", "Close", "Volume"), valued, strict=False))
        return Layout(skipped, len(columns), {"Date": dates} | places, {})
    return None


def by_tickers(head: Head) -> Layout | None:
    """Dates, then closes under each of several tickers. Only capitals and codes count, as any word could be one."""
    for skipped, (_, *tickers) in enumerate((cells or [""] for cells in head[:HEADER_WITHIN]), start=1):
        are_tickers = len(set(tickers)) == len(tickers) > 1 and all(map(_TICKER.fullmatch, tickers))
        is_header = are_tickers and not are_fields(tickers) and not is_date(head[skipped - 1][0])
        if is_header and direction(_columns(head[skipped:], 1)[0]):
            closes = {ticker: {"Close": place} for place, ticker in enumerate(tickers, start=1)}
            return Layout(skipped, len(tickers) + 1, {"Date": 0}, {}, closes)
    return None


def by_fields_and_tickers(head: Head) -> Layout | None:
    """Several tickers' fields side by side, in one header row, or in two as yfinance writes them."""
    dated = (line for line, cells in enumerate(head[:HEADER_WITHIN]) if len(cells) > 2 and any(map(is_date, cells[:2])))
    if not (skipped := next(dated, 0)):
        return None
    upper, lower = [(), (), *(cells for cells in head[:skipped] if sum(map(bool, cells)) > 2)][-2:]
    both = ["", *map("_".join, zip(upper[1:], lower[1:], strict=False))]
    by_ticker = headers.fields_by_ticker(lower) or headers.fields_by_ticker(both)
    if by_ticker and (dates := _date_column(_columns(head[skipped:], 2), [])) is not None:
        return Layout(skipped, len(lower), {"Date": dates}, {}, by_ticker)
    return None


def are_fields(headings: Sequence[str]) -> bool:
    """Whether they are an open, a volume and the like, and no tickers. LOW and OPEN are tickers too."""
    found = [headings[place] for role, place in headers.roles(headings).items() if role in (*COLUMNS, "Ticker")]
    return len(found) > 2 or any(not heading.isupper() for heading in found)


def long_from_fields(
    dates: "pd.Series[Any]", table: pd.DataFrame, by_ticker: Mapping[str, Mapping[str, int]]
) -> pd.DataFrame:
    """`by_ticker` has the place of each ticker's roles in the table."""
    wide = {}
    for role in dict.fromkeys(role for places in by_ticker.values() for role in places):
        places = {ticker or UNNAMED: own[role] for ticker, own in by_ticker.items() if role in own}
        columns = table.iloc[:, list(places.values())].set_axis(list(places), axis=1)
        wide[role] = columns.reindex(columns=[ticker or UNNAMED for ticker in by_ticker])
    return long_from_wide(dates, wide)


def long_from_wide(dates: "pd.Series[Any]", wide: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """From a frame for each role, with one column a ticker. A day that a ticker lacks is no row of it."""
    tickers, days = wide["Close"].columns, len(dates)
    long = dates.iloc[np.tile(np.arange(days), len(tickers))].to_frame("Date")
    long["Ticker"] = pd.Categorical.from_codes(np.repeat(np.arange(len(tickers)), days), pd.Index(map(str, tickers)))
    for role, values in wide.items():
        long[role] = values.to_numpy().ravel(order="F")
    kept = long["Close"].notna().to_numpy() & long["Close"].ne("").to_numpy()
    # A ticker with no close at all keeps one row, so that it is refused by name and not dropped.
    kept[days * np.flatnonzero(~kept.reshape(len(tickers), days).any(axis=1))] = True
    return long[kept]


def _columns(rows: Head, width: int) -> list[list[str]]:
    sample = [cells for cells in rows if any(cells)][:SAMPLE_ROWS]
    return [[cells[place] if place < len(cells) else "" for cells in sample] for place in range(width)]


def _date_column(columns: list[list[str]], taken: list[int]) -> int | None:
    return next((place for place, cells in enumerate(columns) if place not in taken and direction(cells)), None)


def _holds_values(cells: list[str]) -> bool:
    counts_rows = any(cells == [str(first + row) for row in range(len(cells))] for first in (0, 1))
    return are_numbers(cells) and not counts_rows and not all(re.fullmatch("0+", cell) for cell in cells)


def _are_in_usual_order(columns: list[list[str]]) -> bool:
    """The second and third must bound the others, and the first must be the one that follows the day before."""
    parsed = parse_numbers(pd.DataFrame(columns, index=list("ohlc"), dtype="str").T, ".")
    opened, high, low, close = (parsed[name].values for name in "ohlc")
    are_bounded = np.mean((high >= np.maximum(opened, close)) & (low <= np.minimum(opened, close))) > 0.8
    return bool(
        are_bounded and np.nansum(np.abs(opened[1:] - close[:-1])) <= np.nansum(np.abs(close[1:] - opened[:-1]))
    )
