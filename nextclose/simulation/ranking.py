"""Paths that have exactly a forecast's distribution: day by day, they take its quantiles by rank."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from nextclose.simulation.marginal import Outlook

Singles = NDArray[np.float32]
_INSIDE_THE_LIMIT = 1 - 1e-5  # single precision must not round a move past it


def ranked_paths(outlooks: Sequence[Outlook], moves_at: Callable[[int], Singles], paths: int) -> Singles:
    """Cumulative log returns, (steps, series, paths). `moves_at` gives one step's moves, in deviations."""
    forecasts = [each.distribution for each in outlooks]
    quantiles = np.stack([each.evenly(paths) for each in forecasts], axis=1)
    deviations = np.array([each.daily_deviations for each in outlooks], np.float32).T[..., None]
    limits = np.array([(each.lowest[0], each.highest[0]) for each in forecasts], np.float32) * _INSIDE_THE_LIMIT
    fall, rise = limits.T[..., None]
    # A day's limits are set from the close before it, wherever its quote stands.
    before = np.array([[each.start or 0] for each in outlooks], np.float32)
    base = np.zeros_like(before)
    for step, today in enumerate(quantiles):
        proposed = np.clip(moves_at(step) * deviations[step], fall, rise) + before
        today.put(_order(proposed), today.copy())
        before = base = np.clip(today, base + fall, base + rise, out=today)
    return quantiles


def _order(values: Singles) -> NDArray[np.intp]:
    """Each row's places in the flat array, by ascending value.

    Whole numbers that hold a rounded value above its place sort several times as fast as `argsort` runs.
    """
    series, paths = values.shape
    place_bits = (paths - 1).bit_length()
    kind, value_bits = (np.int32, 31 - place_bits) if place_bits <= 14 else (np.int64, 23)
    least = values.min(axis=1, keepdims=True)
    values -= least
    values *= 0.999 * 2**value_bits / (values.max(axis=1, keepdims=True) + np.float32(1e-20))
    keys: NDArray[np.integer] = values.astype(kind)
    keys <<= place_bits
    keys |= np.arange(paths, dtype=keys.dtype)
    keys.sort()
    keys &= (1 << place_bits) - 1
    order: NDArray[np.intp] = keys + paths * np.arange(series)[:, None]
    return order
