"""The morning forecast of a KRX series: the evening's, moved by what New York did in the night.

Nothing here is trained with a network, so it serves any. The constants were chosen by the next day's pinball
loss on the years before 2023.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nextclose.market.bars import Floats
from nextclose.market.cleaning import History
from nextclose.market.overnight import Nights
from nextclose.models.distribution import Distribution

_MIX = {"SPY": 0.5, "EWY": 0.15, "IWM": 0.35}
_OF_A_FALL = 0.5  # Seoul follows a fall so much further than a rise
_OF_THE_NIGHT_BEFORE = 0.25  # and is still catching up with that
_WIDENING = 0.4  # for each daily deviation by which a fall moves the series
_ON_A_QUIET_NIGHT = 0.98  # of the evening's width
_NARROWING = 1.5  # times the share of a day's variance that nights explain
_MOST_EXPLAINED = 0.6
_BAND_IN_DEVIATIONS = 2.1  # the next day's 80% band

_FORGETTING = 1 / 170
_USUAL_BETA, _USUAL_DAYS = 0.35, 20  # a young listing is taken to have had so many days of an ordinary stock
_BETA_SPREAD = 0.05  # of true betas, around what gaps and same-day moves suggest


def in_the_morning(
    evening: Distribution, histories: Sequence[History], nights: Sequence[Nights]
) -> tuple[Distribution, Floats]:
    """For one origin of each history, at its last row. Also gives how far each median has moved."""
    mixed = {each: sum(share * each.moves[code] for code, share in _MIX.items()) for each in set(nights)}
    news = np.array([mixed[each] for each in nights])
    beta, explained = _betas(histories, nights, news)
    last, fall = news[:, -1], np.minimum(news[:, -1], 0)
    shift = beta * (last + _OF_A_FALL * fall + _OF_THE_NIGHT_BEFORE * np.nan_to_num(news[:, -2]))

    low, median, high = np.moveaxis(evening.quantiles((0.1, 0.5, 0.9)), -1, 0)
    daily = np.maximum(high - low, 1e-9)[:, 0] / _BAND_IN_DEVIATIONS
    steps = np.arange(1, median.shape[1] + 1)
    wider = _ON_A_QUIET_NIGHT + _WIDENING * np.minimum(np.abs(beta * fall) / daily, 3)[:, None] * steps**-0.2
    width = wider * np.sqrt(1 - np.minimum(_NARROWING * explained, _MOST_EXPLAINED)[:, None] / steps)
    knots = (median + shift[:, None])[..., None] + (evening.knots - median[..., None]) * width[..., None]
    return replace(evening, knots=np.clip(knots, evening.lowest[..., None], evening.highest[..., None])), shift


def _betas(histories: Sequence[History], nights: Sequence[Nights], news: Floats) -> tuple[Floats, Floats]:
    """How far each series follows a night's news, and the share of its daily variance that this explains.

    A stock's returns are too noisy to tell its beta, so its opening gaps and its moves with EWY give a first guess.
    A fund's returns are not, and overrule that.
    """
    returns, gaps = _on_days(histories, nights)
    night_before = np.pad(news[:, :-1], ((0, 0), (1, 0)), constant_values=np.nan)
    weights = (1 - _FORGETTING) ** np.arange(news.shape[1])[::-1]

    def moments(cause: Floats, effect: Floats) -> Floats:
        """Weighted sums of the cause's squares, the products, the effect's squares, and of ones."""
        known = np.isfinite(cause + effect)
        cause, effect = np.where(known, cause, 0), np.where(known, effect, 0)
        sums: Floats = np.array([cause**2, cause * effect, effect**2, known]) @ weights
        return sums + 1e-12

    def guess(cause: Floats, effect: Floats) -> Floats:
        squares, products, _, days = moments(cause, effect)
        beta: Floats = (days * products / squares + _USUAL_DAYS * _USUAL_BETA) / (days + _USUAL_DAYS)
        return beta

    korea_fund = np.array([each.moves["EWY"] for each in nights])
    prior = 0.1 + 0.22 * guess(night_before, gaps) + 0.2 * guess(korea_fund, returns)
    squares, products, own_squares, days = moments(night_before, returns)
    fitted = products / squares
    # With fading weights, the days count about double.
    doubt = np.where(days > _USUAL_DAYS / 2, (own_squares - fitted * products) / squares / (2 * days), np.inf)
    beta = prior + (fitted - prior) * _BETA_SPREAD**2 / (_BETA_SPREAD**2 + doubt)
    return beta, np.where(np.isfinite(doubt), beta**2 * squares / own_squares, 0)


def _on_days(histories: Sequence[History], nights: Sequence[Nights]) -> Floats:
    """Returns and opening gaps on the nights' days, cut off at three deviations. NaN on a day with no return."""
    returns, opened, close = values = np.empty((3, len(histories), len(nights[0].days)))
    for place, (history, own) in enumerate(zip(histories, nights, strict=True)):
        rows = np.minimum(history.dates.view(int).searchsorted(own.days.view(int)), len(history) - 1)
        values[:, place] = history.returns[rows], history.bars.open[rows], history.bars.close[rows]
        returns[place, (history.dates[rows] != own.days) | (history.skipped[rows] > 0)] = np.nan
    days = np.maximum(np.isfinite(returns).sum(axis=1, keepdims=True), 1)
    reach = 3 * np.sqrt(np.nansum(returns**2, axis=1, keepdims=True) / days)
    moves: Floats = np.clip([returns, returns - np.nan_to_num(np.log(close / opened))], -reach, reach)
    return moves
