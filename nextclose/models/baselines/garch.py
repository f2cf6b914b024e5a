"""Zero-mean GARCH(1,1) with Student-t shocks.

The likelihood, its bounds and the first variance are those that `arch` uses, so the two agree.
Where the likelihood has several peaks, as it often has for a young series, each may find another.
"""

from functools import lru_cache
from itertools import product
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import digamma

from nextclose.features.prices import LEAST_SCALE
from nextclose.kernels import kernel
from nextclose.market.bars import Floats
from nextclose.market.origins import Origins
from nextclose.models.baselines.refits import refits


class Parameters(NamedTuple):
    omega: float
    alpha: float
    beta: float
    freedom: float


_TYPICAL = Parameters(0.04, 0.08, 0.88, 5.0)
_PATHS = 4000
_NODES_PER_UNIT = 2  # simulations for each factor of e in tomorrow's variance
_FIRST_DAYS = 0.94 ** np.arange(75)  # their weights in the variance before the sample
# The search is over omega, alpha, beta and the inverse of the freedom, in which the likelihood is far less flat.
_STARTS = [
    (1 - persistence, alpha, persistence - alpha, 1 / 6)
    for alpha, persistence in product((0.01, 0.05, 0.1, 0.2), (0.5, 0.7, 0.9, 0.98))
]
_BOUNDS = (1e-8, 10), (0, 1), (0, 1), (1 / 500, 1 / 2.05)
_NOT_EXPLOSIVE = {"type": "ineq", "fun": lambda at: 1 - at[1] - at[2], "jac": lambda at: (0, -1, -1, 0)}


def garch(origins: Origins, steps: int, levels: Floats) -> Floats:
    parts = []
    for returns, rows, unit, sample in refits(origins):
        parameters = omega, alpha, beta, _ = _TYPICAL if sample is None else fitted(sample.tobytes())
        tomorrow = _next_variances(np.nan_to_num((returns / unit) ** 2, nan=1.0), 1.0, omega, alpha, beta)[rows]
        # Paths are simulated on a fixed lattice of variances, and an origin lies between two nodes.
        position = np.log(np.maximum(tomorrow, (LEAST_SCALE / unit) ** 2)) * _NODES_PER_UNIT
        below = np.floor(position).astype(int)
        nodes = np.union1d(below, below + 1)
        shapes = _simulate(np.exp(nodes / _NODES_PER_UNIT), steps, levels, parameters)
        at, share = np.searchsorted(nodes, below), (position - below)[:, None, None]
        size = unit * np.exp(position / _NODES_PER_UNIT / 2)
        parts.append(((1 - share) * shapes[at] + share * shapes[at + 1]) * size[:, None, None])
    return np.concatenate(parts)


@lru_cache(maxsize=1024)
def fitted(sample: bytes) -> Parameters:
    """By maximum likelihood, to returns whose mean square is 1."""
    squares = np.frombuffer(sample) ** 2
    days = squares, np.append(np.average(squares[: len(_FIRST_DAYS)], weights=_FIRST_DAYS), squares[:-1])
    start = min(_STARTS, key=lambda at: _loss(np.array(at), *days)[0])
    found = minimize(_loss, start, days, "SLSQP", jac=True, bounds=_BOUNDS, constraints=_NOT_EXPLOSIVE, tol=1e-9)
    omega, alpha, beta, inverse_freedom = found.x.tolist()
    return Parameters(omega, alpha, beta, 1 / inverse_freedom) if found.success else _TYPICAL


def _loss(at: Floats, squares: Floats, squares_before: Floats) -> tuple[float, Floats]:
    """The mean negative log-likelihood, and its gradient."""
    omega, alpha, beta, freedom = at[0], at[1], at[2], 1 / at[3]
    loss, slopes = _twice_the_days_loss(squares, squares_before, omega, alpha, beta, freedom)
    loss += 2 * (lgamma(freedom / 2) - lgamma((freedom + 1) / 2)) + log(pi * (freedom - 2))
    slopes[3] += digamma(freedom / 2) - digamma((freedom + 1) / 2) + 1 / (freedom - 2)
    slopes[3] *= -(freedom**2)
    return loss / 2, slopes / 2


@kernel
def _twice_the_days_loss(
    squares: Floats, squares_before: Floats, omega: float, alpha: float, beta: float, freedom: float
) -> tuple[float, Floats]:
    """The part of it that depends on the returns, with its slope in each of the four parameters."""
    loss, slopes, variance = 0.0, np.zeros(4), squares_before[0]
    by_omega = by_alpha = by_beta = 0.0  # the slopes of the day's variance
    for day, todays in enumerate(_next_variances(squares_before, variance, omega, alpha, beta)):
        by_omega, by_alpha = 1 + beta * by_omega, squares_before[day] + beta * by_alpha
        by_beta, variance = variance + beta * by_beta, todays
        surprise = squares[day] / (variance * (freedom - 2))
        pull, tail = (freedom + 1) * surprise / (1 + surprise), log(1 + surprise)
        loss += log(variance) + (freedom + 1) * tail
        by_variance = (1 - pull) / variance
        slopes[0] += by_variance * by_omega
        slopes[1] += by_variance * by_alpha
        slopes[2] += by_variance * by_beta
        slopes[3] += tail - pull / (freedom - 2)
    return loss / len(squares), slopes / len(squares)


@kernel
def _next_variances(squares: Floats, variance: float, omega: float, alpha: float, beta: float) -> Floats:
    """Of the day after each, where `variance` is the first day's own."""
    variances = np.empty(len(squares))
    for day, square in enumerate(squares):
        variances[day] = variance = omega + alpha * square + beta * variance
    return variances


def _simulate(variances: Floats, steps: int, levels: Floats, parameters: Parameters) -> Floats:
    """Quantiles in units of tomorrow's deviation, (variances, steps, levels)."""
    omega, alpha, beta, freedom = parameters
    shocks = np.random.default_rng(0).standard_t(freedom, (steps, _PATHS)) * np.sqrt(1 - 2 / freedom)
    # The law is symmetric, so sizes tell both tails, and the median is exactly zero.
    sizes = _sizes(variances, shocks, omega, alpha, beta)
    sizes.sort()
    at_levels = sizes[..., (np.abs(2 * levels - 1) * _PATHS).astype(int)]
    return np.sign(levels - 0.5) * at_levels / np.sqrt(variances)[:, None, None]


@kernel
def _sizes(firsts: Floats, shocks: Floats, omega: float, alpha: float, beta: float) -> Floats:
    """How far each path has moved, from each first variance: (variances, steps, paths)."""
    steps, paths = shocks.shape
    sizes = np.empty((len(firsts), steps, paths))
    for node, first in enumerate(firsts):
        variance, total = np.full(paths, first), np.zeros(paths)
        for step in range(steps):
            for path in range(paths):
                move = np.sqrt(variance[path]) * shocks[step, path]
                variance[path] = omega + alpha * move**2 + beta * variance[path]
                total[path] += move
                sizes[node, step, path] = abs(total[path])
    return sizes
