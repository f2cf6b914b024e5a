"""New York's trading between Seoul's close and its next open, joined by when each close was known.

New York closes at five or six in the Korean morning. So whatever daylight saving does, a US day is known
after the KRX close of the same date, and before the open of any later one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from math import expm1

import numpy as np

from nextclose.errors import SourceUnavailableError
from nextclose.market.bars import Bars, Floats
from nextclose.market.calendars import Days, Market
from nextclose.market.cleaning import clean
from nextclose.market.stack import picked

FUNDS = ("SPY", "EWY", "IWM")  # large US stocks, Korean stocks in New York, and small US stocks
_NIGHTS_KEPT = 500


def us_days_after(day: date, seoul: Market, new_york: Market) -> tuple[date, ...]:
    """The US trading days that end between the KRX close of `day` and the next open. Holidays make none or many."""
    before = day - timedelta(days=1)
    count = new_york.days_between(before, seoul.on_or_before(day, shift=1) - timedelta(days=1))
    return tuple(new_york.next_days(before, count))


@dataclass(frozen=True, eq=False)
class OvernightMoves:
    """What each fund did in the night after each of the last KRX days. The last is the one forecast from."""

    days: Days
    moves: Mapping[str, Floats]  # log returns, by fund. NaN where they are not known.
    us_day: date  # the last that is counted

    @classmethod
    def until(cls, us_day: date, day: date, seoul: Market, funds: Mapping[str, Bars]) -> "OvernightMoves":
        """No row after `us_day` is read. Refuses unless every fund has every close of the last night."""
        days = seoul.days_after(np.array(seoul.on_or_before(day, -_NIGHTS_KEPT), "datetime64[D]"), _NIGHTS_KEPT)
        panel = clean([bars.until(us_day)[-2 * _NIGHTS_KEPT :] for bars in funds.values()]).panel
        before = np.busday_offset(days - 1, 0, roll="backward", busdaycal=panel.tickers[0].market.calendar)
        edges = np.append(before, np.datetime64(us_day))
        rows = panel.rows_on(np.arange(len(panel))[:, None], edges)
        levels, breaks = (picked(each, rows) for each in (np.log(panel.close), np.isnan(panel.returns).cumsum()))
        moves = dict(zip(funds, np.where(np.diff(breaks) == 0, np.diff(levels), np.nan), strict=True))
        for code in (code for code, own in moves.items() if np.isnan(own[-1])):
            raise SourceUnavailableError(f"The move of {code} from {edges[-2]} to {us_day} is not at hand.", 600)
        return cls(days, moves, us_day)

    @cached_property
    def reported(self) -> "Overnight":
        return Overnight(self.us_day, round(expm1(self.moves["SPY"][-1]), 6))


@dataclass(frozen=True)
class Overnight:
    """What New York did after the KRX close that a morning forecast starts from."""

    date: date  # the last US day that was used
    move: float  # of the S&P 500's fund SPY: 0.01 is a rise of 1%
