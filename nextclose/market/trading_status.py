"""Whether each series can be forecast on a given evening."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from nextclose.errors import NextcloseError, NotTradingError, TooLittleHistoryError, UnreadableFileError
from nextclose.market.bars import LOOKBACK, Bars, Notice
from nextclose.market.calendars import as_days, day_at
from nextclose.market.cleaning import FALSE, FROZEN_DAYS, HALTED, MIN_DAYS, TRADED, Cleaned, clean
from nextclose.market.lateness import is_thin, never_misses_a_day
from nextclose.market.notices import Notices, notices_of
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.market.prices import Prices

Refusals = dict[int, NextcloseError]  # by series


@dataclass(frozen=True, eq=False)
class TradingStatus:
    origins: Origins  # one for each series that is not refused
    refusals: Refusals
    notices: Notices


def trading_status(prices: Sequence[Prices], evenings: Sequence[date | None]) -> TradingStatus:
    """Each series as it was known on its evening. None stands for today's."""
    series = [_looked_back_on(each.bars.until(day)) for each, day in zip(prices, evenings, strict=True)]
    cleaned, refusals = clean(series), Refusals()
    panel, notices = cleaned.panel, notices_of(cleaned)
    dues = [
        each.complete_to and min(each.complete_to, day or date.max) for each, day in zip(prices, evenings, strict=True)
    ]
    days = as_days(bars.last_day if len(bars.dates) else date.min for bars in series)
    # Most have a trade on their last row, and no row due after it.
    is_doubtful = (cleaned.given.count(cleaned.found != TRADED, last=1) > 0) | (panel.lengths < MIN_DAYS)
    is_doubtful |= as_days(due or date.min for due in dues) > days
    for place in np.flatnonzero(is_doubtful | np.array([bars.faults != {} for bars in series], bool)).tolist():
        try:
            if prices[place].is_users_own:
                _refuse_faults(series[place], cleaned.found[cleaned.given.span(place)])
            days[place] = _last_day(cleaned, place, evenings[place], dues[place], notices[place])
        except NextcloseError as refusal:
            refusals[place] = refusal.with_traceback(None)
    kept = np.delete(np.arange(len(panel)), list(refusals))
    return TradingStatus(Origins(panel, kept, panel.stops[kept] - 1, days[kept]), refusals, notices)


def too_little(panel: Panel, series: int, as_of: date | None = None) -> TooLittleHistoryError:
    until, count = f" up to {as_of}" if as_of else "", panel.lengths.item(series)
    return TooLittleHistoryError(
        f"{panel.tickers[series].code} has {count} traded days{until}: a forecast needs {MIN_DAYS}.",
        days=count,
        needed=MIN_DAYS,
    )


def _looked_back_on(bars: Bars) -> Bars:
    """For a shorter one, finding what to cut costs more than it saves."""
    return bars[-bars.lookback_rows() :] if len(bars.dates) > 1.2 * LOOKBACK else bars


def _refuse_faults(bars: Bars, found: NDArray[np.int8]) -> None:
    """A provider may mend a row, so the day before serves until then. A file can only be mended by its owner."""
    for day, fault in bars.faults.items():
        if np.datetime64(day) in bars.dates[-MIN_DAYS:]:
            raise UnreadableFileError(fault, reason="bad_close", day=day)
    if found[bars.priced][-1:].tolist() == [FALSE]:
        priced = bars[bars.priced]
        place = bars.last_line[1] if bars.last_line and bars.last_line[0] == priced.last_day else bars.ticker.code
        low, close, high = priced.low[-1], priced.close[-1], priced.high[-1]
        if low > 0 and not low <= close <= high:
            evidence = f"outside its own low and high, {low:.10g} and {high:.10g}"
        else:
            evidence = f"after {priced.close[-2]:.10g}, which no later row confirms"
        raise UnreadableFileError(
            f"{place} has a close of {close:.10g} on {priced.last_day}, {evidence}: mend or remove that row.",
            reason="bad_close",
            day=priced.last_day,
        )


def _last_day(cleaned: Cleaned, series: int, as_of: date | None, due: date | None, notices: list[Notice]) -> date:
    """The last day of which it is known whether the stock traded. The source is complete to `due`."""
    panel, last_row = cleaned.panel, cleaned.given.stops[series] - 1
    if not panel.lengths[series]:
        raise too_little(panel, series, as_of)
    code, market = panel.tickers[series].code, panel.tickers[series].market
    last_trade, last_given = day_at(panel.dates, panel.stops[series] - 1), day_at(cleaned.given.dates, last_row)
    facts = {"ticker": code, "name": panel.tickers[series].name, "last_trade": last_trade}
    if cleaned.found[last_row] == HALTED:
        raise NotTradingError(f"{code} is halted on {last_given}: it last traded on {last_trade}.", None, **facts)
    day = cleaned.last_known_day(series)
    # Repeated closes are evidence of days without trade. Absent rows are, if they are usual or many.
    if due and (market.days_between(day, due) >= FROZEN_DAYS or (due > last_given and is_thin(panel, series))):
        day = max(day, market.on_or_before(due))
    idle = market.days_between(last_trade, day)
    if idle and (idle >= FROZEN_DAYS or _is_frozen(panel, series) or (idle > 1 and never_misses_a_day(panel, series))):
        raise NotTradingError(
            f"{code} looks halted or delisted on {day}: its price has stood still since {last_trade} "
            "or before. Give an earlier day as as_of.",
            None,
            **facts,
        )
    if panel.lengths[series] < MIN_DAYS:
        raise too_little(panel, series, as_of)
    if idle:
        message = f"There was no trade after {last_trade}; that day's close is used."
        notices.append(Notice("no_trade", message, {"day": last_trade}))
    return day


def _is_frozen(panel: Panel, series: int) -> bool:
    """Cleaning keeps the first days of a frozen quote, because it cannot yet know them from a calm."""
    closes = panel.close[panel.span(series, FROZEN_DAYS)]
    return len(closes) == FROZEN_DAYS and bool((closes == closes[-1]).all())
