"""Earnings seasonality: whether an earnings day lies ahead, read from the series' own past.

Companies report every 13 weeks or so, most often exactly 52 weeks after last year's report, and a
report shows as a day on which volume and price move together far more than on the days before.
"""

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Floats
from nextclose.models.context import Context, trailing_mean

_QUARTER = 91
_QUARTERS = 8
_STEPS = (1, 2, 3, 5, 7, 10, 15, 20)


def earnings_seasonality(
    context: Context, log_volume: Floats, movement: Floats, ahead: NDArray[np.int64]
) -> dict[str, Floats]:
    """`movement` is each day's size of move; `ahead` the next trading days, (series, kept, days)."""
    # Against only ten days, so that a crisis, in which every day is large, is not taken for news.
    moved = np.clip(np.log(movement / (trailing_mean(movement, 10) + 0.002) / 1.4), 0, 1.5)
    traded = np.clip(log_volume - trailing_mean(log_volume, 10) - 0.3, 0, 1.5)
    events = np.nan_to_num(moved * np.where(np.isnan(traded), 0.6 * moved, traded))
    events[[not history.ticker.is_stock for history in context.histories]] = 0

    today = context.days[:, -context.kept :]
    origin = today[:, :1] - _QUARTER * _QUARTERS - 8
    # A listing can come back after years, so the days are not bounded by the rows.
    width = int((ahead - origin[..., None]).max()) + 22
    # Events by calendar day, summed up. `total` is flat, and `start + day` is that day's place in a series' part of it.
    by_day = np.zeros((len(today), width))
    np.put_along_axis(by_day, np.maximum(context.days - origin, 0), events, axis=1)
    total = by_day.cumsum(axis=1).ravel()
    start = width * np.arange(len(today))[:, None] - origin
    lags = _QUARTER * np.arange(1, _QUARTERS + 1)[:, None, None]

    def echoes(after: NDArray[np.int64], until: NDArray[np.int64]) -> Floats:
        """The events of the same days in each past quarter, (quarters, series, kept)."""
        mass: Floats = np.maximum(total[start + until - lags] - total[start + after - lags], 0)
        return np.sqrt(mass)

    spans = {f"{step}": (today, ahead[..., step - 1]) for step in _STEPS}
    spans |= {"last_week": (today - 7, today), "third_week": (today + 14, today + 21)}
    found = {}
    for name, span in spans.items():
        echo = echoes(*span)
        last_year, the_year_before, this_year = echo[3], echo[7], echo[:3]
        found[f"yearly_{name}"] = last_year + the_year_before / 2
        found[f"quarterly_{name}"] = echo.mean(axis=0) ** 2
        if name in ("3", "10"):
            found[f"agreed_{name}"] = np.sqrt(last_year * this_year.mean(axis=0))
    recent = np.sqrt(context.averages(np.where(context.is_padding, np.nan, events), 0.15, 0.04, 0.003))
    return found | dict(zip(("events_fast", "events_mid", "events_long"), recent, strict=True))
