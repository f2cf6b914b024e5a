"""Whether a series can be forecast on a given day, and what its reader should be told."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from nextclose.errors import NotTradingError, TooLittleHistoryError, UnreadableFileError
from nextclose.market.bars import LOOKBACK, Bars, Notice
from nextclose.market.calendars import Days
from nextclose.market.cleaning import FROZEN_DAYS, MIN_DAYS, History, clean
from nextclose.market.lateness import is_thin, never_misses_a_day
from nextclose.market.source import Prices

_RECENT = 60


@dataclass(frozen=True)
class TradingStatus:
    history: History
    day: date  # the last finished trading day, on which a thin stock may not have traded
    notices: list[Notice]


def trading_status(prices: Prices, as_of: date | None = None) -> TradingStatus:
    """The series as it was known on the evening of `as_of`, or a refusal."""
    bars = prices.bars.until(as_of)
    if len(bars) > 1.2 * LOOKBACK:  # below that, finding what to cut costs more than it saves
        bars = bars[-bars.lookback_rows() :]
    history = clean(bars)
    if prices.is_users_own:
        _refuse_faults(bars, history)
    if not len(history):
        raise _too_little(history, as_of)
    code, last_trade = bars.ticker.code, history.bars.last_day
    if len(history.halted) and history.halted[-1] == bars.dates[-1]:
        raise NotTradingError(
            f"{code} is halted on {bars.last_day}: it last traded on {last_trade}.", ticker=code, last_trade=last_trade
        )
    day = _last_day(bars, history, prices.complete_to and min(prices.complete_to, as_of or date.max))
    idle = bars.ticker.market.days_between(last_trade, day) if day > last_trade else 0
    if idle and (idle >= FROZEN_DAYS or _is_frozen(history) or (idle > 1 and never_misses_a_day(history))):
        raise NotTradingError(
            f"{code} looks halted or delisted on {day}: its price has stood still since {last_trade} "
            "or before. Give an earlier day as as_of.",
            ticker=code,
            last_trade=last_trade,
        )
    if len(history) < MIN_DAYS:
        raise _too_little(history, as_of)
    notices = [*prices.notices, *notices_of(history)]
    if idle:
        notices.append(
            Notice("no_trade", f"There was no trade after {last_trade}; that day's close is used.", {"day": last_trade})
        )
    return TradingStatus(history, day, notices)


def _refuse_faults(bars: Bars, history: History) -> None:
    """A provider may mend a row, so the day before serves until then. A file can only be mended by its owner."""
    for day, fault in bars.faults.items():
        if np.datetime64(day) in bars.dates[-MIN_DAYS:]:
            raise UnreadableFileError(fault, reason="bad_close", day=day)
    if len(history.false) and history.false[-1] == (priced := bars[bars.priced]).dates[-1]:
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


def _too_little(history: History, as_of: date | None) -> TooLittleHistoryError:
    until = f" up to {as_of}" if as_of else ""
    return TooLittleHistoryError(
        f"{history.ticker.code} has {len(history)} traded days{until}: a forecast needs {MIN_DAYS}.",
        days=len(history),
        needed=MIN_DAYS,
    )


def _last_day(bars: Bars, history: History, due: date | None) -> date:
    """The last day of which it is known whether the stock traded. The source is complete to `due`."""
    market = bars.ticker.market
    day = history.last_known_day(bars)
    # Repeated closes are evidence of days without trade. Absent rows are, if they are usual or many.
    if (
        due
        and due > day
        and (market.days_between(day, due) >= FROZEN_DAYS or (due > bars.last_day and is_thin(history)))
    ):
        return max(day, market.on_or_before(due))
    return day


def _is_frozen(history: History) -> bool:
    """Cleaning keeps the first days of a frozen quote, because it cannot yet know them from a calm."""
    closes = history.bars.close[-FROZEN_DAYS:]
    return len(closes) == FROZEN_DAYS and bool((closes == closes[-1]).all())


def notices_of(history: History) -> list[Notice]:
    notices = []
    if len(history.level_shifts):
        message = (
            f"The jump on {_days(history.level_shifts)} looks like an unadjusted split. It is not counted as a return."
        )
        notices.append(Notice("level_shift", message, {"days": history.level_shifts.tolist()}))
    if len(history.impossible) or len(history.false):
        days = np.union1d(history.impossible, history.false)
        notices.append(
            Notice(
                "rows_left_out",
                f"Rows with no believable close, or on a day off, were left out: {_days(days)}.",
                {"days": days[-_RECENT:].tolist()},
            )
        )
    recent = history.dates[-_RECENT:]
    if (gaps := history.skipped[-_RECENT:] >= 5).any():
        notices.append(
            Notice(
                "gap", f"A week or more without prices ended on {_days(recent[gaps])}.", {"days": recent[gaps].tolist()}
            )
        )
    if (large := np.abs(np.expm1(history.returns[-_RECENT:])) > 0.31).any():
        message = f"The move on {_days(recent[large])} counts as real. If it was a split, the bands are too wide."
        notices.append(Notice("large_move", message, {"days": recent[large].tolist()}))
    if len(history) < _RECENT:
        notices.append(Notice("short_history", f"Only {len(history)} traded days are known.", {"count": len(history)}))
    if history.ticker.market.name == "OTHER":
        message = "This market and its holidays are unknown: dates follow the weekdays on which it has traded."
        notices.append(Notice("unknown_calendar", message))
    return notices


def _days(days: Days) -> str:
    listed = ", ".join(map(str, days[-3:]))
    return listed if len(days) <= 3 else f"{listed} and {len(days) - 3} earlier days"
