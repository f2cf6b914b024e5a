"""Where a table's header is and what each column holds, from its first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextclose.market.files import headers
from nextclose.market.files.dates import direction, is_date
from nextclose.market.files.numbers import are_numbers, parse_numbers

HEADER_WITHIN = 50
SAMPLE_ROWS = 30
Head = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    skipped: int  # the lines before the first row of prices
    width: int
    places: dict[str, int]  # by role. Only a list of many stocks on one day has no Date.
    headings: dict[str, str]  # by role, as written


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
