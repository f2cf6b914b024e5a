"""What followed each row of a dataset, as the targets of a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Floats
from nextclose.market.cleaning import MIN_DAYS, History
from nextclose.models.model import Rows


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Arrays over all rows. Targets are taken from the levels when wanted: all of them would not fit in memory."""

    steps: int
    known_steps: NDArray[np.int8]
    levels: Floats  # the sum of the log returns so far
    scales: Floats
    dividends: tuple[NDArray[Any], ...]  # the step and the drop that a served network adds itself, if it does

    @staticmethod
    def known_steps_of(history: History, steps: int) -> NDArray[np.int8]:
        """How many unbroken trading days follow each row. The days before a halt or a delisting teach too."""
        rows = np.arange(len(history))
        breaks = np.append(rows[np.isnan(history.returns) | (history.skipped > 0)], len(history))
        unbroken = breaks[np.searchsorted(breaks, rows, side="right")] - rows - 1
        return np.where(rows >= MIN_DAYS - 1, np.minimum(unbroken, steps), 0).astype(np.int8)

    @classmethod
    def of(
        cls, series: Sequence[History], steps: int, known: NDArray[np.int8], scales: Floats, *dividends: NDArray[Any]
    ) -> "Outcomes":
        levels = np.concatenate([np.nancumsum(history.returns) for history in series])
        return cls(steps, known, levels, scales, dividends)

    def targets(self, rows: Rows, steps: Rows | None = None) -> Floats:
        """Cumulative log returns in units of each row's scale, (*rows.shape, steps). NaN where they are not known."""
        steps, at = np.arange(1, self.steps + 1) if steps is None else steps, rows[..., None]
        moves = (self.levels.take(at + steps, mode="clip") - self.levels[at]) / self.scales[at]
        if self.dividends:
            step, drop = self.dividends
            moves += (steps >= step[at]) * drop[at]
        return np.where(steps <= self.known_steps[at], moves, np.nan)
