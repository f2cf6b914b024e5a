"""A forecast's distribution: a quantile function for each step. Every figure is read from it, so they agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from nextclose.bands import BAND_IN_DEVIATIONS
from nextclose.kernels import kernel
from nextclose.market.bars import Floats, Ints

# Means are sums over evenly spaced normal scores, which reach far enough for heavy tails.
_SCORES = np.linspace(-5.5, 5.5, 45)
_SCORE_LEVELS = tuple(ndtr(_SCORES).tolist())
_SCORE_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_CALMEST_DAY = 0.2  # of the average day's variance


@dataclass(frozen=True, eq=False)
class Distribution:
    """Of the cumulative log return. Arrays are (..., steps), and `knots` has the levels after that.

    Between a model's own quantiles it is linear in the normal score, so a normal law stays one. Beyond
    the outermost it follows a Student's t through the last two, and stops at the exchange's limit.
    """

    levels: tuple[float, ...]
    knots: Floats
    tail_freedom: float | None  # None for normal tails
    lowest: Floats
    highest: Floats

    def __getitem__(self, origin: int | list[int] | slice) -> "Distribution":
        return Distribution(
            self.levels, self.knots[origin], self.tail_freedom, self.lowest[origin], self.highest[origin]
        )

    def over(self, steps: int) -> "Distribution":
        """One origin's, cut to so many steps, or carried on from its last as a random walk."""
        known = np.minimum(np.arange(steps), len(self.knots) - 1)
        longer, median = (np.arange(1, steps + 1) / (known + 1))[:, None], self.quantiles([0.5])[known]
        knots = self.knots[known] + (self.knots[known] - median) * (np.sqrt(longer) - 1)
        lowest, highest = (edge[known] * longer[:, 0] for edge in (self.lowest, self.highest))
        return Distribution(self.levels, knots, self.tail_freedom, lowest, highest)

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """(..., steps, levels)."""
        values = self.knots @ _weights(self.levels, tuple(levels), self.tail_freedom)
        np.maximum(values, self.lowest[..., None], out=values)  # `clip` is slower between arrays
        return np.minimum(values, self.highest[..., None], out=values)

    def fill_evenly(self, parts: NDArray[np.float32]) -> None:
        """One origin's middle quantile of each of so many equally likely parts, into (steps, parts)."""
        edges, shares = _even_parts(self.levels, parts.shape[1], self.tail_freedom)
        for step, row in enumerate(parts):
            _between_knots(row, self.knots[step], self.lowest.item(step), self.highest.item(step), edges, shares)

    def daily_deviations(self) -> Floats:
        """Of each day's own move, (..., steps). A day with earnings or after a holiday adds more to the bands."""
        variances = np.maximum(np.diff(self.quantiles((0.1, 0.9)))[..., 0] / BAND_IN_DEVIATIONS, 1e-9) ** 2
        calmest = _CALMEST_DAY * variances / np.arange(1, variances.shape[-1] + 1)
        deviations: Floats = np.sqrt(np.maximum(np.diff(variances, prepend=0), calmest))
        return deviations

    def cdf(self, log_return: float | Floats) -> Floats:
        """The chance of an outcome at or below `log_return`, (..., steps)."""
        value = np.asarray(log_return)
        upper = np.clip((self.knots < value[..., None]).sum(axis=-1), 1, len(self.levels) - 1)
        low, high = (np.take_along_axis(self.knots, edge[..., None], axis=-1)[..., 0] for edge in (upper - 1, upper))
        share = (value - low) / np.maximum(high - low, 1e-12)

        def along(scores: Floats) -> Floats:
            found: Floats = scores[upper - 1] + share * np.diff(scores)[upper - 1]
            return found

        chance: Floats = ndtr(along(ndtri(self.levels)))
        if self.tail_freedom and (in_a_tail := (share < 0) | (share > 1)).any():
            chance[in_a_tail] = stdtr(self.tail_freedom, along(stdtrit(self.tail_freedom, self.levels))[in_a_tail])
        return np.where(value < self.lowest, 0.0, np.where(value >= self.highest, 1.0, chance))

    def deviation(self) -> Floats:
        """The standard deviation, (..., steps)."""
        values = self.quantiles(_SCORE_LEVELS)
        variance = np.square(values) @ _SCORE_WEIGHTS - np.square(values @ _SCORE_WEIGHTS)
        deviation: Floats = np.sqrt(np.maximum(variance, 0))
        return deviation


def _between(known: tuple[float, ...], levels: Floats, tail_freedom: float | None) -> tuple[Ints, Floats]:
    """For each level, the upper of the two knots that it is read from, and how far it lies from the lower to that."""
    upper = np.clip(np.searchsorted(known, levels), 1, len(known) - 1)
    around = np.array([np.take(known, upper - 1), np.take(known, upper), levels])
    scores = ndtri(around)
    if tail_freedom:
        in_a_tail = (levels < known[0]) | (levels > known[-1])
        scores[:, in_a_tail] = stdtrit(tail_freedom, around[:, in_a_tail])
    low, high, score = scores
    return upper, (score - low) / (high - low)


@lru_cache(maxsize=256)
def _weights(known: tuple[float, ...], wanted: tuple[float, ...], tail_freedom: float | None) -> Floats:
    """Each wanted quantile as a mix of two known ones, (known, wanted)."""
    (upper, shares), places = _between(known, np.array(wanted), tail_freedom), np.arange(len(wanted))
    weights = np.zeros((len(known), len(wanted)))
    weights[upper, places], weights[upper - 1, places] = shares, 1 - shares
    return weights


@lru_cache(maxsize=8)
def _even_parts(known: tuple[float, ...], count: int, tail_freedom: float | None) -> tuple[Ints, NDArray[np.float32]]:
    """The first part that is read from each knot and the next, and each part's place between its two."""
    upper, shares = _between(known, (np.arange(count) + 0.5) / count, tail_freedom)
    return upper.searchsorted(np.arange(1, len(known) + 1)), shares.astype(np.float32)


@kernel
def _between_knots(
    parts: NDArray[np.float32], knots: Floats, lowest: float, highest: float, edges: Ints, shares: NDArray[np.float32]
) -> None:
    least, most = np.float32(lowest), np.float32(highest)
    for knot in range(len(knots) - 1):
        low, rise = np.float32(knots[knot]), np.float32(knots[knot + 1] - knots[knot])
        own, along = parts[edges[knot] : edges[knot + 1]], shares[edges[knot] : edges[knot + 1]]
        for part in range(len(own)):
            own[part] = min(max(low + rise * along[part], least), most)


def root_steps(steps: int) -> Floats:
    """How a random walk's deviation grows."""
    return np.sqrt(np.arange(1, steps + 1))


def pinball(quantiles: Floats, actual: Floats, levels: Sequence[float]) -> Floats:
    """Loss of each origin and step, from (origins, steps, levels) against (origins, steps)."""
    miss = actual[..., None] - quantiles
    loss: Floats = (miss * (np.array(levels) - (miss < 0))).mean(axis=-1)
    return loss
