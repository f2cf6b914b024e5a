"""Paths that have exactly a forecast's distribution: day by day, they take its quantiles by rank."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from nextclose.kernels import kernel
from nextclose.simulation.marginal import Outlook

Singles = NDArray[np.float32]
_INSIDE_THE_LIMIT = 1 - 1e-5  # single precision must not round a move past it
# Counting paths into bins is faster than sorting them. Those within 0.004 deviations may swap ranks.
_BINS, _DEVIATIONS_BINNED = 8192, 32


def ranked_paths(outlooks: Sequence[Outlook], moves_at: Callable[[int], Singles], paths: int) -> Singles:
    """Cumulative log returns, (steps, series, paths). `moves_at` gives one step's moves, in deviations."""
    forecasts = [each.distribution for each in outlooks]
    returns = np.empty((len(forecasts[0].knots), len(forecasts), paths), np.float32)
    for place, each in enumerate(forecasts):
        each.fill_evenly(returns[:, place])
    deviations = np.array([each.daily_deviations for each in outlooks], np.float32).T.copy()
    limits = np.array([(each.lowest[0], each.highest[0]) for each in forecasts], np.float32) * _INSIDE_THE_LIMIT
    # A day's limits are set from the close before it, wherever its quote stands.
    closes = np.zeros(returns.shape[1:], np.float32)
    for step, today in enumerate(returns):
        _deal(today, moves_at(step), deviations[step], limits, closes)
        closes = today
    return returns


@kernel
def _deal(today: Singles, moves: Singles, deviations: Singles, limits: Singles, before: Singles) -> None:
    """`today` comes with ascending quantiles. Each path gets that of the rank which its move gives it."""
    proposed, ascending = np.empty_like(today[0]), np.empty_like(today[0])
    for series in range(len(today)):
        own, drawn, start, deviation = today[series], moves[series], before[series], deviations[series]
        fall, rise = limits[series]
        for path in range(len(own)):
            proposed[path] = start[path] + min(max(drawn[path] * deviation, fall), rise)
            ascending[path] = own[path]
        _by_rank(proposed, ascending, own)
        for path in range(len(own)):
            own[path] = min(max(own[path], start[path] + fall), start[path] + rise)


@kernel
def _by_rank(keys: Singles, ascending: Singles, dealt: Singles) -> None:
    """A counting sort, in bins around the keys' mean."""
    total, squares = np.float32(0), np.float32(0)
    for path in range(len(keys)):
        total += keys[path]
    mean = total / np.float32(len(keys))
    for path in range(len(keys)):
        squares += (keys[path] - mean) * (keys[path] - mean)
    scale = np.float32(_BINS / (_DEVIATIONS_BINNED * np.sqrt(squares / len(keys)) + 1e-20))
    first, middle, last = np.float32(0), np.float32(_BINS // 2), np.float32(_BINS - 1)
    bins, next_rank = np.empty(len(keys), np.uint16), np.zeros(_BINS, np.uint32)
    for path in range(len(keys)):
        bins[path] = np.int32(min(last, max(first, (keys[path] - mean) * scale + middle)))  # a NaN takes the first
    for path in range(len(keys)):
        next_rank[bins[path]] += 1
    below = 0
    for each in range(_BINS):
        next_rank[each], below = below, below + next_rank[each]
    for path in range(len(keys)):
        rank = next_rank[bins[path]]
        dealt[path], next_rank[bins[path]] = ascending[rank], rank + 1
