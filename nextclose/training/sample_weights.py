"""How much each row of a dataset counts in the loss."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nextclose.market.bars import Floats
from nextclose.market.calendars import Days
from nextclose.market.cleaning import History
from nextclose.models.context import trailing_mean

_WEIGHED_SCALES = (0.02, 0.1)  # calmer series must still be learned, and a few wilder ones must not rule the loss
_EVENT_WEIGHT = 3.0  # with much more, the network learns those few days by heart
_EXTREME_MOVES = np.log([1.3, 1.6])  # each that a day passes multiplies its weight
_LARGE_DOLLARS_A_DAY, _LARGE_WEIGHT, _LIQUIDITY_DAYS = 50e6, 3.0, 60


def row_weights(series: Sequence[History], originals: Sequence[History], scales: Floats) -> NDArray[np.float32]:
    """Of all the rows of `series`, in order. An altered copy takes its liquidity from its original."""
    by_code = {history.ticker.code: history for history in originals}
    # Forecasts are judged on plain returns, so a scaled loss counts by its scale.
    weights = np.clip(scales, *_WEIGHED_SCALES).astype(np.float32)
    weights *= np.concatenate([_rarity(each) * _liquidity(by_code[each.ticker.code], each.dates) for each in series])
    return weights


def _rarity(history: History) -> Floats:
    """More weight for breaks and extreme moves. The days after them are few, and nothing else teaches them."""
    sizes = np.nan_to_num(np.abs(history.returns), nan=_EXTREME_MOVES[0])
    return np.float_power(_EVENT_WEIGHT, np.searchsorted(_EXTREME_MOVES, sizes, side="right"))


def _liquidity(history: History, days: Days) -> Floats:
    """More weight for the days on which a US stock is a large one. Most listings are small, and few ask for those."""
    if history.ticker.market.name != "US":
        return np.ones(len(days))
    traded = trailing_mean(np.log(history.bars.close * history.bars.volume)[None], _LIQUIDITY_DAYS)[0]
    return np.where(traded[np.searchsorted(history.dates, days)] > np.log(_LARGE_DOLLARS_A_DAY), _LARGE_WEIGHT, 1.0)
