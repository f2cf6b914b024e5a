"""Is one forecaster's loss really lower than another's?

A Diebold-Mariano test on each day's loss summed over stocks, so that stocks which move together
count once. Horizons overlap, so the variance is the equal-weighted cosine estimate, with Student's
t (Lazarus, Lewis, Stock and Watson, 2018). The spread between seeds is added to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.fft import dct
from scipy.special import stdtr, stdtrit

from nextclose.market.bars import Floats

LEVEL = 0.05
_DAYS_A_COSINE = 20  # twice the horizon: faster cosines would miss the overlap
_SPREAD_FREEDOM = 16  # of the runs that it was measured on
FEWEST_DAYS = 2 * _DAYS_A_COSINE

Verdict = Literal["better", "worse", "can't tell"]


@dataclass(frozen=True)
class Comparison:
    """Percent less loss than the other, with its 95% interval. NaN where the days are too few."""

    gain: float
    low: float
    high: float
    p_value: float
    verdict: Verdict


def _variance_of_the_mean(daily: Floats) -> tuple[float, int]:
    """With its degrees of freedom. The number of cosines is the paper's rule, held to what the overlap allows."""
    cosines = max(2, int(min(0.4 * len(daily) ** (2 / 3), len(daily) / _DAYS_A_COSINE)))
    return float(np.square(dct(daily, norm="ortho")[1 : cosines + 1]).mean() / len(daily)), cosines


def standard_error(daily: Floats) -> float:
    """Of the mean of a daily figure whose horizons overlap. NaN where the days are too few."""
    return float(np.sqrt(_variance_of_the_mean(daily)[0])) if len(daily) >= FEWEST_DAYS else np.nan


def usual_spread(series: int) -> float:
    """The deviation of a network's loss between training runs, in percent. `benchmarks.seeds` measures it."""
    return max(0.1, 1.8 * float(series**-0.4))


def compare(
    losses: Sequence[Floats], others: Sequence[Floats], spreads: Sequence[float] = (), among: int = 1
) -> Comparison:
    """Each side is one daily loss series a seed, all on the same days.

    `spreads` stand in for the seeds of a side that was trained once. `among` so many comparisons, the chance that
    any is wrongly called is LEVEL (Bonferroni).
    """
    own, other = np.mean(losses, axis=0), np.mean(others, axis=0)
    days, unit = len(own), max(float(other.mean()), 1e-300) / 100
    gain = float((other - own).mean()) / unit
    if days < FEWEST_DAYS:
        return Comparison(gain, np.nan, np.nan, np.nan, "can't tell")
    parts = [_variance_of_the_mean((other - own) / unit)]
    parts += [
        (np.var(np.mean(side, axis=1) / unit, ddof=1) / len(side), len(side) - 1)
        for side in (losses, others)
        if len(side) > 1
    ]
    parts += [(spread**2, _SPREAD_FREEDOM) for spread in spreads]
    variance, level = sum(part for part, _ in parts), LEVEL / among
    if variance < 1e-20:
        return Comparison(gain, gain, gain, 1.0, "can't tell")
    freedom = variance**2 / sum(part**2 / count for part, count in parts)  # Satterthwaite
    error = float(np.sqrt(variance))
    reach, p_value = error * float(stdtrit(freedom, 1 - level / 2)), 2 * float(stdtr(freedom, -abs(gain) / error))
    verdict: Verdict = "can't tell" if p_value >= level else "better" if gain > 0 else "worse"
    return Comparison(gain, gain - reach, gain + reach, p_value, verdict)
