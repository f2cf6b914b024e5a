"""Dates in whichever spelling a column uses. The whole column decides what a cell means."""

import re
import unicodedata
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from nextclose.market.calendars import Days
from nextclose.refusals import UnreadableFile

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = re.compile(r"t?(\d{1,2}):(\d{2})(?::\d{2}(?:\.\d+)?)?\s*([ap]m)?\s*(?:z|[+-]\d{2}:?\d{2})?")
_PARTS = re.compile(rf"[0-9]+|{'|'.join(_MONTHS)}")
_ORDERS = ("ymd", "dmy", "mdy")
_EXCEL_EPOCH = datetime(1899, 12, 30)


def parse_dates(cells: "pd.Series[str]", required: "pd.Series[bool]") -> Days:
    """Each cell's moment, to the minute; NaT where it is no date and the row is not `required`."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        return pd.DatetimeIndex(cells).tz_localize(None).to_numpy().astype("datetime64[m]")
    codes, spellings = pd.factorize(cells, use_na_sentinel=False)
    meanings = [_meanings(str(spelling)) for spelling in spellings]
    readings = {
        order: np.array([meaning.get(order) for meaning in meanings], dtype="datetime64[m]")[codes] for order in _ORDERS
    }
    unread = {order: np.isnat(days) & required.to_numpy() for order, days in readings.items()}
    possible = {order: days for order, days in readings.items() if not unread[order].any()}
    if not possible:
        row = int(min(unread.values(), key=np.count_nonzero).argmax())
        raise UnreadableFile(
            f"line {cells.index[row]} has {str(cells.iloc[row])[:40]!r} where a date like the others "
            "should be: write dates as 2024-11-22."
        )
    needed = required.to_numpy()
    if {"dmy", "mdy"} <= possible.keys() and (possible["dmy"] != possible["mdy"])[needed].any():
        raise UnreadableFile(
            f"dates such as {cells[required].iloc[0]!r} could have the day or the month first: "
            "write them as 2024-11-22."
        )
    # 24.11.22 reads both ways, but only one way makes the rows follow each other day by day.
    return min(possible.values(), key=lambda days: np.abs(np.diff(days[needed])).sum())


def _meanings(spelling: str) -> dict[str, datetime]:
    """The moment that a cell names under each order of year, month and day that can be true."""
    text = unicodedata.normalize("NFKC", spelling).strip().lower()
    if moment := _from_number(text):
        return dict.fromkeys(_ORDERS, moment)
    clock = timedelta()
    if match := _CLOCK.search(text):
        clock = timedelta(hours=int(match[1]) % 24, minutes=int(match[2]))
        text = text[: match.start()] + " " + text[match.end() :]
    if match := re.fullmatch(r"\s*([0-9]{4}|[0-9]{2})([0-9]{2})([0-9]{2})(?:\.0)?\s*", text):
        text = " ".join(match.groups())
    parts = _PARTS.findall(text)
    if len(parts) != 3:
        return {}
    year_first = len(parts[0]) == 4
    found = {}
    for order in ("ymd",) if year_first else _ORDERS:
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        if not (year.isdigit() and day.isdigit() and len(year) in (2, 4) and len(month + day) <= 5):
            continue
        full_year = int(year) if len(year) == 4 else int(year) + (1900 if int(year) > 68 else 2000)
        try:
            moment = datetime(full_year, int(month) if month.isdigit() else _MONTHS.index(month) + 1, int(day))
        except ValueError:
            continue
        if 1800 < full_year < 2200:
            found[order] = moment + clock
    if found and year_first:
        return dict.fromkeys(_ORDERS, found["ymd"])
    return found


def _from_number(text: str) -> datetime | None:
    """Excel's count of days, or Unix time in seconds or milliseconds."""
    if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", text):
        return _EXCEL_EPOCH + timedelta(days=float(text))
    if match := re.fullmatch(r"([0-9]{9,10})(?:000)?", text):
        return datetime(1970, 1, 1) + timedelta(seconds=int(match[1]))
    return None
