"""Ex-dividend days ahead. `Close` drops by the dividend on such a day.

Two habits are regular enough: KRX stocks at the year's end, and US bond and cash funds at each month's start.
A habit is read from the real dividends where the source has them, and otherwise from the prices' falls.
The constants were fitted on the years before 2023, and docs/accuracy.md says how well they hold.
"""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from math import expm1, hypot, sqrt

import numpy as np

from nextclose.bands import MAX_HORIZON
from nextclose.market.bars import Floats, Notice
from nextclose.market.calendars import Days, Market
from nextclose.market.cleaning import History

_WEIGHTS = np.array([0.36, 0.6, 1.0])  # of the last three such days, oldest first
_USUAL_DAYS = 60
# A company may now move its record date. A fifth of the payers had by 2024, and two fifths of the large ones by 2025.
_MOVABLE_FROM, _OFTEN_MOVED_FROM = date(2023, 1, 1), date(2025, 1, 1)
DIVIDENDS_KNOWN = np.timedelta64(1150, "D")  # a source that has dividends has those of so many last days
_CALMEST_STOCK = 0.004  # of overnight gaps. In anything wilder, falls at a month's start are chance.
# Few series pay monthly, so three falls show nothing unless each is far beyond chance. A year's must, together.
_MONTHS, _BEYOND_CHANCE, _EACH_BEYOND_CHANCE, _MOST_A_MONTH = 11, 4.0, 3.5, 2.5  # in usual gaps


@dataclass(frozen=True)
class Dividend:
    """Sizes are of the log price, and positive."""

    day: date
    known_from: date  # the first evening that allows for it
    drop: float
    if_larger: float  # the standard deviation of the drop, above it
    if_smaller: float  # and below it
    is_from_records: bool = False  # of real dividends, and not from falls

    @property
    def notice(self) -> Notice:
        evidence = "its dividends" if self.is_from_records else "earlier falls on such days"
        return Notice(
            "ex_dividend",
            f"{self.day} is likely an ex-dividend day, to judge by {evidence}. "
            f"From then on, the forecast allows for a drop of {-100 * expm1(-self.drop):.2f}%.",
            {"day": self.day, "drop": round(-expm1(-self.drop), 4)},
        )


def likely_dividends(history: History, first: date, last: date) -> list[Dividend]:
    """Those that forecasts from the evenings `first` to `last` allow for. None reads a row after its `known_from`."""
    ticker = history.ticker
    declared = _declared(history) if history.bars.dividends and last >= history.bars.last_day else []
    if (declared and first >= history.bars.last_day) or not ticker.is_stock or ticker.market.name not in ("KRX", "US"):
        return declared
    days, known_from = _usual_days(ticker.market)
    judge = _at_a_years_end if ticker.market.name == "KRX" else _at_a_months_start
    found = (
        judge(history, np.array(days[max(0, place - _MONTHS) : place], "datetime64[D]"), days[place], known_from[place])
        for place in range(max(len(_WEIGHTS), bisect_right(days, first)), bisect_right(known_from, last))
    )
    return [*filter(None, found), *declared]


def _declared(history: History) -> list[Dividend]:
    """The source's next one, if it lies after the last close. No earlier evening is known to have known of it."""
    assert history.bars.dividends
    dividends, evening = history.bars.dividends, history.bars.last_day
    ahead = np.flatnonzero(np.isin(dividends.dates, history.ticker.market.days_after(history.dates[-1:], MAX_HORIZON)))
    return [
        Dividend(dividends.dates[at].item(), evening, float(dividends.values[at]), 0.0, 0.0, True) for at in ahead[:1]
    ]


@lru_cache(maxsize=16)
def _usual_days(market: Market) -> tuple[list[date], list[date]]:
    """Each day on which the market's habit falls, and the first evening that allows for it."""
    if market.name == "KRX":
        new_years = np.arange("1991", "2050", dtype="datetime64[Y]").astype("datetime64[D]")
        days = np.busday_offset(new_years, -2, roll="forward", busdaycal=market.calendar)
    else:
        months = np.arange("1991", "2050", dtype="datetime64[M]")
        # January's is paid in December, on a day that differs by fund.
        starts = months[months.astype(int) % 12 > 0].astype("datetime64[D]")
        days = np.busday_offset(starts, 0, roll="forward", busdaycal=market.calendar)
    ahead = np.busday_offset(days, -MAX_HORIZON, busdaycal=market.calendar)
    return days.tolist(), np.maximum(ahead, np.append(ahead[0], days[:-1])).tolist()


