"""Corsi's HAR model, of the daily range and pooled over stocks: what a quant would try first."""

import numpy as np

from nextclose.features.prices import LEAST_SCALE
from nextclose.features.rolling import averages
from nextclose.market.bars import PRICES, Floats
from nextclose.market.origins import Origins
from nextclose.models.fitted import sets_of

_DAYS = 5, 22, 250
_RANGE_IN_MOVES = 1.6  # for a day that has only a close
_STILLEST = 0.22  # of the year's. A day with no move says little, and its log would say a lot.


@np.errstate(all="ignore")
def har_inputs(origins: Origins) -> Floats:
    """One, the log mean true range of the last day, week, month and year, and the year's mean move: (origins, 6)."""
    _, high, low, close = np.log(origins.panel.values[PRICES])
    moves, before = np.abs(origins.panel.returns), close - origins.panel.returns
    ranges = np.where(np.isnan(high - low), _RANGE_IN_MOVES * moves, np.fmax(high, before) - np.fmin(low, before))

    def mean(values: Floats, days: int) -> Floats:
        return averages(values, origins.rows, origins.floors, 0, days=days)[0]  # type: ignore[no-any-return]

    means = np.array([ranges[origins.rows], *(mean(ranges, days) for days in _DAYS), mean(moves, _DAYS[-1])])
    year = np.fmax(means[-2], LEAST_SCALE)
    means[:-1] += _STILLEST * year
    return np.column_stack(
        [np.ones(len(origins)), *np.log(np.fmax(np.where(np.isnan(means), year, means), LEAST_SCALE))]
    )


def har(origins: Origins, steps: int, levels: Floats) -> Floats:
    """Each step has its own regression, and the pooled quantiles of returns over what that expects."""
    (numbers,) = sets_of("har").values()
    deviations = np.exp(np.einsum("oi,is->os", har_inputs(origins), numbers["slopes"][:, :steps]))
    quantiles: Floats = deviations[..., None] * numbers["quantiles"][:steps]
    return quantiles
