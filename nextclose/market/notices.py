"""What the reader of a forecast should be told of its cleaned prices."""

from collections import defaultdict

import numpy as np

from nextclose.market.bars import Flags, Notice, NoticeCode
from nextclose.market.cleaning import IMPOSSIBLE, Cleaned
from nextclose.market.stack import Stack

Notices = defaultdict[int, list[Notice]]  # by series

_RECENT = 60
_LARGE_MOVE = np.log([0.69, 1.31])
_UNKNOWN_CALENDAR = Notice(
    "unknown_calendar", "This market and its holidays are unknown: dates follow the weekdays on which it has traded."
)


def notices_of(cleaned: Cleaned) -> Notices:
    panel, notices = cleaned.panel, Notices(list)

    def note(stack: Stack, flags: Flags, code: NoticeCode, message: str, last: int | None = None) -> None:
        for series in np.flatnonzero(stack.count(flags, last)).tolist():
            rows = stack.span(series, last)
            days = stack.dates[rows][flags[rows]].tolist()
            listed = ", ".join(map(str, days[-3:])) + f" and {len(days) - 3} earlier days" * (len(days) > 3)
            notices[series].append(Notice(code, message.format(listed), {"days": days[-_RECENT:]}))

    message = "The jump on {} looks like an unadjusted split. It is not counted as a return."
    note(panel, panel.is_shift, "level_shift", message)
    message = "Rows with no believable close, or on a day off, were left out: {}."
    note(cleaned.given, cleaned.found >= IMPOSSIBLE, "rows_left_out", message)
    note(panel, panel.skipped >= 5, "gap", "A week or more without prices ended on {}.", _RECENT)
    message = "The move on {} counts as real. If it was a split, the bands are too wide."
    note(panel, (panel.returns < _LARGE_MOVE[0]) | (panel.returns > _LARGE_MOVE[1]), "large_move", message, _RECENT)
    for series in np.flatnonzero(panel.lengths < _RECENT).tolist():
        count = panel.lengths.item(series)
        notices[series].append(Notice("short_history", f"Only {count} traded days are known.", {"count": count}))
    for series in np.flatnonzero(panel.calendars.are("OTHER")).tolist():
        notices[series].append(_UNKNOWN_CALENDAR)
    return notices
