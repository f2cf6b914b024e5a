"""Prices as people read them."""

import numpy as np

from nextclose.market.bars import Floats

# Only whole powers of ten are exact, so a value is multiplied by one or divided by one.
_PLACES = np.arange(-300, 301)
_UP, _DOWN = 10.0 ** np.maximum(_PLACES, 0), 10.0 ** np.maximum(-_PLACES, 0)


@np.errstate(all="ignore")
def significant(values: Floats, digits: int = 6) -> Floats:
    places = (digits - 1 - _PLACES[0] - np.floor(np.log10(np.abs(values)))).astype(np.intp)
    up, down = _UP.take(places, mode="clip"), _DOWN.take(places, mode="clip")
    rounded: Floats = np.rint(values * up / down) * down / up
    return rounded


def tidy(price: float) -> float:
    """A price as it was quoted. Yahoo's pass through single precision: 269.7 comes as 269.70001220703125."""
    if price.is_integer():
        return int(price) if abs(price) < 2**53 else price  # JSON's readers and writers hold no longer integers
    return float(str(np.float32(price))) if float(np.float32(price)) == price else price


def without_dust(amount: float) -> float:
    """Without the last digits that arithmetic leaves."""
    return float(f"{amount:.12g}")
