"""A portfolio's value at risk and expected shortfall, read from the joint paths of what it holds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextclose.bands import LEVELS
from nextclose.market.bars import Floats
from nextclose.simulation.joint import JointPaths
from nextclose.simulation.leg import Leg

_MOST_PATHS, _FEWEST_PATHS = 16_384, 4096
_PATHS_OF_ALL_LEGS = 2_000_000


@dataclass(frozen=True)
class Rate:
    """The series that turns a holding's currency into the portfolio's."""

    code: str
    power: int  # -1 where it is quoted the other way round


@dataclass(frozen=True)
class Exposure:
    code: str
    value: float  # in the portfolio's currency, and negative if short
    rate: Rate | None = None


@dataclass(frozen=True, eq=False)
class Losses:
    """In the portfolio's currency. Losses are positive."""

    var: Floats  # (steps, confidence)
    es: Floats
    bands: Floats  # (steps, LEVELS), of the gain
    shares: dict[str, float]  # by code: of the last step's expected shortfall, at the lowest confidence


def losses(legs: Sequence[Leg], exposures: Sequence[Exposure], confidence: Sequence[float]) -> Losses:
    """`legs` are those of the exposures and of their rates."""
    paths = int(np.clip(2 ** np.floor(np.log2(_PATHS_OF_ALL_LEGS / len(legs))), _FEWEST_PATHS, _MOST_PATHS))
    joint, by_code = JointPaths(legs, paths, seed=0), {each.code: each for each in exposures}
    rates = dict(joint.of(list({each.rate.code for each in exposures if each.rate})))
    total, last_gains = np.zeros((legs[0].steps, paths)), {}
    unit = max(abs(each.value) for each in exposures) or 1.0  # so that any amount fits single precision
    for code, returns in joint.of(list(by_code)):
        rate = by_code[code].rate
        gains = np.expm1(returns + rate.power * rates[rate.code] if rate else returns)
        gains *= by_code[code].value / unit
        total += gains
        last_gains[code] = gains[-1].copy()

    worst_first = np.sort(-total)[:, ::-1]
    var = np.quantile(worst_first, confidence, axis=1, method="hazen").T
    es = worst_first @ np.transpose([_tail_weights(paths, level) for level in confidence])
    weights = np.empty(paths)
    weights[np.argsort(total[-1])] = _tail_weights(paths, min(confidence))
    shortfall = weights @ total[-1]
    shares = {code: float(weights @ gains / shortfall) if shortfall else 0.0 for code, gains in last_gains.items()}
    return Losses(unit * var, unit * es, unit * np.quantile(total, LEVELS, axis=1, method="hazen").T, shares)


def _tail_weights(paths: int, confidence: float) -> Floats:
    """For the mean of the worst paths, which come first. The last of them may count in part."""
    in_the_tail = paths * (1 - confidence)
    weights: Floats = np.clip(in_the_tail - np.arange(paths), 0, 1) / in_the_tail
    return weights
