"""The context of a forecast: many series cut to one length and stacked for one array pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Flags, Floats
from nextclose.market.cleaning import History

AVERAGE_DAYS = 500  # averages are cut off here, so that a bounded tail gives exactly the same value
_SMALL_PRODUCT = 4096
MEMORY = 550  # no input reads a row further back than this


@dataclass(frozen=True, eq=False)
class Context:
    """Arrays of (series, days), aligned on the right. NaN pads a short series on the left.

    Results are wanted for the last `kept` days; the days before them are there to be remembered.
    """

    histories: Sequence[History]
    kept: int
    days: NDArray[np.int64]  # since 1970; padding repeats the first day
    returns: Floats
    skipped: Floats
    values: Floats  # (COLUMNS, series, days)

    @classmethod
    def stack(cls, histories: Sequence[History], ends: Sequence[int], kept: int) -> "Context":
        """Each history's rows up to, and without, its end."""
        length = max(kept, min(max(ends), MEMORY + kept))
        days = np.empty((len(ends), length), dtype=np.int64)
        arrays = np.full((7, len(ends), length), np.nan)
        for place, (history, end) in enumerate(zip(histories, ends, strict=True)):
            rows = slice(max(0, end - length), end)
            padding = length - (end - rows.start)
            arrays[:5, place, padding:] = history.bars.values[:, rows]
            arrays[5, place, padding:] = history.returns[rows]
            arrays[6, place, padding:] = history.skipped[rows]
            days[place, padding:] = history.dates[rows].view(np.int64)
            days[place, :padding] = days[place, padding]
        return cls(histories, kept, days, arrays[5], arrays[6], arrays[:5])

    @cached_property
    def is_padding(self) -> Flags:
        return np.isnan(self.skipped)

    @cached_property
    def last_day(self) -> "Context":
        return replace(self, kept=1)

    def last(self, values: Floats) -> Floats:
        return values[..., -self.kept :]

    def averages(self, values: Floats, *alphas: float) -> Floats:
        """Exponential averages over the known values, (alphas, series, kept). NaN if none is known."""
        weights = _weights(self.kept, alphas)[-values.shape[1] :]
        reached = values[:, -len(weights) :].astype(np.float32)
        unknown = np.isnan(reached)
        reached[unknown] = 0
        means: Floats = _weighted(reached, weights) / _weighted((~unknown).astype(np.float32), weights)
        return means.reshape(len(values), len(alphas), self.kept).swapaxes(0, 1)


def _weighted(values: NDArray[np.float32], weights: NDArray[np.float32]) -> NDArray[Any]:
    """The matrix product. BLAS would share a small one among its threads, and on a busy machine wait long for them."""
    is_small = len(values) * weights.shape[1] <= _SMALL_PRODUCT
    product: NDArray[Any] = np.vecdot(values[:, None], weights.T) if is_small else values @ weights
    return product


@lru_cache(maxsize=64)
def _weights(kept: int, alphas: tuple[float, ...]) -> NDArray[np.float32]:
    """Each day's weight in each kept day's averages, (days, alphas * kept). The future has none."""
    age = np.arange(AVERAGE_DAYS, AVERAGE_DAYS + kept) - np.arange(AVERAGE_DAYS + kept)[:, None]
    weights = np.hstack([(age >= 0) * (age < AVERAGE_DAYS) * (1 - alpha) ** np.abs(age) for alpha in alphas])
    # Weights near the bottom of single precision's range make the processor crawl.
    return np.where(weights > 1e-9, weights, 0).astype(np.float32, order="F")


@np.errstate(invalid="ignore")
def trailing_mean(values: Floats, days: int) -> Floats:
    """Mean of the known values among the `days` rows before each row, (series, days). NaN if there is none."""
    known = np.isfinite(values)
    means: Floats = _trailing_sums(np.where(known, values, 0.0), days) / _trailing_sums(known.astype(np.int32), days)
    return means


def _trailing_sums(values: NDArray[Any], days: int) -> NDArray[Any]:
    totals = np.zeros((len(values), days + 1 + values.shape[1]), values.dtype)  # up to each row, after a run of zeros
    np.cumsum(values, axis=1, out=totals[:, days + 1 :])
    sums: NDArray[Any] = totals[:, days:-1] - totals[:, : -days - 1]
    return sums