@dataclass(frozen=True)
class _Falls:
    """What the price did on the last such days, beside its usual moves."""

    mean: float  # positive for a fall
    variance: float
    usual: float
    count: int
    each: Floats  # on all the days that were asked about, oldest first, and zero where unknown

    @classmethod
    def on(cls, history: History, days: Days, share_of_session: float) -> "_Falls | None":
        """A fall is the overnight gap and a share of the session's move, or the whole return if there is no open."""
        rows = history.dates.searchsorted(days).clip(max=len(history) - 1)
        if rows[-1] < _USUAL_DAYS or history.dates[rows[-1]] != days[-1]:
            return None
        read = np.append(np.arange(rows[-1] - _USUAL_DAYS, rows[-1]), rows)
        session = np.nan_to_num(np.log(history.bars.close[read] / history.bars.open[read]))
        moves = history.returns[read] - (1 - share_of_session) * session
        before, falls = np.nan_to_num(moves[:_USUAL_DAYS]), -moves[_USUAL_DAYS:]
        known = (history.dates[rows] == days) & np.isfinite(falls)
        if not known[-1]:
            return None
        each, known = np.where(known, falls, 0), known[-len(_WEIGHTS) :]
        falls, weights = falls[-len(_WEIGHTS) :][known], _WEIGHTS[known] / _WEIGHTS[known].sum()
        mean = float(weights @ falls)
        return cls(mean, float(weights @ (falls - mean) ** 2), 1.25 * float(np.abs(before).mean()), len(falls), each)

    def trust(self, in_usual: float, in_variance: float) -> float:
        """From 0 to 1: the share of the mean that is habit and not chance."""
        chance = in_usual * self.usual**2 / self.count + in_variance * self.variance
        return self.mean**2 / (self.mean**2 + chance) if self.mean > 0 else 0.0

    @property
    def is_a_habit(self) -> bool:
        sizes = self.each / (self.usual or 1e-9)
        together = sizes.clip(-_MOST_A_MONTH, _MOST_A_MONTH).sum() / sqrt(_MONTHS)
        return bool(together > _BEYOND_CHANCE or sizes[-len(_WEIGHTS) :].min() > _EACH_BEYOND_CHANCE)


def _at_a_years_end(history: History, past: Days, day: date, known_from: date) -> Dividend | None:
    if paid := _paid(history, past[-1:], known_from):
        drop, doubt = 1.05 * paid[0], 0.3 * paid[0]
    else:
        # Part of the drop comes after the open.
        falls = None if paid == [] else _Falls.on(history, past[-len(_WEIGHTS) :], share_of_session=0.5)
        if not falls or (trust := falls.trust(4.5, 0.6)) < 0.5:
            return None
        if past[-1] >= np.datetime64(_MOVABLE_FROM) and falls.each[-1] < falls.each[:-1].mean() / 3:
            return None  # it had moved its day last year
        drop = 1.1 * trust * falls.mean  # dividends grow
        doubt = hypot(0.25 * drop, 1.5 * falls.mean * sqrt(trust * (1 - trust)))
    if day < _MOVABLE_FROM:
        return Dividend(day, known_from, drop, doubt, doubt, bool(paid))
    # There may be no drop at all. So the median lies short of it, and the 80% band reaches from all of it to none.
    share = 0.9 if day < _OFTEN_MOVED_FROM else 0.7
    if_larger = doubt if day < _OFTEN_MOVED_FROM else hypot(doubt, (1 - share) * drop)
    return Dividend(day, known_from, share * drop, if_larger, max(doubt, 0.7 * drop), bool(paid))


def _at_a_months_start(history: History, past: Days, day: date, known_from: date) -> Dividend | None:
    # These come often enough for a network to learn how far off they are.
    if (paid := _paid(history, past[-2:], known_from)) is not None:
        return Dividend(day, known_from, float(np.mean(paid)), 0.0, 0.0, True) if paid else None
    falls = _Falls.on(history, past, share_of_session=0)
    if not falls or falls.usual > _CALMEST_STOCK or (trust := falls.trust(2, 1)) < 0.7 or not falls.is_a_habit:
        return None
    return Dividend(day, known_from, trust * falls.mean, 0.0, 0.0)


def _paid(history: History, days: Days, evening: date) -> list[float] | None:
    """The real dividends of those days at that evening's price, if each had one. None where they are not known."""
    dividends, closes = history.bars.dividends, history.bars.close
    if dividends is None or days[0] < history.dates[-1] - DIVIDENDS_KNOWN:
        return None
    rows = history.dates.searchsorted(np.append(days - 1, np.datetime64(evening)), side="right") - 1
    if np.isnan(drops := dividends.on(days)).any() or rows[0] < 0:
        return []
    # The amount is what stays, unless the price has moved so far that the dividend will follow it.
    return [float(each) for each in drops * np.clip(closes[rows[:-1]] / closes[rows[-1]], 1 / 3, 1.5)]
