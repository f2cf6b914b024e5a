"""A portfolio's value at risk and expected shortfall, read from the joint paths of what it holds."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from math import fsum

import numpy as np

from nextclose.bands import LEVELS
from nextclose.kernels import kernel
from nextclose.market.bars import Flags, Floats
from nextclose.simulation.hedges import Hedge
from nextclose.simulation.joint import JointPaths, one_by_one
from nextclose.simulation.marginal import Marginal
from nextclose.simulation.past import log_prices, shared_days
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
        return one_by_one(self._in_groups(codes))

    def held_returns(self, exposures: Sequence[Exposure]) -> Iterator[tuple[list[Exposure], Singles]]:
        """The same in the portfolio's currency, for a few exposures at a time: (dates, exposures, paths)."""
        rates = dict(self.returns({each.rate.code for each in exposures if each.rate}))
        by_code = {each.code: each for each in exposures}
        for codes, returns in self._in_groups(by_code):
            for place, code in enumerate(codes):
                if rate := by_code[code].rate:
                    returns[:, place] += rate.power * rates[rate.code]
            yield [by_code[code] for code in codes], returns

    def gains(self, exposures: Sequence[Exposure], kept: Container[str] = ()) -> tuple[Floats, dict[str, Singles]]:
        """The portfolio's, (dates, paths). For the `kept` codes, also the last date's as a share of the value."""
        total, last = np.zeros((self._steps, self.paths)), dict[str, Singles]()
        for own, returns in self.held_returns(exposures):
            _add(total, gains := np.expm1(returns, out=returns), np.array([each.value for each in own]))
            last |= {each.code: gains[-1, place].copy() for place, each in enumerate(own) if each.code in kept}
        return total, last

    def losses(self, exposures: Sequence[Exposure], confidence: Sequence[float]) -> Losses:
        total, last_gains = self.gains(exposures, kept=self.marginals)
        weights = (tail := _tail_weights(self.paths, min(confidence)))[tail > 0]
        worst = np.argpartition(total[-1], len(weights) - 1)[: len(weights)]  # the last of them is the least bad
        parts = {each.code: each.value * float(weights @ last_gains[each.code][worst]) for each in exposures}
        shortfall, worst_first = fsum(parts.values()), self.worst_first(total, exposures)
        return Losses(
            value_at_risk(worst_first, confidence),
            expected_shortfall(worst_first, confidence),
            _quantiles(worst_first, LEVELS),
            {code: part / shortfall if shortfall else 0.0 for code, part in parts.items()},
        )

    def worst_first(self, total: Floats, exposures: Sequence[Exposure]) -> Floats:
        """The paths' gains in order, for all dates or the last. Where holdings cancel, their own past has a say."""
        gains, held = np.sort(total), sorted(exposures, key=lambda each: each.code)
        unit = max(abs(each.value) for each in held) or 1.0
        if hedge := Hedge.of(np.array([each.value for each in held]) / unit, *self.past(held)):
            behind = np.array([self.marginals[each.code].steps_by([self._as_of])[0] for each in held])
            traded = np.array([self.traded[each.code] for each in held])
            from_its_past = hedge.gains(behind, traded, (np.arange(self.paths) + 0.5) / self.paths)[-len(gains) :]
            gains += hedge.weight * (unit * from_its_past - gains)
        return gains

    def past(self, exposures: Sequence[Exposure]) -> tuple[Floats, Flags]:
        """Log prices in the portfolio's currency, and whether each is known. Both are (exposures, days)."""
        if (held := tuple((each.code, each.rate) for each in exposures)) not in self._pasts:
            self._pasts[held] = self._past_of(held)
        return self._pasts[held]

    def _in_groups(self, codes: Iterable[str]) -> Iterator[tuple[list[str], Singles]]:
        for own, returns in self._joint.in_groups(list(codes)):
            traded = self.traded[own[0]]
            on_the_dates = returns if np.array_equal(traded, np.arange(1, len(returns) + 1)) else returns[traded - 1]
            for place, code in enumerate(own):
                if start := self.marginals[code].outlook.start:
                    on_the_dates[:, place] -= start
            on_the_dates[traded == 0] = 0
            yield own, on_the_dates

    def _past_of(self, held: tuple[tuple[str, Rate | None], ...]) -> tuple[Floats, Flags]:
        marginals = [self.marginals[code] for code, _ in held]
        levels, is_quoted = log_prices(marginals, days := shared_days(marginals))
        for rate in {rate for _, rate in held if rate}:
            (moved,), _ = log_prices([self.marginals[rate.code]], days)
            levels[[own == rate for _, own in held]] += rate.power * np.nan_to_num(moved)
        return np.where(np.isnan(levels), 0, levels), is_quoted


@kernel
def _add(total: Floats, gains: Singles, values: Floats) -> None:
    for step in range(len(total)):
        for place, value in enumerate(values):
            row, own = total[step], gains[step, place]
            for path in range(len(row)):
                row[path] += value * own[path]


def value_at_risk(worst_first: Floats, confidence: Sequence[float]) -> Floats:
    """(dates, confidence)."""
    return -_quantiles(worst_first, [1 - level for level in confidence])


def expected_shortfall(worst_first: Floats, confidence: Sequence[float]) -> Floats:
    """(dates, confidence)."""
    means: Floats = worst_first @ np.transpose([_tail_weights(worst_first.shape[1], level) for level in confidence])
    return -means


def _quantiles(ascending: Floats, levels: Sequence[float]) -> Floats:
    """Each path stands for the middle of its share of the chance."""
    middles = (np.arange(ascending.shape[1]) + 0.5) / ascending.shape[1]
    return np.array([np.interp(levels, middles, each) for each in ascending])


def _tail_weights(paths: int, confidence: float) -> Floats:
    """For the mean of the worst paths, which come first. The last of them may count in part."""
    in_the_tail = paths * (1 - confidence)
    weights: Floats = np.clip(in_the_tail - np.arange(paths), 0, 1) / in_the_tail
    return weights
