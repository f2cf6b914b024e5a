"""What a network is taught to say about each step: its quantiles, or one point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from keras import ops
from scipy.special import ndtri

from nextclose.bands import LEVELS, MEDIAN
from nextclose.market.bars import Floats
from nextclose.models.architectures import Tensor
from nextclose.models.distribution import root_steps

_START_WIDTH = 0.85  # of a normal law's: returns have heavy tails, so their middle is narrower
_MEDIAN_RATE = 0.3  # the median is mostly noise, and learns more slowly than the widths


@dataclass(frozen=True)
class Target:
    numbers: int  # for each step
    initializer: str
    shape: Callable[[Tensor], Tensor]  # from free numbers, (..., steps, numbers), to outputs
    loss: Callable[[Tensor, Tensor], Tensor]  # of each miss, actual less output
    step_weights: Callable[[int], Floats]  # in the loss, for so many steps


def _ordered_quantiles(free: Tensor) -> Tensor:
    """A median and six positive gaps, so that quantiles cannot cross. Zeros give a normal law."""
    gap, level = np.arange(len(LEVELS) - 1)[:, None], np.arange(len(LEVELS))
    outward = 1.0 * ((gap >= MEDIAN) & (gap < level)) - ((gap < MEDIAN) & (gap >= level))
    offsets = _START_WIDTH * np.diff(ndtri(LEVELS))[:, None] * outward / np.log(2)
    # Matrices pick the median and the gaps, because the gradient of a slice is slow.
    from_first, from_rest = np.zeros((2, len(LEVELS), len(LEVELS)), dtype="float32")
    from_first[0], from_rest[1:] = _MEDIAN_RATE, offsets
    rows = ops.reshape(free, (-1, len(LEVELS)))
    quantiles = ops.reshape(
        ops.matmul(rows, from_first) + ops.matmul(ops.softplus(rows), from_rest), (-1, *free.shape[1:])
    )
    return ops.multiply(quantiles, root_steps(free.shape[-2])[:, None].astype("float32"))


def _pinball(actual: Tensor, quantiles: Tensor) -> Tensor:
    miss = actual - quantiles
    return miss * (np.array(LEVELS, "float32") - ops.cast(miss < 0, "float32"))


def _nearer_first(steps: int) -> Floats:
    """Most of what can be learned shows on the next days. Far steps overlap, and mostly teach their dates."""
    weights: Floats = root_steps(steps) ** -3
    return weights / (weights * root_steps(steps)).mean()  # type: ignore[no-any-return]


QUANTILES = Target(len(LEVELS), "zeros", _ordered_quantiles, _pinball, _nearer_first)
POINT = Target(1, "glorot_uniform", lambda free: free, lambda actual, point: ops.square(actual - point), np.ones)
