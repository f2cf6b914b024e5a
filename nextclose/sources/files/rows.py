"""A table's cells as numbers: one row for each ticker and day."""

import sys
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextclose.errors import UnreadableFileError
from nextclose.market.bars import CLOSE, COLUMNS, Covariate, Flags, Floats, Ints
from nextclose.market.calendars import Days, Market, Markets
from nextclose.sources.files import headers
from nextclose.sources.files.calendar_fit import exchange_days
from nextclose.sources.files.dates import Moments, parse_dates
from nextclose.sources.files.identity import name_in, named
from nextclose.sources.files.layout import Table
from nextclose.sources.files.numbers import Numbers, has_value, parse_numbers

Places = NDArray[np.intp]
_MORE_THAN_ALL_DAYS = 2**20
_FLAGS = dict.fromkeys(["true", "yes", "y"], "1") | dict.fromkeys(["false", "no", "n"], "0")


@dataclass(frozen=True, eq=False)
class Rows:
    """In order of label, then of day. Label `i` has the rows from `starts[i]` to `starts[i + 1]`."""

    file: str
    labels: list[str]
    starts: Places
    dates: Days
    values: Floats  # (COLUMNS, rows)
    changes: Floats | None
    last_lines: Ints  # of each label's newest row
    unit: str  # what those count: a line, or a frame's row
    faults: dict[int, dict[date, str]]  # by label: the days whose close cannot be read, and why
    about: dict[str, NDArray[np.object_]]  # each label's name and board, where the table has them
    covariates: dict[str, list[Covariate]]  # the user's own columns, by name and label
    ids: list[Hashable] | None = None  # of a frame: each label as it came
    is_korean: bool = False  # its headings are

    @property
    def last_days(self) -> Days:
        return self.dates[self.starts[1:] - 1]

    @cached_property
    def has_negatives(self) -> bool:
        return bool((self.values[CLOSE] < 0).any())

    @cached_property
    def last_day(self) -> date:
        day: date = self.last_days.max().item()
        return day


@np.errstate(all="ignore")
def rows_of(
    table: Table, file: str, label: str, markets: Markets, stated: Market | None = None, keeps_ids: bool = False
) -> Rows:
    """`label` names the series of a table that does not. With `keeps_ids`, each spelling is a series of its own."""
    frame, moments = _dated(table)
    codes, labels, ids = _labels(table, frame, name_in(table.title, label, markets), keeps_ids)
    days = _days(moments, codes, labels, markets, stated)
    wanted = frame.columns.intersection([*COLUMNS, "Adjusted", "Change"])
    own = {role: _as_numbers(frame[role]) for role in frame.columns if role.startswith(headers.COVARIATE)}
    numbers = parse_numbers(frame[wanted].assign(**own), table.usual_decimal)
    close = numbers["Close"].values.copy()
    if headers.is_signed_by_quotes(table.headings.get("Close", "")):
        close = np.abs(close)
    order, disagreeing = _one_a_day(codes, days, close, numbers["Volume"].values if "Volume" in numbers else close)
    if 2 * len(disagreeing) > len(order) and len(np.unique(moments.times)) > 1.5 * len(np.unique(days)):
        raise UnreadableFileError("its rows are intraday: export daily prices.", reason="intraday")
    covariates = {
        role.removeprefix(headers.COVARIATE): _by_label(
            codes[order], len(labels), days[order], numbers[role].values[order]
        )
        for role in own
    }
    if covariates:
        order = order[~_are_days_ahead(codes[order], ~np.isnan(close[order]) | numbers["Close"].unread[order])]

    faults: dict[int, dict[date, str]] = defaultdict(dict)
    for row, cause in _faults(table, frame, numbers["Close"], disagreeing, days).items():
        faults[int(codes[row])][days[row].item()] = f"{file}: {cause}"
        close[row] = np.nan
    values = np.full((len(COLUMNS), len(order)), np.nan)
    for place, column in enumerate(COLUMNS):
        if column in numbers:
            values[place] = (close if column == "Close" else numbers[column].values)[order]
    starts = np.searchsorted(codes[order], np.arange(len(labels) + 1))
    newest = order[starts[1:] - 1]
    about = {role: frame[role].iloc[newest].to_numpy(object) for role in frame.columns.intersection(["Name", "Board"])}
    stated_by = {role: numbers[role].values[order] for role in wanted.difference(list(COLUMNS))}
    changes = _changes(np.abs(values[CLOSE]), stated_by, starts)
    unit, is_korean = str(frame.index.name or "line"), headers.is_korean(table.headings.values())
    last_lines = frame.index[newest].to_numpy()
    return Rows(
        file,
        labels,
        starts,
        days[order],
        values,
        changes,
        last_lines,
        unit,
        dict(faults),
        about,
        covariates,
        ids,
        is_korean,
    )


