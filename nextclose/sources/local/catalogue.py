"""The tickers of one set of files, each joined from the files that have it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cached_property
from itertools import filterfalse

import numpy as np

from nextclose.errors import NextcloseError, UnreadableFileError
from nextclose.market import lateness
from nextclose.market.bars import LOOKBACK, Bars, Notice
from nextclose.market.calendars import Market, Markets
from nextclose.market.earnings import Announcement
from nextclose.market.prices import Prices
from nextclose.market.stack import AT_ONCE
from nextclose.market.tickers import normalise
from nextclose.sources.files.identity import named
from nextclose.sources.files.reader import stem
from nextclose.sources.files.rows import Rows
from nextclose.sources.files.series import Piece, piece_of, series_of
from nextclose.sources.local.file import File
from nextclose.sources.local.tables import TableIndex
from nextclose.sources.source import Listed

_SAMPLED = 20
_READ_FOR_A_SEARCH = 200


class Catalogue:
    """Built anew when any file changes. The files remember what they hold, so only the changed one is read."""

    def __init__(self, files: Collection[File], given: Collection[str], markets: Markets) -> None:
        """`given` are the files that the source names itself, and not through a folder."""
        self._markets = markets
        self._file_of: dict[Rows, File] = {}
        self._lone: dict[str, list[File]] = {}  # by code: files that are named for their ticker
        self._stems: dict[str, File] = {}
        self._about: dict[str, dict[str, str]] = {}
        self._prices: dict[str, Prices | NextcloseError] = {}
        self._traded_values: dict[str, float] = {}
        self._earnings_files: list[File] = []
        self.unreadable: list[UnreadableFileError] = []
        # Of two files that end on one day, the one saved last wins.
        for file in sorted(files, key=lambda file: (file.seen.modified_ns, file.path.name)):
            if file.is_of_earnings:
                self._earnings_files.append(file)
            elif not file.is_listing:
                self._add(file, file.rows if str(file.path) in given or file.may_hold_others else None)
            elif isinstance(file.listing, NextcloseError):
                self.unreadable.append(file.listing)
            else:
                self._about |= file.listing
        self._tables = TableIndex(list(self._file_of), markets)
        # A name such as 005930_삼성전자 stands for its code only where nothing else could.
        claims = Counter(files[-1].ticker.code for files in self._lone.values())
        self._lone = {
            code if claims[code := files[-1].ticker.code] == 1 and code not in self._tables.codes else key: files
            for key, files in self._lone.items()
        }

    def _add(self, file: File, rows: Rows | UnreadableFileError | None) -> None:
        if isinstance(rows, Rows):
            self._file_of[rows] = file
        else:
            self._lone.setdefault(file.key, []).append(file)
            self.unreadable += filter(None, [rows])
        if not isinstance(rows, Rows) or len(rows.labels) == 1:
            self._stems[normalise(stem(file.path.name))] = file

    def __contains__(self, key: str) -> bool:
        return key in self._tables.codes or key in self._lone or key in self._stems

    def with_earnings(self, prices: Prices) -> Prices:
        """A calendar that cannot be read is said of every series, since it may have been meant for any."""
        ticker, announced = prices.bars.ticker, list[Announcement]()
        for file in self._earnings_files:
            if isinstance(file.earnings, NextcloseError):
                notice = Notice("file_left_out", f"A file of earnings was left out. {file.earnings}")
                prices = prices._replace(notices=(*prices.notices, notice))
            else:
                announced += file.earnings.get(ticker.code, ())
        return prices.announcing(announced)

    def names_with(self, code: str) -> list[str]:
        """Of the files that hold the code among other words."""
        return sorted(
            files[-1].path.name for key, files in self._lone.items() if code != key and code in re.split(r"[\W_]", key)
        )

    def newest_file(self, key: str) -> str | None:
        return str(files[-1].path) if (files := self._lone.get(key)) else None

    @cached_property
    def codes_by_name(self) -> dict[str, str]:
        names = {code: piece.about.get("name") for code, piece in self._tables.newest_pieces().items()}
        names |= {code: about["name"] for code, about in self._about.items() if "name" in about and code in self}
        return {normalise(name): code for code, name in names.items() if name}

    @cached_property
    def listed(self) -> list[Listed]:
        entries = []
        for codes in np.array_split(list(self._tables.codes), 1 + len(self._tables.codes) // AT_ONCE):
            self._assemble(codes.tolist())
        for code in dict.fromkeys([*self._tables.codes, *self._lone]):
            prices = self.prices(code) if code in self._tables.codes else None
            ticker = prices.bars.ticker if isinstance(prices, Prices) else named(code, self._markets)
            about = {"name": ticker.name, "board": ticker.board} | self._about.get(code, {})
            board = about["board"] and about["board"].split()[0]  # KOSDAQ GLOBAL is part of KOSDAQ
            entries.append(Listed(code, about["name"], ticker.market.name, board))
        return entries

    def traded_values(self, codes: Sequence[str]) -> dict[str, float]:
        """Over years, as a small stock is often busy for months. Files of one ticker are read only if they are few."""
        in_files = [code for code in codes if code in self._lone and code not in self._traded_values]
        for code in codes:
            is_quick = code in self._tables.codes or (code in self._lone and len(in_files) <= _READ_FOR_A_SEARCH)
            if is_quick and code not in self._traded_values and isinstance(prices := self.prices(code), Prices):
                self._traded_values[code] = prices.bars.traded_value(LOOKBACK) * prices.bars.ticker.is_stock
        return self._traded_values

    def likely_newest(self) -> list[Prices]:
        """For each market that names suggest, the series that end last in tables, and those saved last."""
        in_tables = self._tables.newest_pieces()
        by_end = sorted(in_tables, key=lambda code: in_tables[code].dates[-1])
        by_saving = sorted(self._lone, key=lambda code: self._lone[code][-1].seen.modified_ns)
        chosen: list[str] = []
        for codes in (by_end, by_saving):
            by_market: dict[str, list[str]] = {}
            for code in codes:
                by_market.setdefault(named(code, self._markets).market.name, []).append(code)
            chosen += [code for group in by_market.values() for code in group[-_SAMPLED:]]
        return [prices for prices in map(self.prices, chosen) if isinstance(prices, Prices)]

    def prices(self, key: str) -> Prices | NextcloseError:
        """Of a code, or of one file by its whole name."""
        if key not in self._prices:
            self._assemble([key])
        return self._prices[key]

    def _pieces(self, key: str) -> tuple[list[Piece], list[Notice]]:
        """Oldest first."""
        pieces, notices = self._tables.pieces(key), []
        files = self._lone.get(key) or ([] if pieces else [self._stems[key]])
        for file in files:
            if isinstance(rows := file.rows, Rows) and len(rows.labels) == 1:
                self._file_of[rows] = file
                pieces.append(piece_of(rows, 0))
                continue
            cause = str(rows) if isinstance(rows, NextcloseError) else f"{rows.file}: it holds several tickers."
            if file is files[-1]:
                raise UnreadableFileError(cause)
            notices.append(Notice("file_left_out", f"An older file was left out. {cause}"))
        if files:
            pieces.sort(key=lambda piece: (piece.dates[-1], self._file_of[piece.rows].seen.modified_ns))
        return pieces, notices

    def _assemble(self, keys: Iterable[str]) -> None:
        wanted: dict[str, tuple[list[Piece], list[Notice]]] = {}
        for key in filterfalse(self._prices.__contains__, keys):
            try:
                wanted[key] = self._pieces(key)
            except UnreadableFileError as refusal:
                self._prices[key] = refusal.with_traceback(None)
        found, priced = dict[str, Prices | NextcloseError](), dict[str, Prices]()
        for (key, (pieces, notices)), bars in zip(
            wanted.items(), series_of([each for each, _ in wanted.values()], self._markets), strict=True
        ):
            found[key] = prices = self._prices_of(key, bars, pieces, notices) if isinstance(bars, Bars) else bars
            if isinstance(prices, Prices) and prices.bars.priced.any():
                priced[key] = prices
        recent = lateness.Recent.of([prices.bars for prices in priced.values()])
        for series, (key, prices) in enumerate(priced.items()):
            reach = self._reach(prices.bars, wanted[key][0][-1].rows)
            found[key] = prices._replace(complete_to=recent.complete_to(series, reach))
        self._prices |= found

    def _prices_of(self, key: str, bars: Bars, pieces: list[Piece], notices: list[Notice]) -> Prices | NextcloseError:
        *older, last = pieces
        market, newest = bars.ticker.market, self._file_of[last.rows]
        # Only the newest file's unfinished row is worth a notice. In the others it is simply not there.
        if (finished := [self._finished(piece, market) for piece in older]) != older:
            (again,) = series_of([[*(piece for piece in finished if len(piece.dates)), last]], self._markets)
            if not isinstance(again, Bars):
                return again
            bars = again
        if key in self._lone and key != newest.ticker.code and key == newest.key:
            bars = bars.described(code=key)
        prices = Prices.own(bars.described(**self._about.get(bars.ticker.code, {})), newest.closed_by(market), "file")
        return self.with_earnings(prices._replace(fetched_at=newest.seen.saved_at, notices=(*prices.notices, *notices)))

    def _finished(self, piece: Piece, market: Market) -> Piece:
        closed_by = self._file_of[piece.rows].closed_by(market)
        if piece.rows.last_day <= closed_by:
            return piece
        count = int(np.searchsorted(piece.dates, np.datetime64(closed_by), side="right"))
        return piece._replace(span=slice(piece.span.start, piece.span.start + count))

    def _reach(self, bars: Bars, newest: Rows) -> date:
        market = bars.ticker.market
        reach = self._tables.reach(newest, market) if len(newest.labels) > 1 else bars[bars.priced].last_day
        return min(reach, self._file_of[newest].closed_by(market)) if reach <= newest.last_day else reach
