"""Baselines with nothing to fit."""

import numpy as np
from scipy.special import ndtri

from nextclose.market.bars import Floats
from nextclose.models.distribution import LEAST_SCALE, root_steps
from nextclose.models.model import Origins

_WMA_DAYS = 10


def recent_size(errors: Floats, alpha: float = 0.06) -> Floats:
    """Root of the exponential average of the squares known on each day."""
    weights = (1 - alpha) ** np.arange(250)
    total = np.convolve(np.nan_to_num(errors) ** 2, weights)[: len(errors)]
    weight = np.convolve(np.isfinite(errors), weights)[: len(errors)]
    size: Floats = np.maximum(np.sqrt(total / np.maximum(weight, 1e-12)), LEAST_SCALE)
    return size


def naive(origins: Origins, steps: int, levels: Floats) -> Floats:
    daily = recent_size(origins.history.returns)[origins.rows]
    return daily[:, None, None] * root_steps(steps)[:, None] * ndtri(levels)  # type: ignore[no-any-return]


def wma(origins: Origins, steps: int, levels: Floats) -> Floats:
    level = np.cumsum(np.nan_to_num(origins.history.returns))
    weights = np.arange(_WMA_DAYS, 0, -1)
    average = np.convolve(level, weights / weights.sum())[: len(level)]
    average[: _WMA_DAYS - 1] = np.nan
    sizes = [
        recent_size(np.append(np.full(step, np.nan), level[step:] - average[:-step]), alpha=0.02)
        for step in range(1, steps + 1)
    ]
    spread = np.maximum.accumulate(np.transpose(sizes)[origins.rows], axis=1)
    return (average - level)[origins.rows, None, None] + spread[..., None] * ndtri(levels)  # type: ignore[no-any-return]
