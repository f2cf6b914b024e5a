"""New York's trading between Seoul's close and its next open, joined by when each close was known.

New York closes at five or six in the Korean morning. So whatever daylight saving does, a US day is known
after the KRX close of the same date, and before the open of any later one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from nextclose.errors import SourceUnavailableError
from nextclose.market.bars import Bars, Floats
from nextclose.market.calendars import Days, Market
from nextclose.market.cleaning import clean

FUNDS = ("SPY", "EWY", "IWM")  # large US stocks, Korean stocks in New York, and small US stocks
_NIGHTS_KEPT = 500


def us_days_after(day: date, seoul: Market, new_york: Market) -> tuple[date, ...]:
    """The US trading days that end between the KRX close of `day` and the next open. Holidays make none or many."""
    before = day - timedelta(days=1)
    count = new_york.days_between(before, seoul.on_or_before(day, shift=1) - timedelta(days=1))
    return tuple(new_york.next_days(before, count))


@dataclass(frozen=True, eq=False)
class Nights:
    """What each fund did in the night after each of the last KRX days. The last is the one forecast from."""

    days: Days
    moves: Mapping[str, Floats]  # log returns, by fund. NaN where they are not known.
    us_day: date  # the last that is counted

    @classmethod
    def until(cls, us_day: date, day: date, seoul: Market, funds: Mapping[str, Bars]) -> "Nights":
        """No row after `us_day` is read. Refuses unless every fund has every close of the last night."""
        days = seoul.days_after(np.array(seoul.on_or_before(day, -_NIGHTS_KEPT), "datetime64[D]"), _NIGHTS_KEPT)
        moves = {}
        for code, bars in funds.items():
            history, calendar = clean(bars.until(us_day)[-2 * _NIGHTS_KEPT :]), bars.ticker.market.calendar
            edges = np.append(np.busday_offset(days - 1, 0, roll="backward", busdaycal=calendar), np.datetime64(us_day))
            rows = np.searchsorted(history.dates, edges)
            # One more row stands for a day after the last.
            levels, breaks = (
                np.append(np.nancumsum(each), 0)[rows] for each in (history.returns, np.isnan(history.returns))
            )
            levels[~np.isin(edges, history.dates)] = np.nan
            moves[code] = np.where(np.diff(breaks) == 0, np.diff(levels), np.nan)
            if np.isnan(moves[code][-1]):
                raise SourceUnavailableError(f"The move of {code} from {edges[-2]} to {us_day} is not at hand.", 600)
        return cls(days, moves, us_day)
