"""A CSV of the days on which companies announce results."""

import re
from datetime import UTC, datetime, time
from functools import cache
from itertools import islice, repeat

import pandas as pd

from nextclose.errors import UnreadableFileError
from nextclose.market.calendars import Markets
from nextclose.market.earnings import Announcement
from nextclose.market.quotes import moment_of
from nextclose.sources.files.dates import parse_dates
from nextclose.sources.files.grids import decode, split_lines
from nextclose.sources.files.identity import named
from nextclose.sources.files.layout import HEADER_WITHIN
from nextclose.sources.files.rows import label_from

_HEADINGS = {"date": "Date", "time": "Time"} | dict.fromkeys(["ticker", "symbol", "code"], "Ticker")
_EARLY, _LATE = time(0, 1), time(23, 59)
_WORDS = (
    (re.compile(r"bmo|.*pre.?market|before.*|장전"), _EARLY),
    (re.compile(r"amc|.*after.*|장후"), _LATE),
    (re.compile(r"|-+|.*not.?supplied|tns|unknown|n/?a"), None),
)


def time_in(cell: str) -> time | None:
    """A clock's, with or without an offset, or a calendar's word for before the open or after the close."""
    text = cell.strip().lower()
    for words, meant in _WORDS:
        if words.fullmatch(text):
            return meant
    try:
        return pd.Timestamp(f"2000-01-03 {text.upper()}").timetz()
    except ValueError as error:
        raise UnreadableFileError(f"{cell[:40]!r} is no time: write 16:05, before or after, or nothing.") from error


def read_earnings(content: bytes, markets: Markets) -> dict[str, list[Announcement]]:
    """By code. The zone of a time with no offset is the exchange's."""
    for _, lines in split_lines(decode(content)):
        for headings in islice(lines, HEADER_WITHIN):
            places = {_HEADINGS.get(heading.strip().lower()): place for place, heading in enumerate(headings)}
            if {"Ticker", "Date"} <= places.keys():
                rows = [[*cells, *[""] * len(headings)] for cells in lines if any(cells)]
                cells = {role: [row[place].strip() for row in rows] for role, place in places.items() if role}
                return _announcements(pd.DataFrame(cells, dtype="str"), markets)
    raise UnreadableFileError("a file of earnings is a CSV with the columns Ticker, Date and optionally Time.")


def _announcements(table: pd.DataFrame, markets: Markets) -> dict[str, list[Announcement]]:
    table, found = table[table["Date"] != ""].rename_axis("row"), dict[str, list[Announcement]]()
    moments, in_utc = parse_dates(table["Date"], required=table["Date"] != "")
    times = map(cache(time_in), table["Time"]) if "Time" in table else repeat(None)
    for label, moment, clock in zip(table["Ticker"], moments.tolist(), times, strict=False):
        written = moment_of(moment.replace(tzinfo=UTC) if in_utc else moment) or moment.date()
        found.setdefault(named(label_from(label), markets).code, []).append(
            datetime.combine(moment, clock) if clock else written
        )
    return found
