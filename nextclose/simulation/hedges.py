"""What a hedge leaves over, read from the portfolio's own past.

Each holding's paths have its own forecast, and two forecasts never agree exactly. Where holdings cancel, the
difference between their forecasts is all that is left of the paths. The constants were chosen on 2017 to 2022.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Flags, Floats
from nextclose.simulation.dependence import common_move
from nextclose.simulation.past import FEW_DAYS

_LOOSE, _CLOSE = 2.5, 40.0  # the variance of the two sides, over that of their sum
_SIDE_DAYS = 250
_FORGETTING = 0.12
_LONE_JUMP = 4  # times the average. More is mostly one fund's dividend, and says nothing of the next day.
_RECENT_SHARE, _FADING = 0.7, 0.97  # of the expected size of a move, and what is left of that a day later
_SIZES = np.array([0.8, 1.0, 1.25, -1.0])  # past moves are replayed smaller, larger and mirrored
_MOST_UNKNOWN = 0.05  # of the holdings' risk, on a day that counts


@dataclass(frozen=True, eq=False)
class Hedge:
    values: Floats  # by holding
    levels: Floats  # (holdings, days): log prices in the portfolio's currency
    is_known: Flags  # by day
    weight: float  # from 0 for holdings that do not cancel, to 1 for a close hedge

    @classmethod
    def of(cls, values: Floats, levels: Floats, is_quoted: Flags) -> "Hedge | None":
        gains = values[:, None] * np.expm1(np.diff(levels))
        risks = np.sqrt(np.square(gains).sum(axis=1) / np.maximum(is_quoted.sum(axis=1), 1))
        is_known = risks @ ~is_quoted <= _MOST_UNKNOWN * risks.sum()
        gains = gains[:, is_known[1:] & is_known[:-1]][:, -_SIDE_DAYS:]
        if gains.shape[1] < FEW_DAYS or not gains.any():
            return None
        rises = gains @ common_move(gains[np.argsort(-risks)]) > 0
        sides = np.array([gains[rises].sum(axis=0), gains[~rises].sum(axis=0)])
        cancelled = np.square(sides).sum() / (np.square(sides.sum(axis=0)).sum() + 1e-30)
        weight = min(np.log(cancelled / _LOOSE) / np.log(_CLOSE / _LOOSE), 1.0)
        return cls(values, levels, is_known, weight) if weight > 0 else None

    def gains(self, behind: NDArray[np.intp], traded: NDArray[np.intp], levels: Floats) -> Floats:
        """Quantiles of the gain, (steps, levels), from every past stretch scaled to today's volatility.

        Each holding starts `behind` so many days, and has `traded` so many by each step, (holdings, steps).
        """
        sizes, found = self._sizes(), []
        first, days = int(behind.max()), len(self.is_known)
        for step, counts in enumerate(traded.T):
            starts = np.arange(first, days - int((counts - behind).max(initial=1)))
            gains, is_known = np.zeros(len(starts)), np.ones(len(starts), dtype=bool)
            for lag, count in set(zip(behind.tolist(), counts.tolist(), strict=True)):
                alike = (behind == lag) & (counts == count)
                own = self.levels[alike]
                gains += self.values[alike] @ np.expm1(own[:, starts - lag + count] - own[:, starts - lag])
                is_known &= self.is_known[starts - lag] & self.is_known[starts - lag + count]
            recent = _RECENT_SHARE * np.mean(_FADING ** np.arange(step + 1))
            expected = recent * sizes + (1 - recent) * sizes[0]
            if is_known.any():  # a thin stock's trades may all lie closer together
                gains, starts = gains[is_known], starts[is_known]
            largest = np.abs(gains).max()
            scaled = np.clip(gains * expected[-1] / expected[starts], -largest, largest)
            found.append(scaled.mean() + _quantiles(np.outer(_SIZES, scaled - scaled.mean()), levels))
        return np.array(found)

    def _sizes(self) -> Floats:
        """On each evening, an exponential average of the daily gains' sizes. It starts from their mean."""
        sizes, is_known = np.abs(self.values @ np.expm1(np.diff(self.levels))), self.is_known[1:] & self.is_known[:-1]
        averages = [sizes[is_known].mean() + 1e-30]
        for size, known in zip(sizes.tolist(), is_known.tolist(), strict=True):
            averages.append(
                averages[-1]
                + _FORGETTING * (min(size, _LONE_JUMP * max(averages[-1], averages[0] / 2)) - averages[-1]) * known
            )
        return np.array(averages)


def _quantiles(values: Floats, levels: Floats) -> Floats:
    return np.interp(levels, (np.arange(values.size) + 0.5) / values.size, np.sort(values, axis=None))
