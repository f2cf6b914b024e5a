"""Whether a series can be forecast on a given day, and what its reader should be told."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from nextclose.market.bars import LOOKBACK, Bars, Notice
from nextclose.market.calendars import Days
from nextclose.market.cleaning import FROZEN_DAYS, MIN_DAYS, History, clean
from nextclose.market.source import Prices
from nextclose.refusals import NotTrading, TooLittleHistory

_RECENT = 60
_LIQUID_VOLUME = 100_000


@dataclass(frozen=True)
class Standing:
    history: History
    day: date  # the last finished trading day, on which a thin stock may not have traded
    notices: list[Notice]


def standing(prices: Prices, as_of: date | None = None) -> Standing:
    """The series as it was known on the evening of `as_of`, or a refusal."""
    bars = prices.bars.until(as_of)[-LOOKBACK:]
    history = clean(bars)
    if not len(history):
        raise _too_little(history, as_of)
    code, last_trade = bars.ticker.code, history.bars.last_day
    if len(history.halted) and history.halted[-1] == bars.dates[-1]:
        raise NotTrading(f"{code} is halted on {bars.last_day}: it last traded on {last_trade}.")
    day = _last_day(bars, history, prices.complete_to and min(prices.complete_to, as_of or date.max))
    idle = bars.ticker.market.days_between(last_trade, day) if day > last_trade else 0
    if idle and (idle >= FROZEN_DAYS or _is_frozen(history) or (idle > 1 and _never_misses_a_day(history))):
        raise NotTrading(
            f"{code} looks halted or delisted on {day}: its price has stood still since {last_trade} "
            "or before. Give an earlier day as as_of."
        )
    if len(history) < MIN_DAYS:
        raise _too_little(history, as_of)
    notices = [*prices.notices, *notices_of(history)]
    if idle:
        notices.append(Notice("no_trade", f"There was no trade after {last_trade}; that day's close is used."))
    return Standing(history, day, notices)


def _too_little(history: History, as_of: date | None) -> TooLittleHistory:
    until = f" up to {as_of}" if as_of else ""
    return TooLittleHistory(
        f"{history.ticker.code} has {len(history)} traded days{until}: a forecast needs {MIN_DAYS}."
    )


def _last_day(bars: Bars, history: History, due: date | None) -> date:
    """The last day of which it is known whether the stock traded. The source is complete to `due`."""
    market = bars.ticker.market
    # A few empty rows are no evidence of days without trade. Repeated closes and absent rows are.
    day = bars[~np.isin(bars.dates, history.impossible)].last_day if len(history.impossible) else bars.last_day
    if due and due > day and (due > bars.last_day or market.days_between(day, due) >= FROZEN_DAYS):
        return max(day, market.on_or_before(due))
    return day


def _never_misses_a_day(history: History) -> bool:
    volume = np.nan_to_num(history.bars.values[4, -_RECENT:])
    return not history.skipped[-_RECENT:].any() and bool(np.median(volume) >= _LIQUID_VOLUME)


def _is_frozen(history: History) -> bool:
    """Cleaning keeps the first days of a frozen quote, because it cannot yet know them from a calm."""
    closes = history.bars.close[-FROZEN_DAYS:]
    return len(closes) == FROZEN_DAYS and bool((closes == closes[-1]).all())


def notices_of(history: History) -> list[Notice]:
    notices = []
    if len(history.level_shifts):
        message = (
            f"The jump on {_days(history.level_shifts)} looks like an unadjusted split or a day with "
            "no price limit. It is not counted as a return."
        )
        notices.append(Notice("level_shift", message))
    if len(history.impossible):
        message = f"Rows with no valid close, or on a weekend, were left out: {_days(history.impossible)}."
        notices.append(Notice("rows_left_out", message))
    recent = history.dates[-_RECENT:]
    if (gaps := history.skipped[-_RECENT:] >= 5).any():
        notices.append(Notice("gap", f"A week or more without prices ended on {_days(recent[gaps])}."))
    if history.ticker.daily_limit is None and (large := np.abs(np.expm1(history.returns[-_RECENT:])) > 0.3).any():
        message = f"The move on {_days(recent[large])} counts as real. If it was a split, the bands are too wide."
        notices.append(Notice("large_move", message))
    if len(history) < _RECENT:
        notices.append(Notice("short_history", f"Only {len(history)} traded days are known."))
    if history.ticker.market.name == "OTHER":
        notices.append(Notice("unknown_calendar", "This market's holidays are unknown: dates are weekdays."))
    return notices


def _days(days: Days) -> str:
    listed = ", ".join(map(str, days[-3:]))
    return listed if len(days) <= 3 else f"{listed} and {len(days) - 3} earlier days"
