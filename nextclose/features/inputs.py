"""Features of many series in one flat array, from which windows are gathered by index.

No input depends on the price's level, which in an adjusted history tells of splits to come. None reads another series:
the index and VIX help only in 2020 to 2022, and lose in calm years.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nextclose.features.context import Context, Group
from nextclose.features.covariates import Covariates
from nextclose.features.events import DIVIDEND_INPUTS, coming_dividends
from nextclose.features.prices import SCALE_RULE, ScaleRule, price_inputs
from nextclose.market.bars import COLUMNS, Floats, Ints
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel

# The classic recipe reads the prices, the volume and any columns as they are, with no scale.
LEVEL_INPUTS = tuple(f"level.{column.lower()}" for column in COLUMNS)
_ROWS_A_PASS = 160_000  # few enough for a pass to stay in the processor's cache


def levels_of(panel: Panel, columns: tuple[str, ...]) -> Floats:
    """The prices, the volume and the user's columns, (inputs, rows)."""
    series = panel.each_row(np.arange(len(panel)))
    return np.vstack([panel.values, *(panel.covariate(column, series, panel.dates) for column in columns)])


@dataclass(frozen=True)
class InputSpec:
    """What one network reads."""

    names: tuple[str, ...]
    window: int
    steps: int
    covariates: Covariates = field(default_factory=Covariates)
    scale_rule: ScaleRule = SCALE_RULE

    def with_newest_names(self, panel: Panel) -> "InputSpec":
        """With all of today's inputs. Any series shows them."""
        daily, last, _ = self.features(Context.of(Origins.latest(panel)[:1], np.ones(1, np.int64)))
        return replace(self, names=(*daily, *last))

    @property
    def learned(self) -> tuple[str, ...]:
        """The first inputs, which its layers read."""
        return tuple(name for name in self.names if name not in DIVIDEND_INPUTS)

    @property
    def daily(self) -> int:
        """How many are read on every day of a window. They come first."""
        return sum(name.startswith(("day.", "level.")) for name in self.names)

    def features(self, context: Context) -> tuple[Group, Group, Floats]:
        """The inputs of every day of the windows, those of the origins alone, and the origins' scales."""
        if self.names[:1] == LEVEL_INPUTS[:1]:
            values = levels_of(context.past, self.covariates.past)[:, context.rows]
            return dict(zip(self.names, values, strict=True)), {}, np.ones(len(context.ends))
        daily, last, scales = price_inputs(context, self.scale_rule)
        last |= self.covariates.inputs(context.last_days, self.steps) | coming_dividends(context.last_days, scales)
        return daily, last, scales


@dataclass(frozen=True, eq=False)
class Inputs:
    table: NDArray[Any]  # (rows, inputs); row 0 is all NaN, and stands for days before a series began
    rows: Ints  # each origin's row
    floors: Ints  # where each origin's series would begin
    scales: Floats
    window: int

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, origins: Origins, spec: InputSpec, dtype: DTypeLike = np.float32) -> "Inputs":
        # The table has each day of each window once. Origins on one row, as a thin stock's are, share it.
        days = np.minimum(np.diff(origins.rows, prepend=-1), np.minimum(origins.rows + 1 - origins.floors, spec.window))
        is_new, rows = days > 0, days.cumsum()
        table = np.full((1 + rows[-1], len(spec.names)), np.nan, dtype=dtype)
        daily_names, last_names = spec.names[: spec.daily], spec.names[spec.daily :]
        days, ends, scales, done = days[is_new], rows[is_new], [], 0
        for part in origins[is_new].in_parts(_ROWS_A_PASS):
            own, done = slice(done, done + len(part)), done + len(part)
            daily, last, scale = spec.features(context := Context.of(part, days[own]))
            span = slice(ends[done - 1] + 1 - len(context.rows), ends[done - 1] + 1)
            table[span, : len(daily_names)] = np.array([daily[name] for name in daily_names]).T
            table[ends[own], len(daily_names) :] = np.array([last[name] for name in last_names]).T
            scales.append(scale)
        floors = rows - (origins.rows - origins.floors)
        return cls(table, rows, floors, np.concatenate(scales)[is_new.cumsum() - 1], spec.window)

    def windows(self, chosen: Ints | slice) -> NDArray[Any]:
        """The chosen origins' windows, (origins, window, inputs)."""
        rows = self.rows[chosen, None] + np.arange(1 - self.window, 1)
        windows: NDArray[Any] = self.table[np.where(rows >= self.floors[chosen, None], rows, 0)]
        return windows

    def first_origins(self, chosen: Ints) -> Ints:
        """Of the chosen origins' series, where every row is an origin. The table has one more row in front."""
        return self.floors[chosen] - 1

    def column(self, place: int) -> NDArray[Any]:
        """One input of each origin's own day."""
        column: NDArray[Any] = self.table[self.rows, place]
        return column

    def first(self, count: int) -> "Inputs":
        """Only so many inputs, on the same memory."""
        return replace(self, table=self.table[:, :count])
