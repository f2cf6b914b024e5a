"""A portfolio's value at risk and expected shortfall, read from the joint paths of what it holds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from nextclose.bands import LEVELS
from nextclose.market.bars import Flags, Floats
from nextclose.simulation.hedges import Hedge
from nextclose.simulation.joint import JointPaths
from nextclose.simulation.marginal import Marginal
from nextclose.simulation.past import shared_days
from nextclose.simulation.ranking import Singles

_MOST_PATHS, _FEWEST_PATHS = 16_384, 4096
_MOST_PATHS_TIMES_SERIES = 2_000_000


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
    shares_of_es: dict[str, float]  # by code: of the last step's expected shortfall, at the lowest confidence


class Simulation:
    """Joint paths, read at the end of each date. `marginals` are those of the exposures and of their rates."""

    def __init__(self, marginals: Sequence[Marginal], as_of: date, dates: Sequence[date]) -> None:
        self.paths = int(
            np.clip(2 ** np.floor(np.log2(_MOST_PATHS_TIMES_SERIES / len(marginals))), _FEWEST_PATHS, _MOST_PATHS)
        )
        self._as_of, self._steps = as_of, len(dates)
        self.traded = {each.code: np.array(each.steps_by(dates)) for each in marginals}  # its own days, by each date
        self.marginals = {each.code: each.over(max(1, self.traded[each.code][-1])) for each in marginals}
        self._joint = JointPaths(list(self.marginals.values()), self.paths, seed=0)
        self._pasts: dict[object, tuple[Floats, Flags]] = {}

    def returns(self, codes: Iterable[str]) -> Iterator[tuple[str, Singles]]:
        """Log returns from now, (dates, paths)."""
        for code, returns in self._joint.of(list(codes)):
            on_the_dates = returns[self.traded[code] - 1] - (self.marginals[code].outlook.start or 0)
            on_the_dates[self.traded[code] == 0] = 0
            yield code, on_the_dates

    def held_returns(self, exposures: Sequence[Exposure]) -> Iterator[tuple[Exposure, Singles]]:
        """The same, in the portfolio's currency."""
        rates = dict(self.returns({each.rate.code for each in exposures if each.rate}))
        by_code = {each.code: each for each in exposures}
        for code, returns in self.returns(by_code):
            rate = by_code[code].rate
            yield by_code[code], returns + rate.power * rates[rate.code] if rate else returns

    def losses(self, exposures: Sequence[Exposure], confidence: Sequence[float]) -> Losses:
        total, last_gains = np.zeros((self._steps, self.paths)), {}
        for each, returns in self.held_returns(exposures):
            total += (gains := np.expm1(returns)) * np.float64(each.value)
            last_gains[each] = gains[-1].copy()
        worst_first = self.worst_first(total, exposures)
        es = -worst_first @ np.transpose([_tail_weights(self.paths, level) for level in confidence])
        weights = (tail := _tail_weights(self.paths, min(confidence)))[tail > 0]
        worst = np.argpartition(total[-1], len(weights) - 1)[: len(weights)]  # the last of them is the least bad
        parts = {each.code: each.value * float(weights @ gains[worst]) for each, gains in last_gains.items()}
        shortfall = sum(parts.values())
        shares = {code: part / shortfall if shortfall else 0.0 for code, part in parts.items()}
        return Losses(value_at_risk(worst_first, confidence), es, _quantiles(worst_first, LEVELS), shares)

    def worst_first(self, total: Floats, exposures: Sequence[Exposure]) -> Floats:
        """The paths' gains in order, (dates, paths). Where holdings cancel, their own past has a say."""
        gains, held = np.sort(total), sorted(exposures, key=lambda each: each.code)
        unit = max(abs(each.value) for each in held) or 1.0
        if hedge := Hedge.of(np.array([each.value for each in held]) / unit, *self.past(held)):
            behind = np.array([self.marginals[each.code].steps_by([self._as_of])[0] for each in held])
            traded = np.array([self.traded[each.code] for each in held])
            gains += hedge.weight * (
                unit * hedge.gains(behind, traded, (np.arange(self.paths) + 0.5) / self.paths) - gains
            )
        return gains

    def past(self, exposures: Sequence[Exposure]) -> tuple[Floats, Flags]:
        """Log prices in the portfolio's currency, and whether each is known. Both are (exposures, days)."""
        if (held := tuple((each.code, each.rate) for each in exposures)) not in self._pasts:
            self._pasts[held] = self._past_of(held)
        return self._pasts[held]

    def _past_of(self, held: tuple[tuple[str, Rate | None], ...]) -> tuple[Floats, Flags]:
        marginals = [self.marginals[code] for code, _ in held]
        days = shared_days(marginals)
        levels = np.array([each.levels_on(days) for each in marginals])
        rates = {code: self.marginals[code].levels_on(days) for code in {rate.code for _, rate in held if rate}}
        for own, (_, rate) in zip(levels, held, strict=True):
            if rate:
                own += rate.power * np.nan_to_num(rates[rate.code])
        return np.nan_to_num(levels), np.array([each.is_quoted_on(days) for each in marginals])


def value_at_risk(worst_first: Floats, confidence: Sequence[float]) -> Floats:
    """(dates, confidence)."""
    return -_quantiles(worst_first, [1 - level for level in confidence])


def _quantiles(ascending: Floats, levels: Sequence[float]) -> Floats:
    """Each path stands for the middle of its share of the chance."""
    middles = (np.arange(ascending.shape[1]) + 0.5) / ascending.shape[1]
    return np.array([np.interp(levels, middles, each) for each in ascending])


def _tail_weights(paths: int, confidence: float) -> Floats:
    """For the mean of the worst paths, which come first. The last of them may count in part."""
    in_the_tail = paths * (1 - confidence)
    weights: Floats = np.clip(in_the_tail - np.arange(paths), 0, 1) / in_the_tail
    return weights
