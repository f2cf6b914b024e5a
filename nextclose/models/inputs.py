"""Features of many series in one flat array, from which windows are gathered by index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nextclose.market.bars import Floats
from nextclose.market.cleaning import History
from nextclose.models.card import SCALE_RULE, ScaleRule
from nextclose.models.config import Config
from nextclose.models.context import Context
from nextclose.models.events import DIVIDEND_INPUTS
from nextclose.models.features import Group, features
from nextclose.models.model import Origins, Rows

_LONGEST_BLOCK = 256  # a long series is cut into blocks of this many days, each with its own past
_BLOCKS_A_PASS = 64  # few enough for a pass to stay in the processor's cache


@dataclass(frozen=True)
class InputSpec:
    """What one network reads."""

    names: tuple[str, ...]
    config: Config
    scale_rule: ScaleRule = SCALE_RULE

    @classmethod
    def newest(cls, history: History, config: Config) -> "InputSpec":
        """With all of today's inputs. Any series shows them."""
        named, _ = features(Context.stack([history], [len(history)], 1), config, SCALE_RULE)
        return cls(tuple(named), config)

    @property
    def learned(self) -> tuple[str, ...]:
        """The first inputs, which its layers read."""
        return tuple(name for name in self.names if name not in DIVIDEND_INPUTS)

    def features(self, context: Context, last_only: bool) -> tuple[Group, Floats]:
        return features(context, self.config, self.scale_rule, last_only)


@dataclass(frozen=True, eq=False)
class Inputs:
    table: NDArray[Any]  # (rows, inputs); row 0 is all NaN, and stands for days before a series began
    rows: Rows  # each origin's row
    floors: Rows  # the first row of each origin's series
    scales: Floats
    window: int

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, origins: Sequence[Origins], spec: InputSpec, dtype: DTypeLike = np.float32) -> "Inputs":
        names, window = spec.names, spec.config.days_read
        # The table holds rows `starts` to `stops` of each history, one history after another, from its `floors` on.
        starts = np.array([max(0, each.rows[0] + 1 - window) for each in origins])
        stops = np.array([each.rows[-1] + 1 for each in origins])
        floors = 1 + np.cumsum(stops - starts) - (stops - starts)
        kept = window if (stops - starts).max() <= window else _LONGEST_BLOCK
        last_only = all(len(each) == 1 for each in origins)
        # A block is a history, the row that it ends before, how many rows it gives, and where they end in the table.
        blocks = [
            (each.history, end, min(kept, end - start), floor + end - start)
            for each, start, stop, floor in zip(origins, starts.tolist(), stops.tolist(), floors.tolist(), strict=True)
            for end in range(stop, start, -kept)
        ]
        table = np.empty((1 + (stops - starts).sum(), len(names)), dtype=dtype)
        table[0] = np.nan
        scales = np.empty(len(table))
        for first in range(0, len(blocks), _BLOCKS_A_PASS):
            histories, ends, counts, table_ends = zip(*blocks[first : first + _BLOCKS_A_PASS], strict=True)
            named, scale = spec.features(Context.stack(histories, ends, kept), last_only)
            back = np.arange(-kept, 0)
            wanted = back >= -np.array(counts)[:, None]
            places = (np.array(table_ends)[:, None] + back)[wanted]
            values = np.full((len(names), *scale.shape), np.nan, dtype=np.float32)
            for row, name in zip(values, names, strict=True):
                row[:, -named[name].shape[1] :] = named[name]
            table[places] = values[:, wanted].T
            scales[places] = scale[wanted]
        rows = np.concatenate([each.rows for each in origins])
        lengths = [len(each) for each in origins]
        rows = rows + np.repeat(floors - starts, lengths)
        return cls(table, rows, np.repeat(floors, lengths), scales[rows], window)

    def windows(self, chosen: Rows | slice) -> NDArray[Any]:
        """The chosen origins' windows, (origins, window, inputs)."""
        rows = self.rows[chosen, None] + np.arange(1 - self.window, 1)
        windows: NDArray[Any] = self.table[np.where(rows >= self.floors[chosen, None], rows, 0)]
        return windows

    def first_origins(self, chosen: Rows) -> Rows:
        """Of the chosen origins' series, where every row is an origin. The table has one more row in front."""
        return self.floors[chosen] - 1

    def column(self, place: int) -> NDArray[Any]:
        """One input of each origin's own day."""
        column: NDArray[Any] = self.table[self.rows, place]
        return column

    def first(self, count: int) -> "Inputs":
        """Only so many inputs, on the same memory."""
        return replace(self, table=self.table[:, :count])
