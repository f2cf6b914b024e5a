"""What followed each row of a dataset, as the targets of a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Floats, Ints


@dataclass(frozen=True, eq=False)
class Targets:
    """Arrays over all rows. Targets are taken from the levels when wanted: all of them would not fit in memory."""

    steps: int
    known_steps: NDArray[np.int8]
    levels: Floats  # the sum of the log returns so far
    scales: Floats
    dividends: Sequence[NDArray[Any]]  # the step and the drop that a served network adds itself, if it does

    def of(self, rows: Ints, steps: Ints | None = None) -> Floats:
        """Cumulative log returns in units of each row's scale, (*rows.shape, steps). NaN where they are not known."""
        steps, at = np.arange(1, self.steps + 1) if steps is None else steps, rows[..., None]
        moves = (self.levels.take(at + steps, mode="clip") - self.levels[at]) / self.scales[at]
        if self.dividends:
            step, drop = self.dividends
            moves += (steps >= step[at]) * drop[at]
        return np.where(steps <= self.known_steps[at], moves, np.nan)
