"""The live forecast: any model's evening or morning, updated by the day so far.

Daily rows show two moments of a day, its open and its close, so a small network learned those. A moment between them
is a mix of the two, by the clock. Everything is in units of the first day's deviation.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtri

from nextclose.bands import BAND_IN_DEVIATIONS, LEVELS, MEDIAN
from nextclose.features.rolling import averages
from nextclose.market.bars import Floats
from nextclose.market.origins import Origins
from nextclose.models.fitted import answering
from nextclose.models.today import Today

OUTPUTS = len(LEVELS) + 3  # the rest of today's quantiles; then later days' widening, near and far, and their drift

_PAST_DAYS = 120
_DRIFT = 0.3  # a median beyond this is a gap that was expected, from a dividend or the night
_CALMEST_DAY = 0.2  # of the first day's variance, that each later one adds
_SCORES = ndtri(LEVELS)
# From the gaps between quantiles to their distances from the median. Gaps of one give a normal law.
_OUTWARD = np.diff(_SCORES)[:, None] * (
    np.tri(len(LEVELS), k=-1).T[:-1] - (np.arange(len(LEVELS) - 1) < MEDIAN)[:, None]
)


def updated(knots: Floats, origins: Origins, today: Today, has_news: Floats) -> Floats:
    """Of one origin a series. `has_news` is the chance that results moved today's open."""
    unit, at_open, at_close = inputs_of(knots, origins.alone(_PAST_DAYS + 1), today, has_news)
    early, late = np.empty((2, len(origins), OUTPUTS))
    for numbers, own in answering("live", origins.days):
        early[own], late[own] = (outputs_of(np, numbers, each[own]) for each in (at_open, at_close))
    mixed = early + np.sqrt(np.minimum(today.passed, 1))[:, None] * (late - early)
    # What the day so far says of tomorrow's width, it says of the next hours' too.
    stir = np.exp((mixed - early)[:, -3:-1].sum(axis=1))
    outputs = np.column_stack([early[:, : len(LEVELS)], mixed[:, len(LEVELS) :]])
    # A gap is mostly taken back soon after the open.
    shares = np.minimum(today.left, 1) ** 2, np.sqrt(today.left) * stir
    moves = from_the_quote(np, outputs, *later_days(knots / unit[:, None, None]), *shares)
    found: Floats = today.price[:, None, None] + unit[:, None, None] * moves
    return found


@np.errstate(all="ignore")
def inputs_of(knots: Floats, origins: Origins, today: Today, has_news: Floats) -> tuple[Floats, Floats, Floats]:
    """The unit, and the inputs as they were at the open and as they would be at the close, each (origins, inputs)."""
    first, panel = knots[:, 0], origins.panel
    unit = np.maximum((first[:, -2] - first[:, 1]) / BAND_IN_DEVIATIONS, 1e-6)
    opened, high, low, close, volume = np.log(panel.values)
    bodies, ranges = close - opened, high - low
    gaps = panel.returns - bodies

    def usual(values: Floats, *alphas: float) -> Floats:
        return averages(values, origins.rows, origins.floors, *alphas, days=_PAST_DAYS)

    def sized(sizes: Floats) -> Floats:
        return np.log(sizes / unit + 0.05)

    def signed(moves: Floats) -> Floats:
        return np.arcsinh(moves / unit)

    drift = np.clip(first[:, MEDIAN], -_DRIFT * unit, _DRIFT * unit)
    gap, (usual_gap,) = today.gap - (first[:, MEDIAN] - drift), usual(np.abs(gaps), 0.03)
    known = [
        *sized(usual(np.abs(bodies), 0.2, 0.05, 0.01)),
        *sized(usual(ranges, 0.4, 0.05)),
        *sized(usual(np.abs(panel.returns), 0.1, 0.01)),
        sized(usual_gap),
        *signed(4 * usual(bodies, 0.1, 0.015)),
        *signed(4 * usual(gaps, 0.03)),
        2 * usual(np.sign(gaps) * bodies, 0.01)[0] / unit,  # how far its own gaps have gone on, or come back
        *(signed(each[origins.rows]) for each in (bodies, gaps)),
        4 * drift / unit,
        2 * (first[:, -2] + first[:, 1] - 2 * first[:, MEDIAN]) / unit,
        (first[:, -1] - first[:, 0]) / unit - 4,
        np.log(unit / 0.02),
        panel.is_krx_stock[origins.series],
        origins.calendars.are("KRX"),
        origins.calendars.are("FX", "CRYPTO"),
        np.isfinite(usual_gap),
        has_news,
        signed(gap),
        sized(np.abs(gap)),
        np.arcsinh(gap / (usual_gap + 0.05 * unit)),
        5 * today.gap / origins.daily_limits() * np.abs(today.gap),
    ]
    # The day so far, as a whole day that went on like it.
    pace, body = np.sqrt(np.maximum(today.passed, 0.02)), today.price - today.gap
    reach = np.maximum(today.high, today.price) - np.minimum(today.low, today.price)
    surge = np.log(today.volume / np.maximum(today.traded, 0.02) + 1) - usual(volume, 0.06)[0]
    so_far = [
        np.ones(len(unit)),
        signed(body),
        sized(np.abs(body) / pace),
        sized(reach / pace),
        surge,
        np.isfinite(reach),
        np.isfinite(surge),
    ]
    at_close = np.clip(np.nan_to_num(np.column_stack([*known, *so_far])), -5, 5)
    return unit, at_close * (np.arange(at_close.shape[1]) < len(known)), at_close


def later_days(knots: Floats) -> tuple[Floats, Floats]:
    """What the days after the first add: to the median, and to each quantile's squared distance from it."""
    medians = knots[..., MEDIAN, None]
    squares, days = (knots - medians) ** 2, np.arange(knots.shape[1])[:, None]
    return medians - medians[:, :1], np.maximum(squares - squares[:, :1], _CALMEST_DAY * days * squares[:, :1])


# These two also run in TensorFlow, to be fitted. `xp` is NumPy, or TensorFlow's likeness of it.
def outputs_of(xp: Any, numbers: Mapping[str, Any], inputs: Any) -> Any:
    for layer in ("1", "2"):
        inputs = xp.tanh(inputs @ numbers[f"weights{layer}"] + numbers[f"bias{layer}"])
    return inputs @ numbers["weights3"] + numbers["bias3"]


def from_the_quote(xp: Any, outputs: Any, medians: Any, squares: Any, drift_left: Any, width_left: Any) -> Any:
    """Quantiles of the move from the quote, (origins, steps, levels)."""
    days = np.arange(squares.shape[1])[:, None]
    near, far, drift = (outputs[:, place, None, None] for place in range(len(LEVELS), OUTPUTS))
    rest = (xp.exp(outputs[:, 1 : len(LEVELS)]) @ _OUTWARD * width_left[:, None])[:, None]
    distances = xp.sqrt(rest**2 + squares * xp.exp(2 * (far + near * np.maximum(days, 1) ** -0.5)) + 1e-14)
    return (
        (outputs[:, 0] * drift_left)[:, None, None]
        + medians
        + drift * (days / (days + 1))
        + distances * np.sign(_SCORES)
    )
