"""Announcements of results: which close each one moves, and how far the same stock's earlier ones did."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from math import isnan, nan
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from nextclose.kernels import kernel
from nextclose.market.bars import Covariate, Floats, Ints
from nextclose.market.calendars import Market, as_days
from nextclose.market.panel import Panel

# A day alone, or a moment. One with no offset is on the exchange's clock.
Announcement = date | datetime

_QUARTER = 91
_QUARTERS = 12
_SEARCHED = 10  # days on either side of where an earlier announcement that is not listed should lie
_SETTLED_AFTER = 45  # days. No forecast reaches so far, so what is older was known at every origin that needs it.


def reaction_days(announcements: Iterable[Announcement], market: Market) -> Covariate | None:
    """As `Bars.earnings`. Of two for one close, the one with a time of day counts."""
    found: dict[date, float] = {}
    for each in announcements:
        day = each
        if isinstance(each, datetime):
            moment = each if each.tzinfo else each.replace(tzinfo=ZoneInfo(market.timezone))
            day = market.day_of(moment)
            day += timedelta(days=moment >= market.bell(day))
        first = market.on_or_before(day - timedelta(days=1), shift=1)
        found[first] = 1.0 if isinstance(each, datetime) or first > day else found.get(first, nan)
    # A day alone, just before a timed one's close, is the same announcement.
    days = sorted(day for day, sure in found.items() if sure == 1 or found.get(market.on_or_before(day, 1)) != 1)
    return Covariate(as_days(days), np.array([found[day] for day in days])) if days else None


class Reactions(NamedTuple):
    """For each of a panel's announcements, what the same stock's earlier ones did."""

    sizes: Floats  # the sum of the moves' sizes
    known: Floats  # how many
    untimed: Floats  # how many were listed with no time of day
    on_the_day: Floats  # and of those, how many moved their own day's close

    @classmethod
    def of(cls, panel: Panel) -> "Reactions":
        said = panel.announcements
        days = said.dates.view(np.int64), panel.dates.view(np.int64)
        return cls(*_reactions(said.offsets, said.values, *days, panel.offsets, panel.returns, panel.volume))


@kernel
def _reactions(
    edges: Ints, is_sure: Floats, announced: Ints, days: Ints, offsets: Ints, returns: Floats, volume: Floats
) -> Floats:
    found = np.zeros((4, len(announced)))
    for series in range(len(edges) - 1):
        rows = slice(offsets[series], offsets[series + 1])
        own, moves, traded = days[rows], returns[rows], volume[rows]
        for coming in range(edges[series], edges[series + 1]):
            earlier, settled = coming - 1, announced[coming] - _SETTLED_AFTER
            for quarter in range(1, _QUARTERS + 1):
                expected = announced[coming] - _QUARTER * quarter
                while earlier >= edges[series] and announced[earlier] > expected + _QUARTER // 2 - 5:
                    earlier -= 1
                is_listed = earlier >= edges[series] and announced[earlier] > expected - _QUARTER // 2 - 5
                first = np.searchsorted(own, announced[earlier] if is_listed else expected - _SEARCHED)
                stop = np.searchsorted(own, expected + _SEARCHED + 1)
                if is_listed:
                    stop = first + (1 if is_sure[earlier] == 1 else 2)
                is_known = first > 0 and first < stop and stop <= len(own) and own[stop - 1] <= settled
                row = _busiest(moves, traded, first, stop) if is_known else 0
                if row:
                    found[0, coming] += abs(moves[row])
                    found[1, coming] += 1
                if row and is_listed and stop - first == 2:
                    found[2, coming] += 1
                    found[3, coming] += row == first
    return found


@kernel
def _busiest(returns: Floats, volume: Floats, first: int, stop: int) -> int:
    """The row that the news moved, or 0. It has the most trade, or where that is unknown the largest move."""
    found, most = 0, 0.0
    for row in range(first, stop):
        stir = volume[row] if volume[first] > 0 else abs(returns[row])
        if stir > most and not isnan(returns[row]):
            found, most = row, stir
    return found
