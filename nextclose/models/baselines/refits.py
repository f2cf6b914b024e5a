"""Which days a baseline with parameters is fitted on.

They are those before the origin's year, so a backtest needs one fit a year and still gives exactly
what serving would have. A young series uses the days before the origin's month.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nextclose.features.prices import LEAST_SCALE
from nextclose.market.bars import Floats, Ints
from nextclose.market.origins import Origins

_FIT_DAYS = 1000
_ENOUGH_FOR_A_YEAR = 250
_ENOUGH_TO_FIT = 100


class Refit(NamedTuple):
    returns: Floats  # from the sample's first day to the last origin
    rows: Ints  # its origins, as positions in those returns
    unit: float  # the sample's root mean square
    sample: Floats | None  # in that unit, or None where too few of its days moved


def refits(origins: Origins) -> Iterator[Refit]:
    for own in origins.by_series():
        span = own.panel.span(own.series[0])
        dates, returns, all_rows = own.panel.dates[span], own.panel.returns[span], own.rows - span.start
        year, month = (np.searchsorted(dates, own.dates.astype(f"datetime64[{unit}]")) for unit in "YM")
        stops = np.where(year >= _ENOUGH_FOR_A_YEAR, year, np.where(month > _ENOUGH_TO_FIT, month, all_rows + 1))
        for stop in np.unique(stops):
            rows, start = all_rows[stops == stop], max(0, stop - _FIT_DAYS)
            sample = returns[start:stop][np.isfinite(returns[start:stop])]
            unit = max(LEAST_SCALE, float(np.sqrt(np.square(sample).sum() / max(1, len(sample)))))
            can_be_fitted = np.count_nonzero(sample) >= _ENOUGH_TO_FIT
            yield Refit(returns[start : rows[-1] + 1], rows - start, unit, sample / unit if can_be_fitted else None)
