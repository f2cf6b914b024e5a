"""How series move together: each follows its market's common move, and the rest is drawn from past days.

The constants were fitted on 2009 to 2022. docs/risk.md has the method.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from nextclose.market.bars import Floats
from nextclose.market.calendars import Market
from nextclose.simulation.marginal import Marginal, Outlook
from nextclose.simulation.past import FEW_DAYS, PAST_DAYS, Past

# The log of the common move's variance, beside its usual, is a sum of these terms.
_IN_A_CALM = -0.15
_OF_ITS_RECENT_VARIANCE = 0.47  # in logs, over about a month
_OF_THE_FORECASTS_VARIANCE = 0.25  # in logs, beside the long run's
_OF_ITS_RECENT_FALL = 1.26  # in deviations a day, over about a week
_FALL_FADES_BY = 0.88  # a day
_ON_LATER_DAYS = 0.1
_TREND_DAYS = 10
_MOST_CHANGE = 2.5


@dataclass(frozen=True, eq=False)
class Dependence:
    markets: list[Market]  # that with the most marginals is first
    loadings: Floats  # (marginals, markets)
    residuals: Floats  # (marginals, past days)
    lead: Floats  # (markets, markets): how far each follows the others' moves since its own last close
    mixing: Floats  # (markets, markets): from independent shocks to those of one date
    strength: Floats  # (markets, steps): the common move's deviation on each day ahead, beside its usual

    @classmethod
    def of(cls, marginals: Sequence[Marginal]) -> "Dependence":
        past, names = Past.of(marginals), np.array([marginal.market.name for marginal in marginals])
        by_name = {marginal.market.name: marginal.market for marginal in marginals}
        order = sorted(by_name, key=lambda name: (name == "FX", -(names == name).sum(), name))
        members = [names == name for name in order]
        factors = np.array([common_move(past.moves[own]) for own in members])
        loadings = past.moves @ np.linalg.pinv(factors, rcond=1e-3)
        wildness = np.log([_ordinary_variance(marginal.outlook) for marginal in marginals] / past.deviations**2)
        strength = [
            _strength(
                factor[past.has_traded[own].any(axis=0)],
                wildness[own].mean(),
                max(marginal.steps for marginal in marginals),
            )
            for factor, own in zip(factors, members, strict=True)
        ]
        in_all_markets = np.all([past.is_known[own].any(axis=0) for own in members], axis=0)
        return cls(
            [by_name[name] for name in order],
            loadings,
            past.moves - loadings @ factors,
            *_between_markets(factors[:, in_all_markets]),
            np.array(strength),
        )


def _ordinary_variance(outlook: Outlook) -> float:
    """Of a whole day with no results."""
    variances = [each**2 * (1 - outlook.jumps_on(step)) for step, each in enumerate(outlook.daily_deviations.tolist())]
    return fmean(variances[outlook.start is not None and len(variances) > 1 :])


def common_move(moves: Floats) -> Floats:
    """The first principal component, by power iteration. It rises when most of the series do."""
    factor: Floats = moves.sum(axis=0) + 0.5 * moves[0]  # a fund and its inverse sum to nothing
    if not factor.any():
        return np.resize([1.0, -1.0], len(factor))  # frozen quotes move with nothing
    for _ in range(12):
        loadings = moves @ factor
        factor = (loadings if loadings.sum() >= 0 else -loadings) @ moves
        factor /= np.sqrt(np.mean(factor**2))
    return factor


def _strength(factor: Floats, wildness: float, steps: int) -> Floats:
    """Stocks move together more when their market has been wild, and most of all after it has fallen."""

    def recent(values: Floats, forgetting: float) -> float:
        weights = (1 - forgetting) ** np.arange(len(values))[::-1]
        return float(weights @ values / max(weights.sum(), 1))

    log_variance = (
        _IN_A_CALM
        + _OF_ITS_RECENT_VARIANCE * np.log(recent(factor**2, 0.06) + 0.1)
        + _OF_THE_FORECASTS_VARIANCE * wildness
        - _OF_ITS_RECENT_FALL * recent(factor, 0.2) * _FALL_FADES_BY ** np.arange(steps)
        + (_ON_LATER_DAYS + _trending(factor)) * (np.arange(steps) > 0)
    )
    strength: Floats = np.exp(np.clip(log_variance, -_MOST_CHANGE, _MOST_CHANGE) / 2)
    return strength


def _trending(factor: Floats) -> float:
    """The log of the variance ratio. Small stocks follow their market days late, so it trends and they part less."""
    if len(factor) < 2 * FEW_DAYS:
        return 0.0
    sums = np.convolve(factor, np.ones(_TREND_DAYS), "valid")
    return float(np.log((sums.var() + 1e-9) / (_TREND_DAYS * factor.var() + 1e-9))) * len(factor) / PAST_DAYS


def _between_markets(factors: Floats) -> tuple[Floats, Floats]:
    """Seoul closes before New York opens, so much of what they share shows a day apart."""
    count, today, yesterday = len(factors), factors[:, 1:], factors[:, :-1]
    doubt = FEW_DAYS / 4 * np.eye(count)  # a few made-up days on which nothing moved together
    lead = np.zeros((count, count))
    for market, others in enumerate(~np.eye(count, dtype=bool)):
        squares = (yesterday @ yesterday.T + doubt)[others][:, others]
        lead[market, others] = np.linalg.solve(squares, yesterday[others] @ today[market])
    shocks = today - lead @ yesterday
    return lead, np.linalg.cholesky((shocks @ shocks.T + doubt) / (shocks.shape[1] + FEW_DAYS / 4))
