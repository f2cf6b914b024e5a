"""Two ways in which a forecast of prices flatters itself."""

from collections.abc import Iterator
from math import sqrt

import numpy as np
import pandas as pd

from nextclose.evaluation.scores import Scores
from nextclose.market.bars import Floats, Notice

# Honest models of daily returns reach a rank correlation of about 0.1. Knowing every coming range gains 7% on GARCH.
_TOO_CORRELATED, _TOO_MUCH_GAIN = 0.3, 0.12
_BEYOND_CHANCE = 3.0  # standard errors
_FEWEST_DAYS = 20
_STILL, _LAGGING = 0.3, 0.5


def cautions(name: str, own: Scores, others: list[Scores], is_point: bool) -> Iterator[Notice]:
    """`others` are nextclose's on the same rows, with the same loss."""
    gain = 1 - own.by_step["pinball"].sum() / max(min(each.by_step["pinball"].sum() for each in others), 1e-300)
    rows = {
        step: own.by_origin[[f"median_{step}", f"actual_{step}", "move"]].dropna()
        for step in (own.steps[0], own.steps[-1])
    }
    clues = [f"{gain:.0%} less loss than the best baseline"] * bool(
        gain > _TOO_MUCH_GAIN and len(own.by_day) >= _FEWEST_DAYS * own.steps[0]
    )
    for step, table in rows.items():
        said, actual, _ = table.to_numpy().T
        # Stocks move together, and horizons overlap, so only a day in every `step` is sure to be fresh evidence.
        doubt = 1 / sqrt(max(table.index.unique("day").size / step, 1))
        if (correlation := _correlation(said, actual)) > min(max(_TOO_CORRELATED, _BEYOND_CHANCE * doubt), 0.9) and len(
            table
        ) >= 10:
            clues.append(f"a correlation of {correlation:.2f} with the return at step {step}")
    if clues:
        message = (
            f"{name} looks too good to be free of look-ahead: it has {' and '.join(clues)}. Check that nothing after "
            "as_of went into its inputs, its scaling or its training, and that as_of is the last day that it saw."
        )
        yield Notice("too_good", message, {"model": name})
        return
    said, actual, move = rows[own.steps[0]].to_numpy().T
    is_still = np.abs(said).sum() < _STILL * np.abs(actual).sum()
    is_no_better = np.abs(actual - said).sum() > 0.98 * np.abs(actual).sum()
    if is_no_better and (is_point if is_still else _correlation(said, -move) > _LAGGING):
        message = (
            f"{name} does little more than repeat the last closes, a day late. On a chart of prices that looks "
            "accurate, and it says nothing of the next move."
        )
        yield Notice("repeats_last_close", message, {"model": name})


def _correlation(first: Floats, second: Floats) -> float:
    """Of the ranks. It is nothing where one side never varies."""
    if len(first) < 3 or np.ptp(first) < 1e-4 or np.ptp(second) == 0:
        return 0.0
    return float(pd.Series(first).rank().corr(pd.Series(second).rank()))
