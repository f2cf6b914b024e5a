"""Inputs from a user's own columns: those known up to the origin, and those known ahead.

A column may be in any unit, so each value is set against that series' own past values.
"""

from typing import NamedTuple

import numpy as np

from nextclose.errors import MissingInputError, unless_refused
from nextclose.features.context import Context, Group
from nextclose.market.bars import Floats, Ints
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.market.trading_status import Refusals

_MOST_DEVIATIONS = 8.0  # a flag that is set once a quarter is this far from its mean


class Covariates(NamedTuple):
    past: tuple[str, ...] = ()
    known: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.past, *self.known

    @np.errstate(all="ignore")
    def inputs(self, context: Context, steps: int) -> Group:
        found, origins = {}, context.origins
        for column in self.past:
            values, usual = _with_usual(context, column)
            fast, slow = context.averages(values, 0.3, 0.05)
            for name, value in (("last", values[context.rows]), ("fast", fast), ("slow", slow)):
                found[f"past.{column}.{name}"] = _unusual(value, *usual)
                found[f"past.{column}.{name}_signed"] = np.arcsinh(value / np.hypot(*usual))
        for column in self.known:
            values, usual = _with_usual(context, column)
            found[f"known.{column}.0"] = _unusual(values[context.rows], *usual)
            coming = origins.panel.covariate(column, origins.series, context.ahead[:, :steps].T)
            # Summed, as each step's return sums the days up to it.
            for step, total in enumerate(_unusual(coming, *usual).cumsum(axis=0), start=1):
                found[f"known.{column}.{step}"] = total
        return found

    def lacking_columns(self, panel: Panel, series: int, model: str) -> MissingInputError | None:
        if not (absent := [column for column in self.columns if column not in panel.covariates[series]]):
            return None
        return MissingInputError(
            f"{model} reads the column {' and the column '.join(absent)}, which the prices of "
            f"{panel.tickers[series].code} lack: give a table that has it.",
            column=absent[0],
        )

    def require(self, panel: Panel, series: Ints, model: str) -> None:
        for each in np.unique(series).tolist() if self.columns else ():
            unless_refused(self.lacking_columns(panel, each, model))

    def lacking_values(self, origins: Origins, steps: int, model: str) -> Refusals:
        """By origin."""
        refusals, panel = Refusals(), origins.panel
        for column in self.columns:
            days = np.column_stack([origins.dates, origins.days_after(origins.dates, steps * (column in self.known))])
            is_blank = np.isnan(panel.covariate(column, origins.series[:, None], days))
            for place in np.setdiff1d(np.flatnonzero(is_blank.any(axis=1)), list(refusals)).tolist():
                series, day = origins.series.item(place), days[place, is_blank[place]].item(0)
                advice = "" if is_blank[place, 0] else " Days ahead are rows with a date and no close."
                refusals[place] = self.lacking_columns(panel, series, model) or MissingInputError(
                    f"{model} reads the column {column}, and {panel.tickers[series].code} has no number in it for "
                    f"{day}: fill it in, with 0 for a flag that is not set.{advice}",
                    column=column,
                    day=day,
                )
        return refusals


def _with_usual(context: Context, column: str) -> tuple[Floats, tuple[Floats, Floats]]:
    """The values of every row, and their long mean and deviation at each origin."""
    past = context.past
    values = past.covariate(column, np.arange(len(past)).repeat(past.lengths), past.dates)
    mean, square = (context.averages(each, 0.005)[0] for each in (values, values**2))
    # The last terms keep the averages' rounding from passing for a constant's deviation.
    return values, (mean, np.sqrt(np.maximum(square - mean**2, 0) + 1e-6 * np.abs(square) + 1e-30))


def _unusual(values: Floats, mean: Floats, deviation: Floats) -> Floats:
    return np.arcsinh(np.clip((values - mean) / deviation, -_MOST_DEVIATIONS, _MOST_DEVIATIONS))
