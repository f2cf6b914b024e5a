"""Inputs for what ordinary days do not show: a break or a halt just behind, and a dividend ahead."""

import numpy as np

from nextclose.features.context import Context, Group
from nextclose.market.bars import Floats
from nextclose.market.panel import Panel

# A served network applies these itself, after its layers. They are last among its inputs, in this order.
DIVIDEND_INPUTS = ("dividend.step", "dividend.drop", "dividend.if_larger", "dividend.if_smaller")
MOVE_INPUT = "event.move"
LARGE_MOVE = 0.15
_LARGEST_TRADED = 0.4  # just past KRX's daily limit
_SMALLEST_SPLIT = 0.65  # two for one, give or take the day's move


class Events:
    """Each row's move from close to close as it was quoted, in which a break shows, and its size with it."""

    def __init__(self, panel: Panel, log_close: Floats, day_range: Floats) -> None:
        self._range, self._skipped, self._moves = day_range, panel.skipped, panel.changes_of(log_close)
        # A split with no pause before it changes the unit and nothing else. A smaller break may be a real move.
        rows = np.flatnonzero(np.isnan(panel.returns))
        is_plain_split = (np.abs(self._moves[rows]) > _SMALLEST_SPLIT) & (panel.skipped[rows] == 0)
        self._moves[rows[is_plain_split]] = 0
        self._sizes = np.minimum(np.abs(self._moves), 2.0)
        self._breaks = 0 * self._moves  # 1 or 0, and unknown on a first row
        self._breaks[rows[~is_plain_split]] += 1

    def variance(self, context: Context) -> Floats:
        """What breaks add to the variance of the days after them. No return shows it."""
        # A larger move is a change of share count, and only the day's own range then tells of the stir.
        stir = np.fmax(self._range, self._sizes * (self._sizes < _LARGEST_TRADED))
        return context.roots(self._breaks * stir**2, 0.2)[0] ** 2  # type: ignore[no-any-return]

    def inputs(self, context: Context, scale: Floats) -> Group:
        sizes, rows = self._sizes, context.rows
        beyond = np.maximum((1 - self._breaks) * sizes - LARGE_MOVE, 0)
        series = {
            "break": self._breaks,
            "break_size": self._breaks * sizes,
            "halt": np.log1p(self._skipped),
            "halt_move": (self._skipped > 0) * sizes,
            "large_rise": (self._moves > 0) * beyond,
            "large_fall": (self._moves < 0) * beyond,
        }
        found: Group = {}
        for name, values in series.items():
            # Today's own, and what lingers of the last days' and the last weeks'.
            fast, slow = context.roots(values, 0.4, 0.08)
            found |= {name: values[rows], f"{name}_fast": fast, f"{name}_slow": slow}
        return found | {
            "move": np.arcsinh(self._moves[rows] / LARGE_MOVE),
            "shock": np.log1p(sizes[rows] / scale),
            "range": np.arcsinh(self._range[rows] / LARGE_MOVE),
        }


def coming_dividends(context: Context, scale: Floats) -> Group:
    """The step that is likely ex-dividend, and the drop's sizes in units of the scale. Zeros where there is none."""
    day, drop, if_larger, if_smaller, _ = context.origins.dividends
    step = (context.ahead <= day[:, None]).sum(axis=1, dtype=float)
    return dict(zip(DIVIDEND_INPUTS, (step, drop / scale, if_larger / scale, if_smaller / scale), strict=True))
