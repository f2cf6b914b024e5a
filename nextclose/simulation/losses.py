"""A portfolio's value at risk and expected shortfall, read from the joint paths of what it holds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from nextclose.bands import LEVELS
from nextclose.market.bars import Floats
from nextclose.simulation.hedges import Hedge
from nextclose.simulation.joint import JointPaths
from nextclose.simulation.marginal import Marginal
from nextclose.simulation.past import shared_days
from nextclose.simulation.ranking import Singles

_MOST_PATHS, _FEWEST_PATHS = 16_384, 4096
_PATHS_OF_ALL_LEGS = 2_000_000


@dataclass(frozen=True)
class Rate:
    """The series that turns a holding's currency into the portfolio's."""

    code: str
    power: int  # -1 where it is quoted the other way round


@dataclass(frozen=True)
class Exposure:
    code: str
    value: float  # in the portfolio's currency, and negative if short
    rate: Rate | None = None


@dataclass(frozen=True, eq=False)
class Losses:
    """In the portfolio's currency. Losses are positive."""

    var: Floats  # (steps, confidence)
    es: Floats
    bands: Floats  # (steps, LEVELS), of the gain
    shares: dict[str, float]  # by code: of the last step's expected shortfall, at the lowest confidence


def losses(
    marginals: Sequence[Marginal],
    exposures: Sequence[Exposure],
    confidence: Sequence[float],
    as_of: date,
    dates: Sequence[date],
) -> Losses:
    """At the end of each of the `dates`. `marginals` are those of the exposures and of their rates."""
    paths = int(np.clip(2 ** np.floor(np.log2(_PATHS_OF_ALL_LEGS / len(marginals))), _FEWEST_PATHS, _MOST_PATHS))
    traded = {marginal.code: np.array(marginal.steps_by(dates)) for marginal in marginals}
    marginals = [marginal.over(max(1, traded[marginal.code][-1])) for marginal in marginals]
    starts = {marginal.code: marginal.outlook.start or 0 for marginal in marginals}
    joint, by_code = JointPaths(marginals, paths, seed=0), {each.code: each for each in exposures}

    def by_date(codes: Iterable[str]) -> Iterator[tuple[str, Singles]]:
        for code, returns in joint.of(list(codes)):
            on_the_dates = returns[traded[code] - 1] - starts[code]
            on_the_dates[traded[code] == 0] = 0
            yield code, on_the_dates

    rates = dict(by_date({each.rate.code for each in exposures if each.rate}))
    total, last_gains = np.zeros((len(dates), paths)), {}
    unit = max(abs(each.value) for each in exposures) or 1.0  # so that any amount fits single precision
    for code, returns in by_date(by_code):
        rate = by_code[code].rate
        gains = np.expm1(returns + rate.power * rates[rate.code] if rate else returns)
        gains *= by_code[code].value / unit
        total += gains
        last_gains[code] = gains[-1].copy()

    held = sorted(exposures, key=lambda each: each.code)
    worst_first, marginal_of = np.sort(total), {marginal.code: marginal for marginal in marginals}
    if hedge := _hedge(marginal_of, held, unit):
        behind = np.array([marginal_of[each.code].steps_by([as_of])[0] for each in held])
        own = hedge.gains(behind, np.array([traded[each.code] for each in held]), (np.arange(paths) + 0.5) / paths)
        worst_first += hedge.weight * (own - worst_first)
    var = np.quantile(-worst_first, confidence, axis=1, method="hazen").T
    es = -worst_first @ np.transpose([_tail_weights(paths, level) for level in confidence])
    weights = np.empty(paths)
    weights[np.argsort(total[-1])] = _tail_weights(paths, min(confidence))
    shortfall = weights @ total[-1]
    shares = {code: float(weights @ gains / shortfall) if shortfall else 0.0 for code, gains in last_gains.items()}
    return Losses(unit * var, unit * es, unit * np.quantile(worst_first, LEVELS, axis=1, method="hazen").T, shares)


def _hedge(marginals: Mapping[str, Marginal], held: Sequence[Exposure], unit: float) -> Hedge | None:
    days = shared_days([marginals[each.code] for each in held])
    levels = np.array([marginals[each.code].levels_on(days) for each in held])
    rates = {code: marginals[code].levels_on(days) for code in {each.rate.code for each in held if each.rate}}
    for own, each in zip(levels, held, strict=True):
        if each.rate:
            own += each.rate.power * np.nan_to_num(rates[each.rate.code])
    is_quoted = np.array([marginals[each.code].is_quoted_on(days) for each in held])
    return Hedge.of(np.array([each.value for each in held]) / unit, np.nan_to_num(levels), is_quoted)


def _tail_weights(paths: int, confidence: float) -> Floats:
    """For the mean of the worst paths, which come first. The last of them may count in part."""
    in_the_tail = paths * (1 - confidence)
    weights: Floats = np.clip(in_the_tail - np.arange(paths), 0, 1) / in_the_tail
    return weights
