"""Baselines with nothing to fit."""

import numpy as np
from scipy.special import ndtri

from nextclose.features.prices import LEAST_SCALE
from nextclose.features.rolling import averages, running_sum
from nextclose.market.bars import Floats
from nextclose.market.origins import Origins
from nextclose.models.distribution import root_steps

_WMA_DAYS = 10


def _recent_size(errors: Floats, origins: Origins, alpha: float) -> Floats:
    """Root of the exponential average of the squares known at each origin."""
    variance = averages(errors**2, origins.rows, origins.floors, alpha, days=250)[0]
    size: Floats = np.sqrt(np.fmax(variance, LEAST_SCALE**2))
    return size


def naive(origins: Origins, steps: int, levels: Floats) -> Floats:
    daily = _recent_size(origins.panel.returns, origins, alpha=0.06)
    return daily[:, None, None] * root_steps(steps)[:, None] * ndtri(levels)  # type: ignore[no-any-return]


def wma(origins: Origins, steps: int, levels: Floats) -> Floats:
    panel, weights = origins.panel, np.arange(_WMA_DAYS, 0, -1)
    level = running_sum(panel.returns, panel.offsets)
    average = np.convolve(level, weights / weights.sum())[: len(level)]
    ages = np.arange(len(level)) - panel.starts.repeat(panel.lengths)
    errors = (
        np.where(ages >= step + _WMA_DAYS - 1, level - np.roll(average, step), np.nan) for step in range(1, steps + 1)
    )
    spread = np.maximum.accumulate([_recent_size(each, origins, alpha=0.02) for each in errors]).T
    return (average - level)[origins.rows, None, None] + spread[..., None] * ndtri(levels)  # type: ignore[no-any-return]