def _as_numbers(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Flags are written in words too."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.astype(float)
    text = cells.astype("str")
    return text.str.lower().map(_FLAGS).fillna(text)


def _by_label(codes: Places, count: int, days: Days, values: Floats) -> list[Covariate]:
    known = np.isfinite(values)
    starts = np.searchsorted(codes[known], np.arange(1, count))
    return list(map(Covariate, np.split(days[known], starts), np.split(values[known], starts)))


def _are_days_ahead(codes: Places, has_close: Flags) -> Flags:
    """The rows after a ticker's last close, which are only there to give what is known ahead."""
    last_closes = np.full(codes.max() + 1, len(codes))
    last_closes[codes[has_close]] = np.flatnonzero(has_close)  # of repeated places, the last is kept
    return np.arange(len(codes)) > last_closes[codes]


def _dated(table: Table) -> tuple[pd.DataFrame, Moments]:
    """The rows that are days, without second headers and footers."""
    frame = table.columns
    if "Date" not in frame:
        raise UnreadableFileError(
            "it has no date column, like a list of many stocks on one day: give daily rows, with a column headed Date.",
            reason="no_dates",
        )
    priced = has_value(frame["Close"])
    if pd.api.types.is_string_dtype(frame["Date"]):
        # In a file, words among the dates are a second header or a footer.
        priced &= frame["Date"].astype("str").str.contains(r"\d|^$") | (frame.index.name == "row")
    if not priced.any():
        raise UnreadableFileError("it has a header but no rows with a closing price.", reason="no_rows")
    times, in_utc = parse_dates(frame["Date"], required=priced)
    if headers.is_snapshot(table.headings.get("Date", "")):
        times = times - np.timedelta64(1, "m")
    is_day = ~np.isnat(times)
    if not priced.all():
        # A date with no other cell beside it may be part of a footer; a row of nulls is a day that is missing.
        is_day &= (priced | frame.drop(columns="Date").ne("").any(axis=1)).to_numpy()
    if "Ticker" in frame:
        frame = frame.assign(Ticker=(tickers := _as_categories(frame["Ticker"])))
        is_day &= tickers.notna() | (len(tickers.categories) < 2)
    if not is_day.any():
        raise UnreadableFileError("none of its rows has a date.", reason="no_dates")
    if is_day.all():
        return frame, Moments(times, in_utc)
    if "Ticker" in (frame := frame[is_day]):
        frame = frame.assign(Ticker=_as_categories(frame["Ticker"]))
    return frame, Moments(times[is_day], in_utc)


def _as_categories(cells: "pd.Series[Any]") -> "pd.Categorical[Any]":
    """In the order of their first rows, and unknown where blank. A ticker's rows mostly come in a run."""
    is_new = pd.array(cells.array[1:] != cells.array[:-1], dtype="boolean").to_numpy(bool, na_value=True)
    firsts = cells.iloc[starts := np.flatnonzero(np.append(True, is_new))]
    codes, spellings = pd.factorize(firsts.mask(firsts == ""))
    return pd.Categorical.from_codes(
        codes.repeat(np.diff(starts, append=len(cells))), pd.Index(list(spellings)), validate=False
    )


def label_from(cell: object) -> str:
    """Spreadsheets drop the zeros that lead a KRX code. Daily tables repeat each label, which is held once."""
    text = str(cell).strip().upper()
    return sys.intern(text.zfill(6) if text.isdigit() else text)


def _labels(
    table: Table, frame: pd.DataFrame, label: str, keeps_ids: bool
) -> tuple[Places, list[str], list[Hashable] | None]:
    """Each row's place among the labels, and their ids."""
    if "Ticker" in frame:
        codes, spellings = frame["Ticker"].cat.codes.to_numpy(np.intp), frame["Ticker"].cat.categories
        ids = [table.ids[each] for each in spellings] if table.ids else spellings.tolist()
        if ids and keeps_ids:
            # The numbers of a `unique_id` count its series, and are no codes that have lost their zeros.
            is_counted = table.headings.get("Ticker") == "unique_id"
            labels = [str(each).upper() if is_counted else label_from(each) for each in ids]
            return np.maximum(codes, 0), labels, ids
        places, spelled = pd.factorize(np.array(list(map(label_from, ids)), dtype=object))
        if len(spelled):
            return places[codes], spelled.tolist(), None
    head = table.columns.iloc[:3].astype("str")
    under_header = head["Close"][head["Date"].str.lower() == "ticker"]  # as yfinance has it
    inside = next(iter(under_header), None) or headers.ticker_in(table.headings.get("Close", ""))
    return np.zeros(len(frame), dtype=np.intp), [inside or label], None


def _days(moments: Moments, codes: Places, labels: list[str], markets: Markets, stated: Market | None) -> Days:
    days = moments.times.astype("datetime64[D]")
    if moments.in_utc:
        suggested = np.array([(stated or named(label, markets).market).name for label in labels])
        for name in set(suggested):
            rows = (suggested == name)[codes]
            days[rows] = exchange_days(moments.times[rows], [] if name == "OTHER" else [markets[name]], markets)
    return days


def _one_a_day(codes: Places, days: Days, close: Floats, volume: Floats) -> tuple[Places, Places]:
    """The rows to keep, in order, and those of them whose day has another row with another close."""
    keys = codes * _MORE_THAN_ALL_DAYS + days.view(np.int64)  # one number that sorts by label, then by day
    order = np.argsort(keys, kind="stable")
    keys_in_order = keys.take(order)
    repeats = keys_in_order[1:] == keys_in_order[:-1]
    if not repeats.any():
        return order, order[:0]
    # Of rows that agree, the one with the most volume was saved last.
    order = np.lexsort((np.nan_to_num(volume), ~np.isnan(close), keys))
    firsts = np.flatnonzero(np.append(True, ~repeats))
    kept, sizes = order[np.append(~repeats, True)], np.abs(close[order])
    return kept, kept[np.fmax.reduceat(sizes, firsts) > np.fmin.reduceat(sizes, firsts) * (1 + 1e-6)]


def _faults(table: Table, frame: pd.DataFrame, close: Numbers, disagreeing: Places, days: Days) -> dict[int, str]:
    """By row."""
    unit = frame.index.name or "line"
    faults = {
        row: f"{unit} {frame.index[row]} has {frame['Close'].iloc[row]!r} as its Close, "
        "which is not a number like the others."
        for row in np.flatnonzero(close.unread).tolist()
    }
    if table.cut_line == frame.index[-1]:
        faults[len(frame) - 1] = f"line {table.cut_line} is cut off within its close: save or copy the file again."
    advice = "keep one, or if the rows are intraday, export daily prices."
    return faults | {int(row): f"{days[row]} has duplicate rows that disagree: {advice}" for row in disagreeing}


def _changes(close: Floats, stated_by: dict[str, Floats], starts: Places) -> Floats | None:
    """Each day's log return net of splits, from adjusted closes or a column of changes in any unit."""
    if not stated_by:
        return None
    readings = []
    if (adjusted := stated_by.get("Adjusted")) is not None:
        readings.append(np.diff(np.log(adjusted), prepend=np.nan))
        readings[0][starts[:-1]] = np.nan  # the row before is another ticker's
    if (change := stated_by.get("Change")) is not None:
        readings += [np.log1p(change), np.log1p(change / 100), -np.log1p(-change / close)]
    own = np.diff(np.log(close), prepend=np.nan)
    telling: Flags = np.abs(own) > 0.002
    telling[starts[:-1]] = False
    # A reading is believed only if it agrees with the closes on ordinary days.
    agreeing = (each for each in readings if np.mean(np.abs(each[telling] / own[telling] - 1) < 0.2) > 0.8)
    return next(agreeing, None) if telling.sum() >= 5 else None
