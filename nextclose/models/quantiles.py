"""What every model says: quantiles of the cumulative log return, (origins, HORIZON, LEVELS)."""

from statistics import NormalDist

import numpy as np

from nextclose.market.bars import Floats

HORIZON = 10
LEVELS = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
MEDIAN = 3
BANDS = {50: (2, 4), 80: (1, 5), 95: (0, 6)}  # each band's lower and upper level
NORMAL_SCORES = np.array([NormalDist().inv_cdf(level) for level in LEVELS])
ROOT_STEPS = np.sqrt(np.arange(1, HORIZON + 1))
LEAST_SCALE = 0.002  # no daily deviation is taken to be smaller


def pinball(quantiles: Floats, actual: Floats) -> Floats:
    """Loss of each origin and step, from (origins, steps, levels) against (origins, steps)."""
    miss = actual[..., None] - quantiles
    loss: Floats = np.maximum(LEVELS * miss, (LEVELS - 1) * miss).mean(axis=-1)
    return loss
