"""Averages and extremes of a panel's column. None reads a later row, or another series'.

`rows` are those that an answer is wanted for, and `floors` the first row of each one's series.
"""

from functools import cache
from math import inf, nan

import numpy as np

from nextclose.kernels import kernel
from nextclose.market.bars import Floats, Ints

AVERAGE_DAYS = 500  # averages are cut off here, so that a bounded tail gives exactly the same value
_LEAST_WEIGHT = 1e-9


def averages(values: Floats, rows: Ints, floors: Ints, *alphas: float, days: int = AVERAGE_DAYS) -> Floats:
    """Exponential averages of the known values, (alphas, rows). NaN if none is known. An alpha of 0 gives the mean."""
    return _averages(values, rows, floors, *_weights(alphas, days))


@cache
def _weights(alphas: tuple[float, ...], days: int) -> tuple[Floats, Ints]:
    """(alphas, days) from the oldest day to the newest, and how many of those count."""
    weights = (1 - np.array(alphas, float)[:, None]) ** np.arange(days - 1, -1, -1)
    return weights, (weights > _LEAST_WEIGHT).sum(axis=1)


@kernel
def _averages(values: Floats, rows: Ints, floors: Ints, weights: Floats, spans: Ints) -> Floats:
    means, days = np.empty((len(spans), len(rows))), weights.shape[1]
    for rate in range(len(spans)):
        span, kept = spans[rate], weights[rate, days - 2]
        total, weight, oldest = 0.0, 0.0, kept * weights[rate, days - span]
        for place in range(len(rows)):
            row, floor = rows[place], floors[place]
            if place and row == rows[place - 1] + 1 and row > floor:
                # One day on from the last answer: today comes in, and the oldest day goes out.
                total, weight = total * kept, weight * kept
                if abs(values[row]) < inf:
                    total, weight = total + values[row], weight + 1
                if row - span >= floor and abs(values[row - span]) < inf:
                    total, weight = total - oldest * values[row - span], weight - oldest
            else:
                reached = values[max(floor, row + 1 - span) : row + 1]
                total, weight = _weighed(reached, weights[rate, days - len(reached) :])
            means[rate, place] = total / weight if weight > _LEAST_WEIGHT / 2 else nan
    return means


@kernel
def _weighed(values: Floats, weights: Floats) -> tuple[float, float]:
    total = weight = 0.0
    for day in range(len(values)):
        value, own = values[day], weights[day]
        total += own * value if abs(value) < inf else 0.0
        weight += own if abs(value) < inf else 0.0
    return total, weight


@kernel
def highest(values: Floats, rows: Ints, floors: Ints, days: int) -> Floats:
    """Of the last so many days. NaN if none is known."""
    found, best, best_row = np.empty(len(rows)), -inf, -1
    for place in range(len(rows)):
        first, unseen = max(floors[place], rows[place] + 1 - days), rows[place - 1] + 1
        if best_row < first:
            best, best_row, unseen = -inf, -1, first
        for row in range(unseen, rows[place] + 1):
            if values[row] >= best:
                best, best_row = values[row], row
        found[place] = best if best_row >= 0 else nan
    return found


@kernel
def running_sum(values: Floats, offsets: Ints) -> Floats:
    """For every row, of its series' known values so far."""
    sums = np.empty(len(values))
    for series in range(len(offsets) - 1):
        total = 0.0
        for row in range(offsets[series], offsets[series + 1]):
            total += values[row] if abs(values[row]) < inf else 0.0
            sums[row] = total
    return sums


@kernel
def trailing_mean(values: Floats, offsets: Ints, days: int) -> Floats:
    """For every row, of the known values among so many rows before it. NaN if there is none."""
    means = np.empty(len(values))
    for series in range(len(offsets) - 1):
        own, found = values[offsets[series] : offsets[series + 1]], means[offsets[series] :]
        # As the difference of two running sums, a run of zeros has a mean of exactly zero.
        entered, left, count = 0.0, 0.0, 0
        for day in range(len(own)):
            found[day] = (entered - left) / count if count else nan
            if abs(own[day]) < inf:
                entered, count = entered + own[day], count + 1
            if day >= days and abs(own[day - days]) < inf:
                left, count = left + own[day - days], count - 1
    return means
