"""A portfolio's change if some series move as given.

The paths that come nearest to those moves are kept. Each holding's return is then carried the rest of the way along
its slope among those paths, so a far move is answered with the correlations of the tail.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from nextclose.market.bars import Floats
from nextclose.simulation.joint import one_by_one
from nextclose.simulation.losses import Exposure, Simulation

_NEAREST = 1 / 12  # of the paths
_SLOPE_DOUBT = 0.2  # how far all holdings together follow a move more, or less, than usual. Chosen on 2017 to 2022.
_DAYS, _FEWEST_DAYS = 250, 40
_LOOSE, _CLOSE = 0.6, 0.9  # the share of a holding's past variance that the given series explain


class Change(NamedTuple):
    quantiles: Floats  # of the gain at the last date
    parts: dict[str, float]  # by code. They add up to the median.


def change_given(
    simulation: Simulation, exposures: Sequence[Exposure], moves: Mapping[str, float], levels: Sequence[float]
) -> Change | None:
    """`moves` are log returns by code. None if no path is as far out as they are."""
    drawn = dict(simulation.returns(moves))
    given, wanted = np.array([drawn[code][-1] for code in moves], float).T, np.array(list(moves.values()))
    centre = given.mean(axis=0)
    whitening = np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(given.T)) + 1e-14 * np.eye(len(moves)))).T
    if np.square((wanted - centre) @ whitening).sum() > np.square((given - centre) @ whitening).sum(axis=1).max():
        return None
    nearest = np.square((given - wanted) @ whitening).sum(axis=1).argsort()[: int(_NEAREST * len(given))]
    misses = given[nearest] - wanted
    fit = np.linalg.pinv(np.column_stack([np.ones(len(misses)), misses]))
    tracking = _tracking(simulation, exposures, moves)
    doubt = _SLOPE_DOUBT * np.random.default_rng(0).permutation(ndtri((np.arange(len(misses)) + 0.5) / len(misses)))
    total, medians, variances = np.zeros(len(misses)), {}, {}
    for each, returns in one_by_one(simulation.held_returns(exposures)):
        at_the_moves, *slopes = fit @ (own := returns[-1, nearest])
        weight, by_its_past = tracking[each.code]
        shift = weight * (by_its_past - at_the_moves) + (1 - weight) * at_the_moves * doubt
        gains = each.value * np.expm1(own - misses @ slopes + shift)
        total += gains
        medians[each.code], variances[each.code] = float(np.median(gains)), float(gains.var()) + 1e-30
    # Medians do not quite add up. What is over goes to the holdings that are least sure.
    over = (float(np.median(total)) - sum(medians.values())) / sum(variances.values())
    return Change(np.quantile(total, levels), {code: medians[code] + over * variances[code] for code in medians})


def _tracking(
    simulation: Simulation, exposures: Sequence[Exposure], moves: Mapping[str, float]
) -> dict[str, tuple[float, float]]:
    """By code, how closely it has followed the given series, and its return if it goes on doing so.

    Two forecasts never agree exactly, so in the paths a fund would stray from its own index.
    """
    levels, is_quoted = simulation.past([*(Exposure(code, 0) for code in moves), *exposures])
    daily, is_known = np.diff(levels)[:, -_DAYS:], (is_quoted[:, 1:] & is_quoted[:, :-1])[:, -_DAYS:]
    given, found = daily[: len(moves)].T, {}
    for each, own, known in zip(exposures, daily[len(moves) :], is_known[len(moves) :], strict=True):
        days = known & is_known[: len(moves)].all(axis=0)
        slopes = np.linalg.lstsq(given[days], own[days], rcond=None)[0]
        explained = np.square(given[days] @ slopes).sum() / (np.square(own[days]).sum() + 1e-30)
        weight = np.clip((explained - _LOOSE) / (_CLOSE - _LOOSE), 0, 1) * (days.sum() >= _FEWEST_DAYS)
        found[each.code] = float(weight), float(slopes @ list(moves.values()))
    return found
