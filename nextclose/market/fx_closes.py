"""Yahoo's daily close of a currency has often been that day's open. The next open is then the real close."""

from dataclasses import replace

import numpy as np

from nextclose.market.bars import Bars, Notice

_TESTED_DAYS = 20
_NOTICE = Notice(
    "close_is_open", "This source gives each day's open as its close. The next day's open is used instead."
)


def with_real_closes(bars: Bars, next_open: float | None = None) -> tuple[Bars, tuple[Notice, ...]]:
    """`next_open` follows the last row. A row with no open after it is left out."""
    if bars.ticker.market.name != "FX" or not len(bars):
        return bars, ()
    # A real day ends this near its open about one time in eight.
    at_open = np.abs(bars.close - bars.open) < (bars.high - bars.low) / 10
    habit = np.convolve(at_open, np.ones(_TESTED_DAYS))[: len(bars)] >= 0.75 * _TESTED_DAYS
    if not (false := at_open & habit).any():
        return bars, ()
    mended = replace(bars, values=bars.values.copy(), changes=None)
    mended.close[false] = np.append(bars.open[1:], next_open or np.nan)[false]
    # The next day may open beyond this one's range.
    mended.high[false] = np.fmax(mended.high, mended.close)[false]
    mended.low[false] = np.fmin(mended.low, mended.close)[false]
    return mended[mended.priced | ~false], (_NOTICE,) if habit[-1] else ()
