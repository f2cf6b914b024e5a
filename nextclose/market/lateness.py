"""Whether a missing row is a day without trade, or a source that is behind.

One ticker being current says nothing of another, so a missing row is late until shown otherwise.
"""

from collections.abc import Callable
from datetime import date

import numpy as np

from nextclose.market.bars import Bars, Notice
from nextclose.market.cleaning import FROZEN_DAYS, History, clean

_RECENT = 60
_LIQUID_VOLUME = 100_000
_AWAITED_DAYS = 5  # for how many trading days a day missing in the middle may still be filled in


def _is_liquid(history: History) -> bool:
    return bool(np.median(np.nan_to_num(history.bars.volume[-_RECENT:])) >= _LIQUID_VOLUME)


def is_thin(history: History) -> bool:
    """Whether days without trade are usual for it."""
    return int(np.count_nonzero(history.skipped[-_RECENT:])) >= 3 and not _is_liquid(history)


def never_misses_a_day(history: History) -> bool:
    return not history.skipped[-_RECENT:].any() and _is_liquid(history)


def complete_to(bars: Bars, due: date, peers_reach: Callable[[], date], withheld: bool = False) -> date:
    """The day up to which a missing row means no trade.

    `peers_reach` is the last day that the source has for other tickers. `withheld` says that it sent
    the day after the last close with no prices.
    """
    market, recent = bars.ticker.market, bars[-2 * _RECENT :]
    history = clean(recent)
    if not len(history):
        return bars.last_day
    last = history.last_known_day(recent)
    missing, thin = market.days_between(last, due), is_thin(history)
    if missing >= FROZEN_DAYS or (missing and thin and not withheld):
        reach = peers_reach()
        if thin or market.days_between(last, reach) >= FROZEN_DAYS:
            return max(last, reach)
    if not thin and market.knows_its_holidays:
        awaited = market.days_after(np.array(market.on_or_before(last, -_AWAITED_DAYS - 1), "M8[D]"), _AWAITED_DAYS)
        holes = awaited[(awaited > recent.dates[0]) & ~np.isin(awaited, recent.dates[recent.priced])]
        if len(holes):
            return market.on_or_before(holes[0].item(), shift=-1)
    return last


def stale_notice(bars: Bars, complete_to: date) -> Notice:
    lacking = bars.ticker.market.on_or_before(complete_to, shift=1)
    if bars.last_day > lacking:
        return Notice(
            "stale_prices",
            f"Prices are whole only to {complete_to}: those of {lacking} are missing.",
            {"day": complete_to},
        )
    return Notice("stale_prices", f"No prices after {complete_to} could be had.", {"day": complete_to})
