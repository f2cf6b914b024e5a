"""KRX's official closes, by a vote of the providers. No provider is trusted alone, and any may change its meaning.

Each provider has one vote for a day, and the close with the most wins. Daum's counts a little more where it is the
next day's base price, which is the official close by definition. A tie leaves the day undecided.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np

from nextclose.market.bars import CLOSE, HIGH, LOW, OPEN, PRICES, VOLUME, Bars, Flags, Floats
from nextclose.market.calendars import AFTER_MARKET_FROM, SURELY_FINAL
from nextclose.sources.providers.cache import Stored
from nextclose.sources.providers.replies import Reply

_LIKELY_FINAL = timedelta(minutes=50)  # where no provider has a time to show
_THIN = 1e9  # won a day. Below it, the closing auction may have no trade.
_ONE, _BASE_PRICE, _CONFIRMED, _NO_TRADE = 1.0, 1.25, 1.5, 1.75
_ROUNDING = 1.01  # won, of a price that was put on another scale
Rows = dict[date, Floats]


class Vote(NamedTuple):
    provider: str
    weight: float
    row: Floats
    shows_the_end: bool = False  # of the session


@dataclass(frozen=True, eq=False)
class Count:
    bars: Bars  # up to the last day that is official, or was stored before
    source: str | None  # who gave the last close
    unofficial: list[date]  # of those days: their rows may hold trades of the after-market
    unconfirmed: list[date]  # they rest on one provider
    withheld: list[date]  # later days that were traded, and have no official close yet


class _Day(NamedTuple):
    row: Floats
    source: str | None = None  # None while it is not official
    is_confirmed: bool = False


def count(
    history: Bars, replies: Mapping[str, Reply], stored: Stored | None, is_naver_official: bool, now: datetime
) -> Count:
    """`history` has its unfinished day, and sets the scale."""
    due, quoted = history.ticker.market.last_final_day(now), _rows(history)
    kept, votes = _kept(history, stored) if stored else {}, defaultdict[date, list[Vote]](list)
    for day, vote in _votes(history, replies, is_naver_official, now):
        # Yahoo holds a day's place with the close before it and no volume.
        if vote.row[VOLUME] or not (history.ticker.is_stock and day in quoted and quoted[day][VOLUME]):
            votes[day].append(vote)

    days: dict[date, _Day] = {}
    for day in sorted(day for day in {*quoted, *votes} if day <= due):
        before = kept.get(day)
        standing = [Vote(str(before.source), _CONFIRMED, before.row)] if before and before.is_confirmed else []
        winners = _winners([*votes[day], *standing], quoted.get(day))
        if winners and (day < due or before or _is_final(winners, replies, history, now)):
            is_confirmed = sum(each.weight for each in winners) > _ONE
            days[day] = _Day(_row(winners, quoted.get(day)), winners[0].provider, is_confirmed)
        elif before:
            days[day] = _Day(before.row) if votes[day] else before
        elif day in quoted:
            days[day] = _Day(quoted[day])

    last = max((day for day, each in days.items() if each.source or day in kept), default=date.min)
    withheld = sorted(day for day in {*days, *votes} if last < day <= due)
    days, earlier = {day: each for day, each in days.items() if day <= last}, history[~_recent(history)].until(due)
    dates = np.append(earlier.dates, np.array(list(days), "datetime64[D]"))
    return Count(
        Bars(history.ticker, dates, np.column_stack([earlier.values, *(each.row for each in days.values())])),
        days[last].source if days else None,
        [day for day, each in days.items() if not each.source],
        [day for day, each in days.items() if each.source and not each.is_confirmed],
        withheld,
    )


def _kept(history: Bars, stored: Stored) -> dict[date, _Day]:
    unofficial, unconfirmed = set(stored.metadata.unofficial), set(stored.metadata.unconfirmed)
    return {
        day: _Day(row) if day in unofficial else _Day(row, stored.metadata.source, day not in unconfirmed)
        for day, row in _rows(_on_the_scale_of(history, stored.bars[_recent(stored.bars)])).items()
    }


@np.errstate(all="ignore")
def _on_the_scale_of(history: Bars, other: Bars) -> Bars:
    """Each provider adjusts for splits in its own way, or not at all."""
    scales = _scales(history, other)
    values = other.values.copy()
    values[PRICES] = np.where(scales == 1, values[PRICES], np.round(values[PRICES] * scales))
    return replace(other, values=values)


@np.errstate(all="ignore")
def _scales(history: Bars, other: Bars) -> Floats:
    """The after-market can only widen a range, so the middle ratio of open, high and low is that of the scales.

    Going back from today, the scale changes only where two days in a row show it. One day may simply be wrong.
    """
    rows = np.minimum(history.dates.searchsorted(other.dates), len(history) - 1)
    ratios = np.median(history.values[:CLOSE, rows] / other.values[:CLOSE], axis=0)
    (shown,) = np.nonzero((history.dates[rows] == other.dates) & (ratios > 0) & np.isfinite(ratios))
    slack = _ROUNDING / np.minimum(history.close[rows], other.close)
    scales = np.ones(len(other))
    for before, row in zip(shown[-2::-1].tolist(), shown[:0:-1].tolist(), strict=True):
        if abs(ratios[row] / scales[row] - 1) > slack[row] > abs(ratios[row] / ratios[before] - 1) / 2:
            scales[: row + 1] = ratios[row]
    return scales


def _recent(bars: Bars) -> Flags:
    return bars.dates >= np.datetime64(AFTER_MARKET_FROM)


def _rows(bars: Bars) -> Rows:
    own = bars[_recent(bars) & bars.priced & bars.ticker.market.is_weekday(bars.dates)]
    return dict(zip(own.dates.tolist(), own.values.T, strict=True))


def _votes(
    history: Bars, replies: Mapping[str, Reply], is_naver_official: bool, now: datetime
) -> Iterator[tuple[date, Vote]]:
    due = history.ticker.market.last_final_day(now)
    is_evening = now >= history.ticker.market.bell(due) + SURELY_FINAL
    for provider, reply in replies.items():
        if provider == "naver":
            # Its daily close is the after-market's, unless there is no such market or there was no trade at all.
            rows = _rows(reply.bars).items()
            yield from ((day, Vote(provider, _NO_TRADE, row, True)) for day, row in rows if not row[VOLUME])
            yield from (
                (day, Vote(provider, _BASE_PRICE, row)) for day, row in rows if row[VOLUME] and is_naver_official
            )
            continue
        votes = {
            day: Vote(provider.removesuffix("-bars"), _ONE, row, bool(reply.is_over))
            for day, row in _rows(_on_the_scale_of(history, reply.bars)).items()
            if day < due or reply.is_over is not False or is_evening
        }
        yield from (votes if reply.bases is None else _by_base_prices(votes, reply, history)).items()


def _by_base_prices(votes: dict[date, Vote], daum: Reply, history: Bars) -> dict[date, Vote]:
    """A base price is zero after some halts, and is set anew when a stock goes ex-rights or splits."""
    assert daum.bases is not None
    bars, bases = daum.bars, daum.bases[1:]
    is_next = bars.ticker.market.days_skipped(bars.dates)[1:] == 0
    is_close = is_next & (bars.low[:-1] <= bases) & (bases <= bars.high[:-1]) & (bars.volume[:-1] > 0)
    differs = is_close & (bases != bars.close[:-1])
    # Closes that are often not the next day's base are those of the after-market.
    checked = {} if differs[-5:].sum() > 1 else dict(votes)
    for row in np.flatnonzero(is_close).tolist():
        if vote := votes.get(day := bars.dates[row].item()):
            close = round(vote.row[CLOSE] * bases[row] / bars.close[row]) if differs[row] else vote.row[CLOSE]
            own = np.array([vote.row[OPEN], np.nan, np.nan, close, vote.row[VOLUME]]) if differs[row] else vote.row
            checked[day] = vote._replace(weight=_BASE_PRICE, row=own)
    return checked


def _winners(votes: list[Vote], quoted: Floats | None) -> list[Vote]:
    """Those that agree on the close with the most weight, if one has."""
    sides: list[list[Vote]] = []
    for vote in votes:
        slack = _ROUNDING * (vote.row[CLOSE] > 2000) + 0.02  # under 2,000 won, a tick is one
        side = next((each for each in sides if abs(each[0].row[CLOSE] - vote.row[CLOSE]) < slack), None)
        side.append(vote) if side else sides.append([vote])
    weights = [sum(vote.weight for vote in side) for side in sides]
    if not sides or weights.count(max(weights)) > 1:
        return []
    winners = sides[weights.index(max(weights))]
    if len(winners) == 1 and winners[0].weight < _CONFIRMED and quoted is not None and quoted[LOW] > 0:
        return winners if quoted[LOW] - _ROUNDING <= winners[0].row[CLOSE] <= quoted[HIGH] + _ROUNDING else []
    return winners


def _is_final(winners: list[Vote], replies: Mapping[str, Reply], history: Bars, now: datetime) -> bool:
    """A provider's time must show it. Without one, the clock does, unless another's shows that prices are behind."""
    since = now - history.ticker.market.bell(history.ticker.market.last_final_day(now))
    is_thin = history.ticker.is_stock and winners[0].row[CLOSE] * winners[0].row[VOLUME] < _THIN
    is_behind = any(reply.is_over is False for reply in replies.values()) and not is_thin
    return any(each.shows_the_end for each in winners) or since >= (SURELY_FINAL if is_behind else _LIKELY_FINAL)


def _row(winners: list[Vote], quoted: Floats | None) -> Floats:
    """The winners' own range, and the history's volume, which is the kind that the models learned."""
    row = next((each.row for each in winners if each.weight == _NO_TRADE or each.row[HIGH] > 0), winners[0].row).copy()
    if quoted is not None and row[VOLUME]:
        row[VOLUME], row[OPEN] = quoted[VOLUME] or row[VOLUME], row[OPEN] if row[OPEN] > 0 else quoted[OPEN]
    return row
