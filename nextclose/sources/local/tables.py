"""Where each ticker's rows are among many long tables. In arrays, since years of daily tables hold millions."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import pandas as pd

from nextclose.market.calendars import Days, Market, Markets
from nextclose.sources.files.identity import named
from nextclose.sources.files.rows import Places, Rows
from nextclose.sources.files.series import Piece


class TableIndex:
    """An entry is one label of one table. Entries are numbered through the tables in their order."""

    def __init__(self, tables: Sequence[Rows], markets: Markets) -> None:
        self._tables, self._markets = tables, markets
        places, labels = pd.factorize(np.array([label for rows in tables for label in rows.labels], dtype=object))
        numbers, codes = pd.factorize(np.array([named(label, markets).code for label in labels], dtype=object))
        self.codes = {code: number for number, code in enumerate(codes)}
        self._code_of_entry = numbers[places]
        self._first_entries = np.cumsum([0, *(len(rows.labels) for rows in tables)])
        # Each table's starts end with one more, at which its last label stops.
        self._starts = np.concatenate([np.empty(0, np.intp), *(rows.starts for rows in tables)])
        self._last_days: Days = np.concatenate([np.empty(0, "datetime64[D]"), *(rows.last_days for rows in tables)])
        # By code, and within a code from the table that ends first to the one that ends last.
        self._ordered = np.lexsort((self._last_days, self._code_of_entry))
        self._code_starts = np.searchsorted(self._code_of_entry[self._ordered], np.arange(len(codes) + 1))
        self._newest_entries = self._ordered[self._code_starts[1:] - 1]  # by code
        self._reaches: dict[tuple[Rows, str], date] = {}

    def pieces(self, code: str) -> list[Piece]:
        """Oldest first."""
        if (number := self.codes.get(code)) is None:
            return []
        return self._pieces(self._ordered[self._code_starts[number] : self._code_starts[number + 1]])

    def newest_pieces(self) -> dict[str, Piece]:
        return dict(zip(self.codes, self._pieces(self._newest_entries), strict=True))

    def reach(self, rows: Rows, market: Market) -> date:
        """The day to which a table's tickers of one market go on: in it, or for most of them in later tables."""
        if (rows, market.name) not in self._reaches:
            suggested = np.array([named(label, self._markets).market.name for label in rows.labels])
            # Where the labels do not tell the market, the table is taken to be of one.
            peers = np.flatnonzero((suggested == market.name) | (market.name not in suggested))
            codes = self._code_of_entry[self._first_entries[self._tables.index(rows)] + peers]
            last_anywhere = np.sort(self._last_days[self._newest_entries[codes]])
            self._reaches[rows, market.name] = max(rows.last_days[peers].max(), last_anywhere[len(peers) // 2]).item()
        return self._reaches[rows, market.name]

    def _pieces(self, entries: Places) -> list[Piece]:
        tables = np.searchsorted(self._first_entries, entries, side="right") - 1
        labels = entries - self._first_entries[tables]
        starts = entries + tables  # each earlier table has one more start than it has entries
        spans = map(slice, self._starts[starts].tolist(), self._starts[starts + 1].tolist())
        return list(map(Piece, map(self._tables.__getitem__, tables.tolist()), labels.tolist(), spans))
