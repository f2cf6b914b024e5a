"""Inputs from a user's own columns: those known up to the origin, and those known ahead.

A column may be in any unit, so each value is set against that series' own past values.
"""

import numpy as np
from numpy.typing import NDArray

from nextclose.errors import MissingInputError
from nextclose.market.bars import Flags, Floats
from nextclose.market.calendars import Days
from nextclose.market.cleaning import History
from nextclose.models.config import Config
from nextclose.models.context import Context

_MOST_DEVIATIONS = 8.0  # a flag that is set once a quarter is this far from its mean


def own_inputs(context: Context, config: Config, ahead: NDArray[np.int64]) -> dict[str, Floats]:
    """`ahead` holds the next trading days, (series, kept, days)."""
    found = {}
    for column in config.past:
        values, usual = _with_usual(context, column)
        fast, slow = context.averages(values, 0.3, 0.05)
        for name, value in (("last", context.last(values)), ("fast", fast), ("slow", slow)):
            found[f"past.{column}.{name}"] = _unusual(value, *usual)
            found[f"past.{column}.{name}_signed"] = np.arcsinh(value / np.hypot(*usual))
    for column in config.known:
        values, (mean, deviation) = _with_usual(context, column)
        found[f"known.{column}.0"] = _unusual(context.last(values), mean, deviation)
        coming = _unusual(_values(context, column, ahead[..., : config.steps]), mean[..., None], deviation[..., None])
        # Summed, as each step's return sums the days up to it.
        for step, total in enumerate(np.moveaxis(coming.cumsum(axis=-1), -1, 0), start=1):
            found[f"known.{column}.{step}"] = total
    return found


def _values(context: Context, column: str, days: NDArray[np.int64]) -> Floats:
    dates = days.view("datetime64[D]")
    return np.array([each.bars.extra(column, own) for each, own in zip(context.histories, dates, strict=True)])


def _with_usual(context: Context, column: str) -> tuple[Floats, tuple[Floats, Floats]]:
    """The values, (series, days), and their long mean and deviation, (series, kept)."""
    values = np.where(context.is_padding, np.nan, _values(context, column, context.days))
    mean, square = (context.averages(each, 0.005)[0] for each in (values, values**2))
    # The last term is the averages' rounding, which must not pass for a constant's deviation.
    return values, (mean, np.sqrt(np.maximum(square - mean**2, 0) + 1e-6 * square + 1e-30))


def _unusual(values: Floats, mean: Floats, deviation: Floats) -> Floats:
    return np.arcsinh(np.clip((values - mean) / deviation, -_MOST_DEVIATIONS, _MOST_DEVIATIONS))


def require_columns(history: History, config: Config, model: str) -> None:
    if absent := [column for column in config.columns if column not in history.bars.extras]:
        raise MissingInputError(
            f"{model} reads the column {' and the column '.join(absent)}, which the prices of {history.ticker.code} "
            "lack: give a table that has it.",
            column=absent[0],
        )


def require_values(history: History, config: Config, model: str, steps: int) -> None:
    """For a forecast from the last row."""
    require_columns(history, config, model)
    for column, days in _days_read(history, history.dates[-1:], config, steps).items():
        if (blank := np.isnan(history.bars.extra(column, days))).any():
            advice = " Days ahead are rows with a date and no close." if days[blank][0] > history.dates[-1] else ""
            raise MissingInputError(
                f"{model} reads the column {column}, and {history.ticker.code} has no number in it for "
                f"{days[blank][0]}: fill it in, with 0 for a flag that is not set.{advice}",
                column=column,
                day=days[blank][0].item(),
            )


def has_values(history: History, evenings: Days, config: Config, steps: int) -> Flags:
    """The evenings that `require_values` would let pass."""
    has_all = np.ones(len(evenings), dtype=bool)
    for column, days in _days_read(history, evenings, config, steps).items():
        has_all &= np.isfinite(history.bars.extra(column, days)).all(axis=1)
    return has_all


def _days_read(history: History, evenings: Days, config: Config, steps: int) -> dict[str, Days]:
    """By column, (evenings, days)."""
    days = dict.fromkeys(config.past, evenings[:, None])
    if config.known:
        ahead = history.ticker.market.days_after(evenings, steps)
        days |= dict.fromkeys(config.known, np.column_stack([evenings, ahead]))
    return days
