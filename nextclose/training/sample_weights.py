"""How much each row of a dataset counts in the loss."""

import numpy as np
from numpy.typing import NDArray

from nextclose.features.rolling import trailing_mean
from nextclose.market.bars import Floats
from nextclose.market.panel import Panel

_WEIGHED_SCALES = (0.02, 0.1)  # calmer series must still be learned, and a few wilder ones must not rule the loss
_EVENT_WEIGHT = 3.0  # with much more, the network learns those few days by heart
_EXTREME_MOVES = np.log([1.3, 1.6])  # each that a day passes multiplies its weight
_LARGE_DOLLARS_A_DAY, _LARGE_WEIGHT, _LIQUIDITY_DAYS = 50e6, 3.0, 60


def row_weights(panel: Panel, originals: Panel, scales: Floats) -> NDArray[np.float32]:
    # Forecasts are judged on plain returns, so a scaled loss counts by its scale.
    weights = np.clip(scales, *_WEIGHED_SCALES).astype(np.float32)
    weights *= _rarity(panel) * _liquidity(panel, originals)
    return weights


def _rarity(panel: Panel) -> Floats:
    """More weight for breaks and extreme moves. The days after them are few, and nothing else teaches them."""
    sizes = np.nan_to_num(np.abs(panel.returns), nan=_EXTREME_MOVES[0])
    return np.float_power(_EVENT_WEIGHT, np.searchsorted(_EXTREME_MOVES, sizes, side="right"))


def _liquidity(panel: Panel, originals: Panel) -> Floats:
    """More weight for the days on which a US stock is a large one. Most listings are small, and few ask for those."""
    traded = trailing_mean(np.log(originals.close * originals.volume), originals.offsets, _LIQUIDITY_DAYS)
    is_large = (traded > np.log(_LARGE_DOLLARS_A_DAY)) & originals.calendars.are("US").repeat(originals.lengths)
    # An altered copy is as large as its original.
    by_code = {ticker.code: series for series, ticker in enumerate(originals.tickers)}
    owners = np.repeat([by_code[ticker.code] for ticker in panel.tickers], panel.lengths)
    return np.where(is_large[originals.rows_on(owners, panel.dates)], _LARGE_WEIGHT, 1.0)
