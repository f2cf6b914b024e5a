"""Paths of many series, drawn together on their own calendars."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import partial
from math import sqrt
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from nextclose.kernels import kernel
from nextclose.market.calendars import Market
from nextclose.simulation.dependence import Dependence
from nextclose.simulation.marginal import Marginal
from nextclose.simulation.ranking import Singles, ranked_paths
from nextclose.simulation.shocks import Shocks, shocks_of

Member = TypeVar("Member")

_VALUES_A_STEP = 262_144  # of the series that are worked on together: few enough for the processor's cache


class JointPaths:
    """The same marginals and seed give the same paths, in whatever order they come."""

    def __init__(self, marginals: Sequence[Marginal], paths: int, seed: int) -> None:
        self._marginals, self.paths = sorted(marginals, key=lambda marginal: marginal.code), paths
        self._seed = seed
        self._places = {marginal.code: place for place, marginal in enumerate(self._marginals)}
        self._dependence = dependence = Dependence.of(self._marginals)
        self._residuals = dependence.residuals.astype(np.float32)
        self._rest = dependence.residuals.var(axis=1)
        timetables = {_timetable(marginal): marginal for marginal in self._marginals}
        self._dates = {
            key: marginal.market.next_days(marginal.origin, marginal.steps) for key, marginal in timetables.items()
        }
        sessions = {market.name: set[date]() for market in dependence.markets}
        for (market, origin), dates in self._dates.items():
            sessions[market.name] |= {origin, *dates}
        # The first steps come first, so that a lone series has the same paths from any origin.
        days = sorted(set().union(*self._dates.values()))
        shocks = shocks_of(len(days), len(dependence.markets), len(marginals), paths, seed)
        self._shocks = dict(zip(days, shocks, strict=True))
        past = dependence.residuals.shape[1]
        self._past_days = {day: (each.past_places * past).astype(np.uint16) for day, each in self._shocks.items()}
        self._factors = _market_moves(self._shocks, list(sessions.values()), dependence)

    def of(self, codes: Sequence[str]) -> Iterator[tuple[str, Singles]]:
        """Each one's cumulative log returns, (steps, paths). They come in an order of their own."""
        return one_by_one(self.in_groups(codes))

    def in_groups(self, codes: Sequence[str]) -> Iterator[tuple[list[str], Singles]]:
        """The same, a few of one market and origin at a time: (steps, series, paths)."""
        groups: dict[tuple[Market, date], list[int]] = {}
        for place in sorted(map(self._places.__getitem__, codes)):
            groups.setdefault(_timetable(self._marginals[place]), []).append(place)
        size = max(1, _VALUES_A_STEP // self.paths)
        for timetable, group in groups.items():
            for places in (group[start : start + size] for start in range(0, len(group), size)):
                marginals = [self._marginals[place] for place in places]
                moves_at = partial(self._moves, places, self._dates[timetable])
                drawn = ranked_paths([marginal.outlook for marginal in marginals], moves_at, self.paths)
                yield [marginal.code for marginal in marginals], drawn

    def _moves(self, places: list[int], dates: list[date], step: int) -> Singles:
        shocks, dependence = self._shocks[dates[step]], self._dependence
        loadings = dependence.loadings[places] * dependence.strength[:, step]
        shared = np.square(loadings @ dependence.mixing).sum(axis=1)
        size = np.sqrt(shared + self._rest[places] + 1e-12)[:, None]
        residuals = self._residuals[places] / size.astype(np.float32)
        moves = _mixed(
            (loadings / size).astype(np.float32),
            self._factors[dates[step]],
            residuals,
            self._past_days[dates[step]],
            shocks.weights,
        )
        for own, marginal in zip(moves, map(self._marginals.__getitem__, places), strict=True):
            if share := marginal.outlook.jumps_on(step):  # a company's results move it alone
                noise = np.random.default_rng([self._seed, step, zlib.crc32(marginal.code.encode(errors="replace"))])
                own[:] = sqrt(1 - share) * own + sqrt(share) * noise.standard_normal(self.paths)
        return moves


def one_by_one(groups: Iterable[tuple[list[Member], Singles]]) -> Iterator[tuple[Member, Singles]]:
    """From groups of (steps, members, paths) to each member's (steps, paths)."""
    for members, returns in groups:
        yield from zip(members, returns.swapaxes(0, 1), strict=True)


@kernel
def _mixed(
    loadings: Singles, factors: Singles, residuals: Singles, days: NDArray[np.uint16], weights: Singles
) -> Singles:
    """(series, paths): the markets' moves, and the residuals of two past days."""
    moves = np.empty((len(loadings), factors.shape[1]), np.float32)
    for series in range(len(moves)):
        own, past = moves[series], residuals[series]
        for path in range(len(own)):
            own[path] = past[days[0, path]] * weights[0, path] + past[days[1, path]] * weights[1, path]
        for market in range(len(factors)):
            loading, factor = loadings[series, market], factors[market]
            for path in range(len(own)):
                own[path] += loading * factor[path]
    return moves


def _timetable(marginal: Marginal) -> tuple[Market, date]:
    return marginal.market, marginal.origin


def _market_moves(shocks: dict[date, Shocks], sessions: list[set[date]], dependence: Dependence) -> dict[date, Singles]:
    """By date, (markets, paths): each market's shock, and its answer to what the others did since it last closed."""
    unseen = np.zeros_like(next(iter(shocks.values())).markets)
    moves = {}
    for day, today in shocks.items():
        is_open = np.array([[day in own] for own in sessions])
        moves[day] = (dependence.mixing @ today.markets + unseen).astype(np.float32)
        unseen = np.where(is_open, 0, unseen) + dependence.lead @ (is_open * moves[day])
    return moves
