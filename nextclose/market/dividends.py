"""Ex-dividend days ahead. `Close` drops by the dividend on such a day.

Two habits are regular enough: KRX stocks at the year's end, and US bond and cash funds at each month's start.
A habit is read from the real dividends where the source has them, and otherwise from the prices' falls.
The constants were fitted on the years before 2023. benchmarks/dividends.py counts the false alarms.
"""

from dataclasses import dataclass
from functools import lru_cache, partial
from math import expm1, sqrt
from typing import NamedTuple

import numpy as np

from nextclose.bands import MAX_HORIZON
from nextclose.market.bars import OPEN, Flags, Floats, Ints, Notice
from nextclose.market.calendars import Days, Market
from nextclose.market.panel import Panel
from nextclose.market.stack import picked

_WEIGHTS = np.array([0.36, 0.6, 1.0])  # of the last three such days, oldest first
_USUAL_DAYS = 60
# A company may now move its record date. A fifth of the payers had by 2024, and two fifths of the large ones by 2025.
_MOVABLE_FROM, _OFTEN_MOVED_FROM = np.datetime64("2023-01-01"), np.datetime64("2025-01-01")
DIVIDENDS_KNOWN = np.timedelta64(1150, "D")  # a source that has dividends has those of so many last days
_CALMEST_STOCK = 0.004  # of overnight gaps. In anything wilder, falls at a month's start are chance.
# Few series pay monthly, so three falls show nothing unless each is far beyond chance. A year's must, together.
_MONTHS, _BEYOND_CHANCE, _EACH_BEYOND_CHANCE, _MOST_A_MONTH = 11, 4.0, 3.5, 2.5  # in usual gaps


class Dividends(NamedTuple):
    """For each evening, the one that its forecast allows for. Sizes are of the log price, and positive."""

    day: Days  # NaT where there is none
    drop: Floats
    if_larger: Floats  # the standard deviation of the drop, above it
    if_smaller: Floats  # and below it
    is_from_records: Flags  # of real dividends, and not from falls

    def notice(self, place: int) -> Notice:
        evidence = "its dividends" if self.is_from_records[place] else "earlier falls on such days"
        day, drop = self.day.item(place), -expm1(-self.drop[place])
        return Notice(
            "ex_dividend",
            f"{day} is likely an ex-dividend day, to judge by {evidence}. "
            f"From then on, the forecast allows for a drop of {100 * drop:.2f}%.",
            {"day": day, "drop": round(drop, 4)},
        )


@np.errstate(all="ignore")
def likely_dividends(panel: Panel, series: Ints, evenings: Days) -> Dividends:
    """None is judged on a row after the first evening that allows for it."""
    count = len(series)
    found = Dividends(np.full(count, "NaT", "datetime64[D]"), *np.zeros((3, count)), np.zeros(count, bool))  # type: ignore[call-arg]

    def put(places: Ints, dividends: Dividends) -> None:
        is_expected = dividends.drop > 0
        for column, values in zip(found, dividends, strict=True):
            column[places[is_expected]] = values[is_expected]

    for number, market in enumerate(panel.calendars.markets):
        if market.name not in ("KRX", "US"):
            continue
        days, known_from = _usual_days(market)
        judge, remembered = (_at_a_years_end, len(_WEIGHTS)) if market.name == "KRX" else (_at_a_months_start, _MONTHS)
        coming = days[:-1].searchsorted(evenings, side="right")
        is_near = (coming >= remembered) & (known_from[coming] <= evenings) & (evenings < days[coming])
        if len(near := np.flatnonzero(is_near & (panel.is_stock & (panel.calendars.places == number))[series])):
            cases, of_each = np.unique(series[near] * len(days) + coming[near], return_inverse=True)
            owners, turn = np.divmod(cases, len(days))
            judged = judge(panel, owners, days[turn[:, None] + np.arange(-remembered, 0)], days[turn], known_from[turn])
            put(near, Dividends(*(column[of_each] for column in judged)))  # type: ignore[arg-type]
    # The source's next one, if it lies after the last close. No earlier evening is known to have known of it.
    if any(panel.dividends) and len(last := np.flatnonzero(evenings == panel.dates[panel.stops[series] - 1])):
        ahead = panel.calendars[series[last]].ask(partial(Market.days_after, count=MAX_HORIZON), evenings[last])
        drops = panel.covariate(None, series[last, None], ahead)
        first, no_doubt = (np.arange(len(last)), np.isfinite(drops).argmax(axis=1)), np.zeros(len(last))
        put(last, Dividends(ahead[first], drops[first], no_doubt, no_doubt, np.ones(len(last), bool)))
    return found


@lru_cache(maxsize=16)
def _usual_days(market: Market) -> tuple[Days, Days]:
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
    return days, np.maximum(ahead, np.append(ahead[0], days[:-1]))


