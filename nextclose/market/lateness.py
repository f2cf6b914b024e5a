"""Whether a missing row is a day without trade, or a source that is behind.

One ticker being current says nothing of another, so a missing row is late until shown otherwise.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from nextclose.market.bars import Bars, Notice
from nextclose.market.calendars import day_at
from nextclose.market.cleaning import FROZEN_DAYS, Cleaned, clean
from nextclose.market.panel import Panel

_RECENT = 60
_LIQUID_VOLUME = 100_000
_AWAITED_DAYS = 5  # for how many trading days a day missing in the middle may still be filled in


def _is_liquid(panel: Panel, series: int) -> bool:
    return bool(np.median(np.nan_to_num(panel.volume[panel.span(series, _RECENT)])) >= _LIQUID_VOLUME)


def is_thin(panel: Panel, series: int) -> bool:
    """Whether days without trade are usual for it."""
    return int(np.count_nonzero(panel.skipped[panel.span(series, _RECENT)])) >= 3 and not _is_liquid(panel, series)


def never_misses_a_day(panel: Panel, series: int) -> bool:
    return not panel.skipped[panel.span(series, _RECENT)].any() and _is_liquid(panel, series)


@dataclass(frozen=True, eq=False)
class Recent:
    """The last rows of some series, cleaned."""

    cleaned: Cleaned

    @classmethod
    def of(cls, series: Sequence[Bars]) -> "Recent":
        return cls(clean([bars[-2 * _RECENT :] for bars in series]))

    def complete_to(
        self, series: int, due: date, peers_reach: Callable[[], date] | None = None, withheld: bool = False
    ) -> date:
        """The day up to which a missing row means no trade.

        `peers_reach` is the last day that the source has for other tickers, if that is not `due`. `withheld` says
        that it sent the day after the last close with no prices.
        """
        panel, given = self.cleaned.panel, self.cleaned.given
        market, days = panel.tickers[series].market, given.dates[rows := given.span(series)]
        if not panel.lengths[series]:
            return day_at(days, -1)
        last = self.cleaned.last_known_day(series)
        missing, thin = market.days_between(last, due), is_thin(panel, series)
        if missing >= FROZEN_DAYS or (missing and thin and not withheld):
            reach = peers_reach() if peers_reach else due
            if thin or market.days_between(last, reach) >= FROZEN_DAYS:
                return max(last, reach)
        if not thin and market.knows_its_holidays:
            at_hand = set(days[given.priced[rows]].tolist())
            for day in market.next_days(market.on_or_before(last, -_AWAITED_DAYS - 1), _AWAITED_DAYS):
                if day > day_at(days, 0) and day not in at_hand:
                    return market.on_or_before(day, shift=-1)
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
