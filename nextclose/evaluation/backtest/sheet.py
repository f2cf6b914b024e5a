"""What every contender of a backtest is asked, and how its answers are scored."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nextclose.bands import LEVELS
from nextclose.evaluation.scores import Scores
from nextclose.forecasting.table import ForecastTable
from nextclose.market.bars import Flags, Floats, Ints
from nextclose.market.origins import Origins


@dataclass(frozen=True, eq=False)
class Sheet:
    """Origins, and which of their steps and quantiles count. All contenders are scored on the same one."""

    rows: Ints  # the origins, ascending
    is_scored: Flags  # (origins, horizon)
    steps: tuple[int, ...]  # those that any origin has
    levels: tuple[float, ...] = LEVELS

    @classmethod
    def whole(cls, origins: Origins, horizon: int) -> "Sheet":
        return cls(origins.rows, np.ones((len(origins), horizon), bool), tuple(range(1, horizon + 1)))

    @property
    def horizon(self) -> int:
        return self.steps[-1]

    @property
    def other_levels(self) -> list[float]:
        """Those that need a column of their own."""
        return [level for level in self.levels if level not in LEVELS]

    def of(self, origins: Origins) -> "Sheet":
        return replace(self, rows=origins.rows, is_scored=self.is_scored[self.rows.searchsorted(origins.rows)])

    def marked(self, origins: Origins, prices: Floats, table: ForecastTable) -> tuple[Scores, pd.DataFrame]:
        """The scores of (origins, horizon, levels) prices, and the table's rows that count.

        Ours too are scored as users get them, rounded, so that the same rows have the same figures whoever brings them.
        """
        is_scored, quantiles = self.of(origins).is_scored, np.log(prices / origins.closes[:, None, None])
        scores = Scores.of_quantiles(origins, quantiles, self.levels, is_scored, self.steps)
        return scores, table.to_frame()[is_scored.ravel()]
