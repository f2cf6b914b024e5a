"""Dates in whichever spelling a column uses. The whole column decides what a cell means."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from nextclose.errors import UnreadableFileError
from nextclose.market.calendars import Days

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = re.compile(
    r"t?(?P<hour>\d{1,2}):(?P<minute>\d{2})(?::\d{2}(?:\.\d+)?)?\s*(?P<half>[ap]m)?\s*"
    r"(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d{2}):?(?P<minutes>\d{2})?)?"
)
_PARTS = re.compile(rf"[0-9]+|{'|'.join(_MONTHS)}")
_MONTH = re.compile(
    rf"\d{{4}}\D{{0,2}}(?:0?[1-9]|1[0-2])\D?|(?:\d\d?|(?:{'|'.join(_MONTHS)})[a-z]*)\W{{1,2}}(?:\d\d){{1,2}}"
)
_ORDERS = ("ymd", "dmy", "mdy")
_EXCEL_EPOCH = datetime(1899, 12, 30)


class Moments(NamedTuple):
    times: Days  # to the minute
    in_utc: bool = False  # they had a zone, so their days are for the exchange's own zone to tell


class _Meaning(NamedTuple):
    by_order: dict[str, datetime]  # as written, under each order of year, month and day that can be true
    offset: timedelta | None = None  # from UTC


def parse_dates(cells: "pd.Series[str]", required: "pd.Series[bool]") -> Moments:
    """Each cell's moment; NaT where it is no date and the row is not `required`."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        index = pd.DatetimeIndex(cells)
        written = index.tz_localize(None).to_numpy().astype("datetime64[m]")
        return (
            _zoned(written, index.tz_convert(None).to_numpy().astype("datetime64[m]")) if index.tz else Moments(written)
        )
    codes, spellings = pd.factorize(cells, use_na_sentinel=False)
    meanings = [_meaning(str(spelling)) for spelling in spellings]
    readings = {
        order: np.array([each.by_order.get(order) for each in meanings], dtype="datetime64[m]")[codes]
        for order in _ORDERS
    }
    needed = required.to_numpy()
    unread = {order: np.isnat(days) & needed for order, days in readings.items()}
    possible = {order: days for order, days in readings.items() if not unread[order].any()}
    if not possible and all(_MONTH.fullmatch(str(cell).strip().lower()) for cell in cells[required]):
        raise UnreadableFileError("its rows are monthly: export daily prices.", reason="monthly")
    if not possible:
        row = int(min(unread.values(), key=np.count_nonzero).argmax())
        raise UnreadableFileError(
            f"{cells.index.name or 'line'} {cells.index[row]} has {str(cells.iloc[row])[:40]!r} where a date "
            "like the others should be: write dates as 2024-11-22.",
            reason="bad_date",
            line=str(cells.index[row]),
            cell=str(cells.iloc[row])[:40],
        )
    if {"dmy", "mdy"} <= possible.keys() and (possible["dmy"] != possible["mdy"])[needed].any():
        raise UnreadableFileError(
            f"dates such as {cells[required].iloc[0]!r} could have the day or the month first: "
            "write them as 2024-11-22.",
            reason="date_order",
            cell=str(cells[required].iloc[0]),
        )
    # 24.11.22 reads both ways, but only one way makes the rows follow each other day by day.
    written = min(possible.values(), key=lambda days: np.abs(np.diff(days[needed])).sum())
    offsets = np.array([each.offset for each in meanings], dtype="timedelta64[m]")[codes]
    return Moments(written) if np.isnat(offsets[needed]).any() else _zoned(written, written - offsets)


def _zoned(written: Days, in_utc: Days) -> Moments:
    """Midnight on every row is a plain date, in whatever zone."""
    at_midnight = (written == written.astype("datetime64[D]"))[~np.isnat(written)]
    return Moments(written) if at_midnight.sum() >= 0.9 * len(at_midnight) else Moments(in_utc, in_utc=True)


def is_date(cell: str) -> bool:
    return bool(_meaning(cell).by_order)


def direction(cells: Sequence[str]) -> int:
    """1 for dates that ascend, -1 for those that descend, and 0 for anything else, such as prices or codes."""
    meanings = [_meaning(cell).by_order for cell in cells]
    for order in _ORDERS:
        days = np.array([each[order] for each in meanings if order in each], dtype="datetime64[D]")
        steps = np.diff(days).astype(int)
        for sign in (1, -1) if len(days) > 0.6 * len(cells) else ():
            if np.sum((sign * steps >= 0) & (sign * steps <= 35)) >= 0.85 * len(steps):
                return sign
    return 0


def _meaning(spelling: str) -> _Meaning:
    text = unicodedata.normalize("NFKC", spelling).strip().lower()
    if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", text):  # Excel's count of days
        return _Meaning(dict.fromkeys(_ORDERS, _EXCEL_EPOCH + timedelta(days=float(text))))
    if match := re.fullmatch(r"([0-9]{9,10})(?:[0-9]{3}){0,3}", text):  # Unix time, down to nanoseconds
        return _Meaning(dict.fromkeys(_ORDERS, datetime(1970, 1, 1) + timedelta(seconds=int(match[1]))), timedelta())
    if not (clock := _CLOCK.search(text)):
        return _Meaning(_days(text))
    hour = int(clock["hour"]) % 12 + 12 * (clock["half"] == "pm") if clock["half"] else int(clock["hour"]) % 24
    time = timedelta(hours=hour, minutes=int(clock["minute"]))
    offset = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
    days = _days(text[: clock.start()] + " " + text[clock.end() :])
    return _Meaning(
        {order: day + time for order, day in days.items()},
        (-offset if clock["sign"] == "-" else offset) if clock["utc"] or clock["sign"] else None,
    )


def _days(text: str) -> dict[str, datetime]:
    if match := re.fullmatch(r"\s*([0-9]{4}|[0-9]{2})([0-9]{2})([0-9]{2})(?:\.0)?\s*", text):
        text = " ".join(match.groups())
    parts = _PARTS.findall(text)
    if len(parts) != 3:
        return {}
    if re.fullmatch(r"1[0-4][0-9]", parts[0]):
        parts[0] = str(int(parts[0]) + 1911)  # Taiwan counts its years from then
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
            found[order] = moment
    if found and year_first:
        return dict.fromkeys(_ORDERS, found["ymd"])
    return found
