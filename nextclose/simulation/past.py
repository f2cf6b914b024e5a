"""The past moves of many series, on the same days and in units of their own volatility at the time."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextclose.kernels import kernel
from nextclose.market.bars import Flags, Floats
from nextclose.market.calendars import Days
from nextclose.simulation.marginal import Marginal

PAST_DAYS = 750
FEW_DAYS = 60  # with fewer, a correlation is mostly assumed
_FORGETTING = 0.03
_LARGEST_MOVE = 4.0
_USUAL_CORRELATION, _USUAL_DAYS = 0.3, 20  # a young listing is taken to have had so many days of an ordinary stock
_TWIN_CORRELATION = 0.8


@dataclass(frozen=True, eq=False)
class Past:
    moves: Floats  # (marginals, days), with no mean and a variance of one. Days before a listing are filled in.
    is_known: Flags  # (marginals, days)
    has_traded: Flags  # (marginals, days)
    deviations: Floats  # of each marginal's daily return, over all its days

    @classmethod
    def of(cls, marginals: Sequence[Marginal]) -> "Past":
        days = shared_days(marginals)
        levels = np.full((len(marginals), max(len(days), FEW_DAYS)), np.nan)
        levels[:, -len(days) :] = [marginal.levels_on(days) for marginal in marginals]
        returns = np.diff(levels)
        is_known = np.isfinite(returns)
        returns[~is_known] = 0
        variances = np.square(returns).sum(axis=1) / np.maximum(is_known.sum(axis=1), 1) + 1e-18
        moves = _standardised(returns / np.sqrt(_recent_variances(returns, is_known, variances)), is_known)
        _fill_in(moves, is_known, marginals)
        return cls(moves, is_known, returns != 0, np.sqrt(variances))


def shared_days(marginals: Sequence[Marginal]) -> Days:
    distinct = {marginal.days.tobytes(): marginal.days for marginal in marginals}
    days: Days = np.unique(np.concatenate(list(distinct.values())).view(np.int64)).view("datetime64[D]")
    if any(marginal.market.weekmask == "1111100" for marginal in marginals):
        days = days[np.is_busday(days)]
    return days[-PAST_DAYS - 1 :]


@kernel
def _recent_variances(returns: Floats, is_known: Flags, long_run: Floats) -> Floats:
    """An exponential average that includes the day itself, so that no single day outweighs the rest."""
    found = np.empty_like(returns)
    for series in range(len(returns)):
        squares, weight = 0.0, 0.0
        for day in range(returns.shape[1]):
            squares = (1 - _FORGETTING) * squares + returns[series, day] ** 2
            weight = (1 - _FORGETTING) * weight + is_known[series, day]
            found[series, day] = 0.9 * squares / max(weight, 1e-12) + 0.1 * long_run[series]
    return found


def _standardised(moves: Floats, is_known: Flags) -> Floats:
    days = np.maximum(is_known.sum(axis=1, keepdims=True), 1)
    moves = np.clip(moves, -_LARGEST_MOVE, _LARGEST_MOVE)
    moves = (moves - moves.sum(axis=1, keepdims=True) / days) * is_known
    standardised: Floats = moves / np.sqrt(np.square(moves).sum(axis=1, keepdims=True) / days + 1e-18)
    return standardised


def _fill_in(moves: Floats, is_known: Flags, marginals: Sequence[Marginal]) -> None:
    """Before its listing, a series is given moves that follow an older one's, or its market's, as its own days do."""
    markets = np.array([marginal.market.name for marginal in marginals])
    is_whole: Flags = is_known.sum(axis=1) == is_known.shape[1]
    for marginal in np.argsort(-is_known.sum(axis=1), kind="stable")[is_whole.sum() :]:
        known = is_known[marginal]
        guide, correlation = _guide(moves, marginal, known, is_whole, is_whole & (markets == markets[marginal]))
        noise = np.random.default_rng(zlib.crc32(marginals[marginal].code.encode(errors="replace"))).standard_normal(
            len(known)
        )
        moves[marginal, ~known] = (correlation * guide + np.sqrt(1 - correlation**2) * noise)[~known]
        is_whole[marginal] = True


def _guide(moves: Floats, marginal: np.intp, known: Flags, older: Flags, peers: Flags) -> tuple[Floats, float]:
    """The series that a marginal follows, with a variance of one, and their correlation."""
    days, own = int(known.sum()), moves[marginal, known]
    nearest = moves[np.argmax(np.abs(moves @ moves[marginal]) * older)]
    # A fund and its index, or two classes of one share.
    if older.any() and abs(correlation := _correlation(own, nearest[known])) > _TWIN_CORRELATION:
        return nearest, correlation
    market: Floats = peers @ moves / max(peers.sum(), 1)
    if (deviation := float(market.std())) < 1e-6:
        return market, 0.0
    usual = min(_USUAL_CORRELATION / deviation, _TWIN_CORRELATION)
    return market / deviation, (days * _correlation(own, market[known]) + _USUAL_DAYS * usual) / (days + _USUAL_DAYS)


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.clip(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-18), -1, 1))
