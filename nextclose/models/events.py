"""Inputs for what ordinary days do not show: a break or a halt just behind, and a dividend ahead."""

import numpy as np

from nextclose.market.bars import Floats
from nextclose.market.dividends import likely_dividends
from nextclose.models.context import Context

# A served network applies these itself, after its layers. They are last among its inputs, in this order.
DIVIDEND_INPUTS = ("dividend.step", "dividend.drop", "dividend.if_larger", "dividend.if_smaller")
MOVE_INPUT = "event.move"
LARGE_MOVE = 0.15
_LARGEST_TRADED = 0.4  # just past KRX's daily limit
_SMALLEST_SPLIT = 0.65  # two for one, give or take the day's move


class Events:
    """Moves from close to close as they were quoted, (series, days), in which a break shows, and its size with it."""

    def __init__(self, context: Context, log_close: Floats, day_range: Floats) -> None:
        self._range = day_range
        quoted = np.diff(log_close, axis=1, prepend=np.nan)
        # A split with no pause before it changes the unit and nothing else. A smaller break may be a real move.
        is_plain_split = (np.abs(quoted) > _SMALLEST_SPLIT) & np.isnan(context.returns) & (context.skipped == 0)
        self._moves = np.where(is_plain_split, 0, quoted)
        self._sizes = np.minimum(np.abs(self._moves), 2.0)
        self._breaks = np.where(np.isnan(self._moves), np.nan, np.isnan(context.returns) & ~is_plain_split)  # 1 or 0

    def variance(self, context: Context) -> Floats:
        """What breaks add to the variance of the days after them, (series, kept). No return shows it."""
        # A larger move is a change of share count, and only the day's own range then tells of the stir.
        stir = np.fmax(self._range, np.where(self._sizes < _LARGEST_TRADED, self._sizes, 0))
        variance: Floats = context.averages(self._breaks * stir**2, 0.2)[0]
        return variance

    def inputs(self, context: Context, scale: Floats) -> dict[str, Floats]:
        sizes = self._sizes
        beyond = np.maximum((1 - self._breaks) * sizes - LARGE_MOVE, 0)
        series = {
            "break": self._breaks,
            "break_size": self._breaks * sizes,
            "halt": np.log1p(context.skipped),
            "halt_move": (context.skipped > 0) * sizes,
            "large_rise": (self._moves > 0) * beyond,
            "large_fall": (self._moves < 0) * beyond,
        }
        found: dict[str, Floats] = {}
        for name, values in series.items():
            # Today's own, and what lingers of the last days' and the last weeks'.
            fast, slow = np.sqrt(context.averages(values, 0.4, 0.08))
            found |= {name: context.last(values), f"{name}_fast": fast, f"{name}_slow": slow}
        return found | {
            "move": np.arcsinh(context.last(self._moves) / LARGE_MOVE),
            "shock": np.log1p(context.last(sizes) / scale),
            "range": np.arcsinh(context.last(self._range) / LARGE_MOVE),
        }


def coming_dividends(context: Context, scale: Floats) -> dict[str, Floats]:
    """The step that is likely ex-dividend, and the drop's sizes in units of the scale. Zeros where there is none."""
    found = np.zeros((len(DIVIDEND_INPUTS), *scale.shape))
    evenings = context.days[:, -context.kept :].view("datetime64[D]")
    for place, (history, (first, last)) in enumerate(
        zip(context.histories, evenings[:, [0, -1]].tolist(), strict=True)
    ):
        for dividend in likely_dividends(history, first, last):
            days = evenings[place]
            before = (days >= np.datetime64(dividend.known_from)) & (days < np.datetime64(dividend.day))
            found[0, place, before] = np.busday_count(
                days[before], dividend.day, busdaycal=history.ticker.market.calendar
            )
            sizes = np.array([[dividend.drop], [dividend.if_larger], [dividend.if_smaller]])
            found[1:, place, before] = sizes / scale[place, before]
    return dict(zip(DIVIDEND_INPUTS, found, strict=True))
