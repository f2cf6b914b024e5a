"""The morning forecast of a KRX series: the evening's, moved by what New York did in the night.

Nothing here is trained with a network, so it serves any. The constants were chosen by the next day's pinball
loss on the years before 2023.
"""

from math import isnan

import numpy as np
from numpy.typing import NDArray

from nextclose.bands import LEVELS
from nextclose.kernels import kernel
from nextclose.market.bars import OPEN, Floats, Ints
from nextclose.market.origins import Origins
from nextclose.market.overnight import OvernightMoves

_MIX = {"SPY": 0.5, "EWY": 0.15, "IWM": 0.35}
_OF_A_FALL = 0.5  # Seoul follows a fall so much further than a rise
_OF_THE_NIGHT_BEFORE = 0.25  # and is still catching up with that
_WIDENING = 0.4  # for each daily deviation by which a fall moves the series
_ON_A_QUIET_NIGHT = 0.98  # of the evening's width
_NARROWING = 1.5  # times the share of a day's variance that nights explain
_MOST_EXPLAINED = 0.6
_FAT_TAILED_BAND = 2.1  # the width of the next day's 80% band, in deviations

_FORGETTING = 1 / 170
_USUAL_BETA, _USUAL_DAYS = 0.35, 20  # a young listing is taken to have had so many days of an ordinary stock
_BETA_SPREAD = 0.05  # of true betas, around what gaps and same-day moves suggest


def in_the_morning(evening: Floats, origins: Origins, nights: OvernightMoves) -> tuple[Floats, Floats]:
    """The quantiles of origins of one day, and how far each median has moved."""
    news = np.sum([share * nights.moves[code] for code, share in _MIX.items()], axis=0)
    beta, explained = _betas(origins, nights, news)
    fall = min(news[-1], 0)
    shift = beta * (news[-1] + _OF_A_FALL * fall + _OF_THE_NIGHT_BEFORE * np.nan_to_num(news[-2]))
    low, median, high = (evening[..., LEVELS.index(level)] for level in (0.1, 0.5, 0.9))
    daily = np.maximum(high - low, 1e-9)[:, 0] / _FAT_TAILED_BAND
    steps = np.arange(1, median.shape[1] + 1)
    wider = _ON_A_QUIET_NIGHT + _WIDENING * np.minimum(np.abs(beta * fall) / daily, 3)[:, None] * steps**-0.2
    width = wider * np.sqrt(1 - np.minimum(_NARROWING * explained, _MOST_EXPLAINED)[:, None] / steps)
    return (median + shift[:, None])[..., None] + (evening - median[..., None]) * width[..., None], shift


def _betas(origins: Origins, nights: OvernightMoves, news: Floats) -> tuple[Floats, Floats]:
    """How far each series follows a night's news, and the share of its daily variance that this explains.

    A stock's returns are too noisy to tell its beta, so its opening gaps and its moves with EWY give a first guess.
    A fund's returns are not, and overrule that.
    """
    panel, night_before = origins.panel, np.append(np.nan, news[:-1])
    rows = panel.rows_on(origins.series[:, None], nights.days)
    returns, gaps = _moves_on(rows, panel.returns, panel.skipped, np.log(panel.close / panel.values[OPEN]))

    def guess(cause: Floats, effect: Floats) -> Floats:
        squares, products, _, days = _moments(cause, effect)
        beta: Floats = (days * products / squares + _USUAL_DAYS * _USUAL_BETA) / (days + _USUAL_DAYS)
        return beta

    prior = 0.1 + 0.22 * guess(night_before, gaps) + 0.2 * guess(nights.moves["EWY"], returns)
    squares, products, own_squares, days = _moments(night_before, returns)
    fitted = products / squares
    # With fading weights, the days count about double.
    doubt = np.where(days > _USUAL_DAYS / 2, (own_squares - fitted * products) / squares / (2 * days), np.inf)
    beta = prior + (fitted - prior) * _BETA_SPREAD**2 / (_BETA_SPREAD**2 + doubt)
    return beta, np.where(np.isfinite(doubt), beta**2 * squares / own_squares, 0)


@kernel
def _moves_on(rows: Ints, returns: Floats, skipped: NDArray[np.int32], sessions: Floats) -> Floats:
    """Returns and opening gaps, (2, series, days), cut off at three deviations. NaN on a day with no return."""
    moves = np.full((2, *rows.shape), np.nan)
    for series in range(len(rows)):
        known = [
            day for day, row in enumerate(rows[series]) if row >= 0 and not skipped[row] and not isnan(returns[row])
        ]
        squares = 0.0
        for day in known:
            squares += returns[rows[series, day]] ** 2
        reach = 3 * np.sqrt(squares / len(known))
        for day in known:
            move, session = returns[rows[series, day]], sessions[rows[series, day]]
            moves[0, series, day] = max(-reach, min(move, reach))
            moves[1, series, day] = max(-reach, min(move if isnan(session) else move - session, reach))
    return moves


@kernel
def _moments(cause: Floats, effects: Floats) -> Floats:
    """Fading sums of the cause's squares, the products, the effect's squares, and of ones, (4, series)."""
    sums, weights = np.empty((4, len(effects))), np.ones(len(cause))
    for day in range(len(cause) - 1, 0, -1):
        weights[day - 1] = weights[day] * (1 - _FORGETTING)
    for series in range(len(effects)):
        squares = products = own_squares = days = 1e-12
        for day in range(len(cause)):
            x, y, weight = cause[day], effects[series, day], weights[day]
            if not isnan(x + y):
                squares, products = squares + weight * x * x, products + weight * x * y
                own_squares, days = own_squares + weight * y * y, days + weight
        sums[0, series], sums[1, series], sums[2, series], sums[3, series] = squares, products, own_squares, days
    return sums
