"""Paths that have exactly a forecast's distribution: day by day, they take its quantiles by rank."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from nextclose.kernels import kernel
from nextclose.simulation.marginal import Outlook

Singles = NDArray[np.float32]
_INSIDE_THE_LIMIT = 1 - 1e-5  # single precision must not round a move past it


def ranked_paths(outlooks: Sequence[Outlook], moves_at: Callable[[int], Singles], paths: int) -> Singles:
    """Cumulative log returns, (steps, series, paths). `moves_at` gives one step's moves, in deviations."""
    forecasts = [each.distribution for each in outlooks]
    quantiles = np.stack([each.evenly(paths) for each in forecasts], axis=1)
    deviations = np.array([each.daily_deviations for each in outlooks], np.float32).T.copy()
    limits = np.array([(each.lowest[0], each.highest[0]) for each in forecasts], np.float32) * _INSIDE_THE_LIMIT
    # A day's limits are set from the close before it, wherever its quote stands.
    before = np.array([[each.start or 0] for each in outlooks], np.float32).repeat(paths, axis=1)
    # Whole numbers that hold a rounded move above its place sort several times as fast as `argsort` runs.
    place_bits = (paths - 1).bit_length()
    kind, move_bits = (np.int32, 31 - place_bits) if place_bits <= 14 else (np.int64, 23)
    keys = np.empty(before.shape, kind)
    for step, today in enumerate(quantiles):
        _propose(keys, moves_at(step), deviations[step], limits, before, move_bits, place_bits)
        keys.sort()
        _deal(today, keys, limits, before, step > 0, place_bits)
    return quantiles


@kernel
def _propose(
    keys: NDArray[np.integer],
    moves: Singles,
    deviations: Singles,
    limits: Singles,
    before: Singles,
    move_bits: int,
    place_bits: int,
) -> None:
    """Fills `keys`, which sort as the paths would stand after these moves."""
    own = np.empty(keys.shape[1], np.float32)
    for series in range(len(moves)):
        drawn, start, (fall, rise), deviation = moves[series], before[series], limits[series], deviations[series]
        for path in range(len(own)):
            own[path] = min(max(drawn[path] * deviation, fall), rise) + start[path]
        least = own.min()
        scale, row = np.float32(0.999 * 2**move_bits / (own.max() - least + 1e-20)), keys[series]
        for path in range(len(own)):
            row[path] = np.int64((own[path] - least) * scale) << place_bits | path


@kernel
def _deal(
    today: Singles, keys: NDArray[np.integer], limits: Singles, before: Singles, is_later: bool, place_bits: int
) -> None:
    """Gives each path the quantile of its rank, within the day's limits, in both `today` and `before`."""
    for series in range(len(today)):
        own, start, order, (fall, rise) = today[series], before[series], keys[series], limits[series]
        ascending = own.copy()
        for rank in range(len(own)):
            own[np.uintp(order[rank] & (1 << place_bits) - 1)] = ascending[rank]
        for path in range(len(own)):
            base = start[path] if is_later else np.float32(0)
            own[path] = start[path] = min(max(own[path], base + fall), base + rise)