@dataclass(frozen=True)
class _Falls:
    """What each series' price did on the last such days, beside its usual moves."""

    mean: Floats  # positive for a fall, and NaN where too little is known
    variance: Floats
    usual: Floats
    count: Ints
    each: Floats  # (series, days) on all the days that were asked about, oldest first, and zero where unknown

    @classmethod
    def on(cls, panel: Panel, series: Ints, days: Days, share_of_session: float) -> "_Falls":
        """A fall is the overnight gap and a share of the session's move, or the whole return if there is no open."""
        rows = panel.rows_on(series[:, None], days)
        read = np.maximum(np.hstack([rows[:, -1:] + np.arange(-_USUAL_DAYS, 0), rows]), 0)
        session = np.nan_to_num(np.log(panel.close[read] / panel.values[OPEN, read]))
        moves = panel.returns[read] - (1 - share_of_session) * session
        known = (rows >= 0) & np.isfinite(moves[:, _USUAL_DAYS:])
        each, weights = np.where(known, -moves[:, _USUAL_DAYS:], 0), known[:, -len(_WEIGHTS) :] * _WEIGHTS
        last, weights = each[:, -len(_WEIGHTS) :], weights / weights.sum(axis=1, keepdims=True)
        is_enough = known[:, -1] & (rows[:, -1] - panel.starts[series] >= _USUAL_DAYS)
        mean = np.where(is_enough, (weights * last).sum(axis=1), np.nan)
        variance = (weights * (last - mean[:, None]) ** 2).sum(axis=1)
        usual = 1.25 * np.abs(np.nan_to_num(moves[:, :_USUAL_DAYS])).mean(axis=1)
        return cls(mean, variance, usual, (weights > 0).sum(axis=1), each)

    def trust(self, in_usual: float, in_variance: float) -> Floats:
        """From 0 to 1: the share of the mean that is habit and not chance."""
        chance = in_usual * self.usual**2 / self.count + in_variance * self.variance
        return np.where(self.mean > 0, self.mean**2 / (self.mean**2 + chance), 0)

    @property
    def is_a_habit(self) -> Flags:
        sizes = self.each / np.maximum(self.usual, 1e-9)[:, None]
        together = sizes.clip(-_MOST_A_MONTH, _MOST_A_MONTH).sum(axis=1) / sqrt(_MONTHS)
        habit: Flags = (together > _BEYOND_CHANCE) | (sizes[:, -len(_WEIGHTS) :].min(axis=1) > _EACH_BEYOND_CHANCE)
        return habit


def _at_a_years_end(panel: Panel, series: Ints, past: Days, day: Days, known_from: Days) -> Dividends:
    has_records, paid = _paid(panel, series, past[:, -1:], known_from)
    falls = _Falls.on(panel, series, past, share_of_session=0.5)  # part of the drop comes after the open
    trust = falls.trust(4.5, 0.6)
    has_moved_its_day = (past[:, -1] >= _MOVABLE_FROM) & (falls.each[:, -1] < falls.each[:, :-1].mean(axis=1) / 3)
    guess = 1.1 * trust * falls.mean * (trust >= 0.5) * ~has_moved_its_day  # dividends grow
    drop = np.where(has_records, 1.05 * paid, guess)
    doubt = np.where(has_records, 0.3 * paid, np.hypot(0.25 * guess, 1.5 * falls.mean * np.sqrt(trust * (1 - trust))))
    # There may be no drop at all. So the median lies short of it, and the 80% band reaches from all of it to none.
    is_movable, is_often_moved = day >= _MOVABLE_FROM, day >= _OFTEN_MOVED_FROM
    share = np.select([is_often_moved, is_movable], [0.7, 0.9], 1.0)
    if_larger, if_smaller = (
        np.hypot(doubt, is_often_moved * (1 - share) * drop),
        np.maximum(doubt, is_movable * 0.7 * drop),
    )
    return Dividends(day, share * drop, if_larger, if_smaller, has_records)


def _at_a_months_start(panel: Panel, series: Ints, past: Days, day: Days, known_from: Days) -> Dividends:
    has_records, paid = _paid(panel, series, past[:, -2:], known_from)
    falls = _Falls.on(panel, series, past, share_of_session=0)
    trust = falls.trust(2, 1)
    guess = trust * falls.mean * (falls.usual <= _CALMEST_STOCK) * (trust >= 0.7) * falls.is_a_habit
    no_doubt = np.zeros(len(series))  # these come often enough for a network to learn how far off they are
    return Dividends(day, np.where(has_records, paid, guess), no_doubt, no_doubt, has_records)


def _paid(panel: Panel, series: Ints, days: Days, evenings: Days) -> tuple[Flags, Floats]:
    """Whether the real dividends of those days are known, and their mean at that evening's price if each had one."""
    has_records = np.array([panel.dividends[each] is not None for each in series.tolist()])
    has_records &= days[:, 0] >= panel.dates[panel.stops[series] - 1] - DIVIDENDS_KNOWN
    closes = picked(panel.close, panel.rows_until(series[:, None], np.column_stack([days - 1, evenings])))
    # The amount is what stays, unless the price has moved so far that the dividend will follow it.
    drops = panel.covariate(None, series[:, None], days) * np.clip(closes[:, :-1] / closes[:, -1:], 1 / 3, 1.5)
    return has_records, drops.mean(axis=1)
