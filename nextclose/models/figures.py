"""What users read of a distribution: prices and chances for each step."""

from collections.abc import Mapping, Sequence
from math import sqrt

import numpy as np
import pandas as pd

from nextclose.bands import FIGURES, LEVELS, PRICE_LEVELS
from nextclose.market.bars import Floats
from nextclose.market.calendars import Days
from nextclose.market.cleaning import History
from nextclose.models.distribution import Distribution, root_steps
from nextclose.models.model import Origins

Figures = dict[str, Floats]  # by field, each (origins, steps)
FIELDS = (*FIGURES, "volatility")
_UNCHANGED_DAYS = 120
_USUAL_DAYS = 250


def figures(distribution: Distribution, origins: Sequence[Origins]) -> Figures:
    closes = np.concatenate([each.closes for each in origins])
    levels = prices(distribution, closes, LEVELS)
    found = {field: levels[..., place] for place, field in enumerate(PRICE_LEVELS)}
    found |= {
        "prob_up": prob_up(distribution, origins).round(3),
        "volatility": significant(distribution.deviation(), 4),
    }
    return {field: found[field] for field in FIELDS}


def prices(distribution: Distribution, closes: Floats | float, levels: Sequence[float]) -> Floats:
    """(..., steps, levels), from each origin's last close."""
    return significant(np.asarray(closes)[..., None, None] * np.exp(distribution.quantiles(levels)))


def quantile_field(level: float | str) -> str:
    """A quantile's heading in a table."""
    return f"q{level}"


def prob_up(distribution: Distribution, origins: Sequence[Origins]) -> Floats:
    """The chance of a close above the last one, (origins, steps)."""
    # Prices move in ticks, so some days end unchanged. A smooth law counts half of those as up.
    unchanged = np.concatenate([_share_unchanged(each) for each in origins])
    above = 1 - distribution.cdf(0.0)
    chance: Floats = above * (1 - unchanged[:, None] / root_steps(above.shape[1]))
    return np.clip(chance, 0.005, 0.995)


def _share_unchanged(origins: Origins) -> Floats:
    days = ((max(1, row + 1 - _UNCHANGED_DAYS), row + 1) for row in origins.rows.tolist())
    returns = origins.history.returns
    return np.array([np.count_nonzero(returns[start:stop] == 0) / (stop - start) for start, stop in days])


def usual_volatility(history: History) -> float:
    returns = history.returns[-_USUAL_DAYS:]
    known = returns[np.isfinite(returns)]
    return float(f"{sqrt(known @ known / max(len(known), 1)):.4g}")


def past_rows(origins: Origins, as_of: Days, made: Mapping[str, Floats], version: str) -> pd.DataFrame:
    """One series' forecasts, a row for each origin and step, beside the close that followed.

    `actual` is NaN where the day has not come, had no trade, or lies beyond an unadjusted split.
    """
    history, steps = origins.history, made["close"].shape[1]
    dates = history.ticker.market.days_after(as_of, steps)
    places = np.minimum(np.searchsorted(history.dates, dates), len(history) - 1)
    shifts_by = np.searchsorted(history.level_shifts, history.dates, side="right")
    is_known = (history.dates[places] == dates) & (shifts_by[places] == shifts_by[origins.rows, None])
    return pd.DataFrame(
        {
            "ticker": history.ticker.id,
            "as_of": as_of.repeat(steps).astype("datetime64[ms]"),
            "step": np.tile(np.arange(1, steps + 1), len(origins)),
            "date": dates.ravel().astype("datetime64[ms]"),
            **{field: values.ravel() for field, values in made.items()},
            "last_close": origins.closes.repeat(steps),
            "model": version,
            "actual": np.where(is_known, history.bars.close[places], np.nan).ravel(),
        }
    )


def significant(values: Floats, digits: int = 6) -> Floats:
    places = digits - 1 - np.floor(np.log10(np.where(values != 0, np.abs(values), 1)))
    # Only whole powers of ten are exact, so multiply by one or divide by one.
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    rounded: Floats = np.round(values * up / down) * down / up
    return rounded


def tidy(price: float) -> float:
    """A price as it was quoted. Yahoo's pass through single precision: 269.7 comes as 269.70001220703125."""
    if price.is_integer():
        return int(price) if abs(price) < 2**53 else price  # JSON's readers and writers hold no longer integers
    return float(str(np.float32(price))) if float(np.float32(price)) == price else price
