"""What followed an origin. History, backtests, the gate, training and the track record all ask here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nextclose.forecasting.batch import Batch
from nextclose.forecasting.table import ForecastTable
from nextclose.kernels import kernel
from nextclose.market.bars import Flags, Floats
from nextclose.market.calendars import Days, Market
from nextclose.market.cleaning import MIN_DAYS
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.market.stack import picked, ranges


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Arrays are (origins, steps). A step is a trading day of the calendar, whether or not the series traded."""

    days: Days
    closes: Floats  # NaN where the day has not come, or had no trade
    is_past_a_shift: Flags  # the close is on another scale than the origin's

    @classmethod
    def of(cls, origins: Origins, steps: int) -> "Outcomes":
        panel, days = origins.panel, origins.days_after(origins.days, steps)
        rows, shifts = panel.rows_on(origins.series[:, None], days), panel.shift_rows
        next_shift = np.append(shifts, len(panel.dates))[shifts.searchsorted(origins.rows, side="right")]
        return cls(days, picked(panel.close, rows), rows >= next_shift[:, None])

    @property
    def actual(self) -> Floats:
        """The closes that a forecast can be held to."""
        return np.where(self.is_past_a_shift, np.nan, self.closes)


def returns_after(origins: Origins, steps: int) -> Floats:
    """The cumulative log returns, (origins, steps)."""
    returns: Floats = np.log(Outcomes.of(origins, steps).actual / origins.closes[:, None])
    return returns


def known_steps(panel: Panel, most: int) -> NDArray[np.int8]:
    """For each row that can be forecast from, how many of the next rows are its next steps, with no break between."""
    is_open = panel.calendars.repeat(panel.lengths).ask(Market.is_open, panel.dates)
    known = _unbroken(np.isfinite(panel.returns) & (panel.skipped == 0) & is_open, most)
    known[ranges(panel.starts, np.minimum(panel.lengths, MIN_DAYS - 1))] = 0
    return known


def with_outcomes(panel: Panel, steps: int) -> Origins:
    """Every origin of which all steps are known."""
    return Origins.at(panel, np.flatnonzero(known_steps(panel, steps) == steps))


@kernel
def _unbroken(follows_on: Flags, most: int) -> NDArray[np.int8]:
    counts = np.zeros(len(follows_on), np.int8)
    for row in range(len(follows_on) - 2, -1, -1):
        counts[row] = min(counts[row + 1] + 1, most) if follows_on[row + 1] else 0
    return counts


def beside_outcomes(batch: Batch, levels: Sequence[float] = ()) -> ForecastTable:
    """The rows of past forecasts."""
    origins = batch.origins
    return batch.table(levels).with_columns(
        last_close=origins.closes,
        model=np.full(len(origins), batch.model.version, object),
        actual=Outcomes.of(origins, batch.dates.shape[1]).actual,
    )


def holders_returns_after(origins: Origins, steps: int) -> Floats:
    """With dividends, (origins, steps). NaN on a day to come, or after a split. With no trade, a price stands."""
    followed, panel, foreseen = Outcomes.of(origins, steps), origins.panel, origins.dividends
    closes = np.column_stack([origins.closes, followed.closes])
    last_trades = np.maximum.accumulate(np.where(np.isnan(closes), 0, np.arange(steps + 1)), axis=1)[:, 1:]
    paid = panel.dividends_paid(origins.series[:, None], followed.days).cumsum(axis=1)
    paid = np.where(paid, paid, foreseen.drop[:, None] * (foreseen.day[:, None] <= followed.days))
    returns = np.log(np.take_along_axis(closes, last_trades, axis=1) / origins.closes[:, None]) + paid
    is_to_come = followed.days > panel.dates[panel.stops[origins.series] - 1, None]
    return np.where(is_to_come | np.logical_or.accumulate(followed.is_past_a_shift, axis=1), np.nan, returns)
