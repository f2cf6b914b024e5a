"""One ticker's rows, from one file or many, checked to be a series of daily prices."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

import numpy as np

from nextclose.errors import UnreadableFileError
from nextclose.market.bars import CLOSE, PRICES, Bars, Covariate, Flags, Floats
from nextclose.market.calendars import Calendars, Days, Market, Markets, day_at
from nextclose.market.joining import are_one_series, join
from nextclose.market.stack import Stack
from nextclose.market.tickers import Ticker
from nextclose.sources.files.filling import Filling, without_filled
from nextclose.sources.files.identity import identify, named
from nextclose.sources.files.rows import Places, Rows


class Piece(NamedTuple):
    """The rows that one file has of one ticker."""

    rows: Rows
    label: int
    span: slice

    @property
    def dates(self) -> Days:
        return self.rows.dates[self.span]

    @property
    def about(self) -> dict[str, Any]:
        """The ticker's name and board, where the table has them."""
        cells = {role.lower(): cells[self.label] for role, cells in self.rows.about.items()}
        return {fact: cell for fact, cell in cells.items() if cell and isinstance(cell, str)}


def piece_of(rows: Rows, label: int) -> Piece:
    return Piece(rows, label, slice(rows.starts.item(label), rows.starts.item(label + 1)))


def series_of(
    wanted: Sequence[Sequence[Piece]], markets: Markets, stated: Market | None = None
) -> list[Bars | UnreadableFileError]:
    """Each one's pieces are oldest first, and the newest wins a day that several have. A bad one spoils no other."""
    found: list[Bars | UnreadableFileError] = []
    for pieces in wanted:
        try:
            found.append(_joined(pieces, markets))
        except UnreadableFileError as refusal:
            found.append(refusal.with_traceback(None))
    if not (joined := {place: each for place, each in enumerate(found) if isinstance(each, Bars)}):
        return found
    newest, stack = [wanted[place][-1] for place in joined], Stack.of(list(joined.values()))
    names, are_korean = [rows.labels[label] for rows, label, _ in newest], [piece.rows.is_korean for piece in newest]
    tickers, refusals = identify(names, are_korean, filling := Filling.of(stack), markets, stated)
    filled = filling.filled(Calendars.of([ticker.market for ticker in tickers]))
    # Where there are several causes, the one that comes last here is given.
    refusals = (_not_daily_prices(stack.where(~filled)) if filled.any() else {}) | refusals | _not_daily_prices(stack)
    has_filled_rows = stack.count(filled).tolist()
    for series, (place, bars) in enumerate(joined.items()):
        if has_filled_rows[series]:
            found[place] = bars = without_filled(bars, filled[stack.span(series)])
        ticker, rows = tickers[series], newest[series].rows
        if rows.about or ticker is not bars.ticker:
            found[place] = replace(bars, ticker=replace(ticker, **newest[series].about))
        if series in refusals:
            found[place] = refusals[series].about(
                f"{names[series]} in {rows.file}" if len(rows.labels) > 1 else rows.file
            )
    return found


def _covariates(pieces: Sequence[Piece]) -> dict[str, Covariate]:
    parts: dict[str, list[Covariate]] = {}
    for rows, label, _ in reversed(pieces):
        for column, by_label in rows.covariates.items():
            parts.setdefault(column, []).append(by_label[label])
    joined = {}
    for column, newest_first in parts.items():
        dates, places = np.unique(np.concatenate([part.dates for part in newest_first]), return_index=True)
        joined[column] = Covariate(dates, np.concatenate([part.values for part in newest_first])[places])
    return joined


def _joined(pieces: Sequence[Piece], markets: Markets) -> Bars:
    rows, label, span = pieces[-1]
    ticker, values = named(rows.labels[label], markets), rows.values[:, span]
    last_line = day_at(rows.dates, span.stop - 1), f"{rows.file}: {rows.unit} {rows.last_lines.item(label)}"
    changes = None if rows.changes is None else rows.changes[span]
    bars = Bars(
        ticker, rows.dates[span], _unsigned(values) if rows.has_negatives else values, changes, last_line=last_line
    )
    if len(pieces) == 1 and not rows.faults and not rows.covariates:
        return bars
    bars = _merged(pieces, ticker) if len(pieces) > 1 else bars
    if len(faults := _faults(pieces, bars)) > len(bars) / 5:
        raise UnreadableFileError(faults[max(faults)], reason="bad_close", day=max(faults))
    return replace(bars, faults=faults, last_line=last_line, covariates=_covariates(pieces))


def _merged(pieces: Sequence[Piece], ticker: Ticker) -> Bars:
    """A vendor's hundreds of files mostly agree, and only those that restate a close need joining with care."""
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


def _not_daily_prices(stack: Stack) -> dict[int, UnreadableFileError]:
    """By series. Of several causes, the last that is found here is given."""
    found = {}

    def refuse(flags: Flags, detail: str, reason: str) -> None:
        found.update(dict.fromkeys(np.flatnonzero(flags).tolist(), UnreadableFileError(detail, reason=reason)))

    priced = stack.where(stack.priced)
    leaps = priced.count(np.abs(priced.changes_of(np.log(priced.close))) > 0.5, last=249)
    detail = "its closes leap from day to day, like changes or volumes: export the prices themselves."
    refuse((priced.lengths > 10) & (2 * leaps >= np.minimum(priced.lengths, 250)), detail, "not_prices")
    # Closes adjusted by subtracting dividends turn negative, but only in the distant past.
    are_negative = stack.count(stack.close < 0, last=20) > 2
    for series in np.flatnonzero(stack.count(stack.close < 0)).tolist():
        are_negative[series] |= _flips_sign(stack.close[stack.span(series)])
    refuse(are_negative, "many of its closes are negative, like changes: export the prices themselves.", "not_prices")
    gaps = stack.changes_of(stack.dates.view(np.int64))
    for period, days in (("weekly", 4), ("monthly", 20)):
        are_apart = (stack.lengths > 2) & (2 * stack.count(gaps > days, last=59) > np.minimum(stack.lengths - 1, 59))
        refuse(are_apart, f"its rows are {period}: export daily prices.", period)
    return found


def _faults(pieces: Sequence[Piece], bars: Bars) -> dict[date, str]:
    """Those that no other file makes good."""
    faults = {
        day: cause for rows, label, _ in pieces if rows.faults for day, cause in rows.faults.get(label, {}).items()
    }
    if not faults:
        return faults
    unpriced = set(bars.dates[~bars.priced].tolist())
    return {day: cause for day, cause in faults.items() if day in unpriced}
