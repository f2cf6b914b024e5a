"""The past moves of many series, on the same days and in units of their own volatility at the time."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from nextclose.kernels import kernel
from nextclose.market.bars import Flags, Floats, Ints
from nextclose.market.calendars import Calendars, Days
from nextclose.market.stack import offsets_of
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
        levels, _ = log_prices(marginals, shared_days(marginals))
        returns = np.diff(np.pad(levels, ((0, 0), (max(FEW_DAYS - levels.shape[1], 0), 0)), constant_values=np.nan))
        moves = np.where(is_known := np.isfinite(returns), returns, 0)
        has_traded = moves != 0
        deviations = np.sqrt(np.vecdot(moves, moves) / np.maximum(is_known.sum(axis=1), 1) + 1e-18)
        _standardise(moves, is_known, deviations)
        _fill_in(moves, is_known, marginals)
        return cls(moves, is_known, has_traded, deviations)


def shared_days(marginals: Sequence[Marginal]) -> Days:
    """The last days on which any of them traded."""
    traded = np.concatenate([marginal.days.view(np.int64) for marginal in marginals])
    days: Days = (np.flatnonzero(np.bincount(traded - (first := traded.min()))) + first).view("datetime64[D]")
    if any(marginal.market.weekmask == "1111100" for marginal in marginals):
        days = days[np.is_busday(days)]
    return days[-PAST_DAYS - 1 :]


def log_prices(marginals: Sequence[Marginal], days: Days) -> tuple[Floats, Flags]:
    """NaN before a series' first, and whether each is known: it traded, or its market was closed. (marginals, days).

    A day with no trade is no move, and a coin's weekend joins Monday.
    """
    levels, has_traded = _summed_until(
        days.view(np.int64),
        offsets_of([len(each.days) for each in marginals]),
        np.concatenate([each.days.view(np.int64) for each in marginals]),
        np.concatenate([each.returns for each in marginals]),
    )
    calendars = Calendars.of(each.market for each in marginals)
    is_closed = ~np.array([market.is_open(days) for market in calendars.markets])[calendars.places]
    return levels, has_traded | (is_closed & np.isfinite(levels))


@kernel
def _summed_until(days: Ints, offsets: Ints, traded: Ints, returns: Floats) -> tuple[Floats, Flags]:
    levels, has_traded = np.empty((len(offsets) - 1, len(days))), np.zeros((len(offsets) - 1, len(days)), np.bool_)
    for series in range(len(levels)):
        row, level = offsets[series], 0.0
        for place, day in enumerate(days):
            while row < offsets[series + 1] and traded[row] <= day:
                level += 0.0 if np.isnan(returns[row]) else returns[row]
                has_traded[series, place] = traded[row] == day
                row += 1
            levels[series, place] = level if row > offsets[series] else np.nan
    return levels, has_traded


@kernel
def _standardise(returns: Floats, is_known: Flags, deviations: Floats) -> None:
    """Turns the returns, which are zero where unknown, into moves."""
    recent = np.empty(returns.shape[1])
    for series in range(len(returns)):
        own, known = returns[series], is_known[series]
        days, squares, weight, total, spread = 0, 0.0, 0.0, 0.0, 0.0
        for day in range(len(own)):  # the average includes the day itself, so that no single day outweighs the rest
            squares = (1 - _FORGETTING) * squares + own[day] * own[day]
            weight = (1 - _FORGETTING) * weight + known[day]
            recent[day] = 0.9 * squares / max(weight, 1e-12) + 0.1 * deviations[series] ** 2
        for day in range(len(own)):
            own[day] = min(max(own[day] / sqrt(recent[day]), -_LARGEST_MOVE), _LARGEST_MOVE)
            total, days = total + own[day], days + known[day]
        for day in range(len(own)):
            own[day] = (own[day] - total / max(days, 1)) * known[day]
            spread += own[day] * own[day] / max(days, 1)
        for day in range(len(own)):
            own[day] /= sqrt(spread + 1e-18)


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
