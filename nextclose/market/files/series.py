"""One ticker's rows, from one file or many, checked to be a series of daily prices."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from statistics import median
from typing import NamedTuple

import numpy as np

from nextclose.errors import UnreadableFileError
from nextclose.market.bars import CLOSE, PRICES, Bars, Extra, Flags, Floats
from nextclose.market.calendars import Days, Market, Markets
from nextclose.market.files.filling import Filling
from nextclose.market.files.identity import identify, named
from nextclose.market.files.rows import Places, Rows
from nextclose.market.joining import are_one_series, join


class Piece(NamedTuple):
    """The rows that one file has of one ticker."""

    rows: Rows
    label: int
    span: slice

    @property
    def dates(self) -> Days:
        return self.rows.dates[self.span]

    @property
    def about(self) -> dict[str, str]:
        """The ticker's name and board, where the table has them."""
        cells = {role.lower(): cells[self.label] for role, cells in self.rows.about.items()}
        return {fact: cell for fact, cell in cells.items() if cell and isinstance(cell, str)}


def piece_of(rows: Rows, label: int) -> Piece:
    return Piece(rows, label, slice(rows.starts[label], rows.starts[label + 1]))


def series(pieces: Sequence[Piece], markets: Markets, stated: Market | None = None) -> Bars:
    """`pieces` are oldest first, and the newest wins a day that several have."""
    rows, label, span = pieces[-1]
    bars = _joined(pieces, markets)
    if len(faults := _faults(pieces, bars)) > len(bars) / 5:
        raise UnreadableFileError(faults[max(faults)], reason="bad_close", day=max(faults))
    try:
        _refuse_what_is_not_daily_prices(bars)
        ticker = identify(rows.labels[label], filling := Filling.of(bars), markets, stated, rows.is_korean)
        if (bars := filling.undone(ticker.market)) is not filling.bars:
            _refuse_what_is_not_daily_prices(bars)
    except UnreadableFileError as refusal:
        place = f"{rows.labels[label]} in {rows.file}" if len(rows.labels) > 1 else rows.file
        raise refusal.about(place) from refusal
    last_line = (
        rows.dates[span.stop - 1].item(),
        f"{rows.file}: {rows.last_lines.name or 'line'} {rows.last_lines[label]}",
    )
    whole = replace(bars, ticker=ticker, faults=faults, last_line=last_line, extras=_extras(pieces))
    return whole.described(**pieces[-1].about)


def _extras(pieces: Sequence[Piece]) -> dict[str, Extra]:
    parts: dict[str, list[Extra]] = {}
    for rows, label, _ in reversed(pieces):
        for column, by_label in rows.extras.items():
            parts.setdefault(column, []).append(by_label[label])
    joined = {}
    for column, newest_first in parts.items():
        dates, places = np.unique(np.concatenate([part.dates for part in newest_first]), return_index=True)
        joined[column] = Extra(dates, np.concatenate([part.values for part in newest_first])[places])
    return joined


def _joined(pieces: Sequence[Piece], markets: Markets) -> Bars:
    """A vendor's hundreds of files mostly agree, and only those that restate a close need joining with care."""
    rows, label, span = pieces[-1]
    ticker = named(rows.labels[label], markets)
    if len(pieces) == 1:
        changes = None if rows.changes is None else rows.changes[span]
        return Bars(ticker, rows.dates[span], _unsigned(rows.values[:, span]), changes)
    dates = np.concatenate([rows.dates[span] for rows, _, span in pieces])
    values = _unsigned(np.concatenate([rows.values[:, span] for rows, _, span in pieces], axis=1))
    changes = None
    if any(rows.changes is not None for rows, _, _ in pieces):
        unknown = np.full(len(dates), np.nan)
        changes = np.concatenate(
            [unknown[: s.stop - s.start] if r.changes is None else r.changes[s] for r, _, s in pieces]
        )
    stacked, priced = Bars(ticker, dates, values, changes), values[CLOSE] > 0
    owners = np.repeat(np.arange(len(pieces)), [span.stop - span.start for _, _, span in pieces])
    order = np.lexsort((priced, dates))  # within a day, the newest row that has a close comes last
    repeats, closes = np.diff(dates[order]) == 0, values[CLOSE, order]
    restating = np.unique(owners[order[1:][repeats & (np.abs(np.diff(closes)) > 0)]])
    # A piece that restates a close starts a new run. Within a run the pieces agree, and the last row of a day will do.
    runs = np.searchsorted(restating, owners[order], side="right")
    joined, *later = (_last_of_each_day(stacked, order[runs == run]) for run in np.unique(runs))
    for first, newer in zip(restating, later, strict=True):
        if not are_one_series(joined, newer):
            raise UnreadableFileError(
                f"{pieces[first].rows.file} and {pieces[first - 1].rows.file} are both of {ticker.code}, "
                "and disagree on most of the days that they share: rename or remove one.",
                reason="files_disagree",
                ticker=ticker.code,
            )
        joined = join(joined, newer)
    return joined


def _last_of_each_day(stacked: Bars, order: Places) -> Bars:
    kept = order[np.append(np.diff(stacked.dates[order]) > 0, True)]
    changes = None if stacked.changes is None else stacked.changes[kept]
    return Bars(stacked.ticker, stacked.dates[kept], stacked.values.take(kept, axis=1), changes)


def _flips_sign(closes: Floats) -> bool:
    if not (closes < 0).any():
        return False
    falls: Flags = closes[np.abs(closes) > 0] < 0
    return bool(np.sum(falls[1:] != falls[:-1]) > max(2, 0.1 * len(falls)))


@np.errstate(all="ignore")
def _unsigned(values: Floats) -> Floats:
    """Korean trading terminals sign a price by the day's direction. Unlike changes, its size then moves little."""
    closes = values[CLOSE]
    if not _flips_sign(closes) or np.nanmedian(np.abs(np.diff(np.log(np.abs(closes))))) > 0.1:
        return values
    values = values.copy()
    values[PRICES] = np.abs(values[PRICES])
    return values


def _refuse_what_is_not_daily_prices(bars: Bars) -> None:
    if len(bars) > 2 and (spacing := median(np.diff(bars.dates[-60:].view(int)).tolist())) >= 5:
        period = "monthly" if spacing > 20 else "weekly"
        raise UnreadableFileError(f"its rows are {period}: export daily prices.", reason=period)
    # Closes adjusted by subtracting dividends turn negative, but only in the distant past.
    if _flips_sign(bars.close) or np.count_nonzero(bars.close[-20:] < 0) > 2:
        raise UnreadableFileError(
            "many of its closes are negative, like changes: export the prices themselves.", reason="not_prices"
        )
    closes = bars.close[bars.priced][-250:]
    if len(closes) > 10 and 2 * np.count_nonzero(np.abs(np.log(closes[1:] / closes[:-1])) > 0.5) >= len(closes):
        raise UnreadableFileError(
            "its closes leap from day to day, like changes or volumes: export the prices themselves.",
            reason="not_prices",
        )


def _faults(pieces: Sequence[Piece], bars: Bars) -> dict[date, str]:
    """Those that no other file makes good."""
    faults = {
        day: cause for rows, label, _ in pieces if rows.faults for day, cause in rows.faults.get(label, {}).items()
    }
    unpriced = set(bars.dates[~bars.priced].tolist()) if faults else ()
    return {day: cause for day, cause in faults.items() if day in unpriced}
