"""One series' past forecasts, scored beside GARCH's as the track record is."""

from typing import Any

import numpy as np
import pandas as pd

from nextclose.bands import BANDS, LEVELS, PRICE_LEVELS
from nextclose.engine.history import HistoryOptions, Replay, refuse_past
from nextclose.market.source import Prices
from nextclose.models.distribution import pinball
from nextclose.models.registry import Registry


def scored_history(
    registry: Registry, series: Prices, options: HistoryOptions, most: int
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """One series' rows, and their summary beside GARCH's on the same rows."""
    replay = Replay.of(registry, series, options)
    refuse_past(len(replay.days), most)
    rows = replay.rows(options.model)
    own, garch = _scores(rows), _scores(rows if options.model == "garch" else replay.rows("garch"))
    settled = rows.dropna(subset="actual")
    still = _mean(100 * (settled["last_close"] / settled["actual"] - 1).abs())
    gain = round(100 * (1 - own["pinball"] / garch["pinball"]), 3) if garch["pinball"] else None
    return rows, own | {"mape_last_close": still, "vs_garch": gain, "garch": garch}


def _scores(rows: pd.DataFrame) -> dict[str, Any]:
    """As the track record has them."""
    rows = rows.dropna(subset="actual")
    actual, last = rows["actual"], rows[["last_close"]].to_numpy()
    losses = pinball(
        rows[list(PRICE_LEVELS)].to_numpy()[:, None] / last[..., None], actual.to_numpy()[:, None] / last, LEVELS
    )
    return {
        "settled": len(rows),
        **{f"cover{band}": _mean(100 * actual.between(rows[f"lo_{band}"], rows[f"hi_{band}"])) for band in BANDS},
        "mape": _mean(100 * (rows["close"] / actual - 1).abs()),
        "pinball": _mean(10_000 * losses[:, 0]),
    }


def _mean(values: Any) -> float | None:
    return round(float(np.mean(values)), 3) if len(values) else None
