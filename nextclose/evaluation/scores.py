"""Forecasts against outcomes, summed so that sums of different parts of the work can be added."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextclose.bands import BANDS, LEVELS, MEDIAN, PRICE_LEVELS
from nextclose.evaluation.outcomes import returns_after
from nextclose.market.bars import Floats
from nextclose.market.origins import Origins
from nextclose.models.distribution import Distribution, pinball
from nextclose.models.model import Model, predict

COVERS = [f"cover{band}" for band in BANDS]
ROWS_AT_ONCE = 60_000


def terms_of(quantiles: Floats, actual: Floats) -> dict[str, NDArray[Any]]:
    """What each forecast adds to the sums. Both are of the log return, and `quantiles` has LEVELS on its last axis."""
    said = dict(zip(PRICE_LEVELS, np.moveaxis(quantiles, -1, 0), strict=True))
    median = said["close"]
    called = (median != 0) & (actual != 0)
    return {
        "origins": np.ones_like(actual),
        "pinball": pinball(quantiles, actual, LEVELS),
        "absolute": np.abs(actual - median),
        "square": np.square(actual - median),
        "percent": np.abs(np.expm1(median - actual)),
        "still": np.abs(actual),
        "percent_still": np.abs(np.expm1(-actual)),
        "called": called,
        "right": called & (median * actual > 0),
        "moved": actual != 0,
        "rose": actual > 0,
        **{f"cover{band}": (said[f"lo_{band}"] <= actual) & (actual <= said[f"hi_{band}"]) for band in BANDS},
    }


def metrics_of(sums: Any) -> dict[str, Any]:
    """From sums of terms, or a frame of them. Errors are of the log return, times 10,000. The rest are percentages."""
    count = sums["origins"]
    return {
        "pinball": 1e4 * sums["pinball"] / count,
        "mae": 1e4 * sums["absolute"] / count,
        "mae_vs_last": 100 * (sums["still"] - sums["absolute"]) / np.maximum(sums["still"], 1e-12),
        "rmse": 1e4 * np.sqrt(sums["square"] / count),
        "mape": 100 * sums["percent"] / count,
        "direction": 100 * sums["right"] / sums["called"],
        **{cover: 100 * sums[cover] / count for cover in COVERS},
        "always_up": 100 * sums["rose"] / sums["moved"],
    }


@dataclass(frozen=True)
class Scores:
    by_step: pd.DataFrame  # sums, indexed by market, ticker and step
    by_day: pd.DataFrame  # the loss of each step, indexed by market and day
    # Indexed by market, ticker and day: the loss of all steps, and the first and last step's median and outcome.
    by_origin: pd.DataFrame

    @classmethod
    def of(cls, model: Model, origins: Origins, steps: int) -> "Scores":
        """All the origins' outcomes must be known."""
        return cls.total(
            [cls.of_distribution(each, predict(model, each, steps)) for each in origins.in_parts(ROWS_AT_ONCE)]
        )

    @classmethod
    def total(cls, parts: Sequence["Scores"]) -> "Scores":
        stacked = (pd.concat(frames) for frames in zip(*(vars(part).values() for part in parts), strict=True))
        return cls(*(frame.groupby(frame.index.names).sum() for frame in stacked))

    @classmethod
    def mean(cls, runs: Sequence["Scores"]) -> "Scores":
        """Of runs on the same origins."""
        return cls(*(frame / len(runs) for frame in vars(cls.total(runs)).values()))

    @classmethod
    def of_distribution(cls, origins: Origins, distribution: Distribution) -> "Scores":
        quantiles = distribution.quantiles(LEVELS)
        steps, actual = range(1, quantiles.shape[1] + 1), returns_after(origins, quantiles.shape[1])
        terms = terms_of(quantiles, actual)
        series, firsts, lengths = np.unique(origins.series, return_index=True, return_counts=True)
        names = [(origins.panel.tickers[each].market.name, origins.panel.tickers[each].code) for each in series]
        by_step = pd.DataFrame(
            {name: np.add.reduceat(values, firsts, dtype=float).ravel() for name, values in terms.items()},
            pd.MultiIndex.from_tuples(
                [(*name, step) for name in names for step in steps], names=["market", "ticker", "step"]
            ),
        )
        keys = *np.repeat(names, lengths, axis=0).T, origins.dates.astype("datetime64[ms]")
        index = pd.MultiIndex.from_arrays(keys, names=["market", "ticker", "day"])
        by_day = pd.DataFrame(terms["pinball"], index, [str(step) for step in steps]).groupby(["market", "day"]).sum()
        ends = {
            f"{name}_{step}": values[:, step - 1]
            for step in (steps[0], steps[-1])
            for name, values in (("median", quantiles[..., MEDIAN]), ("actual", actual))
        }
        return cls(by_step, by_day, pd.DataFrame({"loss": terms["pinball"].sum(axis=1), **ends}, index))

    @property
    def steps(self) -> int:
        return len(self.by_day.columns)

    def daily_loss(self, market: str | None = None, step: int | None = None) -> Floats:
        rows = self.by_day.loc[[market]] if market else self.by_day
        return rows[[str(step)] if step else rows.columns].sum(axis=1).groupby("day").sum().to_numpy()

    def metrics(self, by: list[str], *references: tuple[str, "Scores"]) -> pd.DataFrame:
        sums = self.by_step.groupby(by).sum()
        table = pd.DataFrame(metrics_of(sums))
        for name, other in reversed(references):
            table.insert(1, f"vs_{name}", 100 * (1 - sums["pinball"] / other.by_step.groupby(by)["pinball"].sum()))
        table.insert(0, "origins", (sums["origins"] / (1 if "step" in by else self.steps)).round().astype(int))
        return table


class Summary:
    """The scores of rows of prices, as history and the track record have them, beside GARCH's on the same rows."""

    def __init__(self) -> None:
        self._own, self._garch, self._beside_garch = (defaultdict[str, float](np.float64) for _ in range(3))

    def add(self, last_close: Floats, actual: Floats, own: Floats, garch: Floats) -> None:
        """`own` and `garch` are (rows, LEVELS). A row with NaN is not counted."""
        is_settled, has_garch = np.isfinite(actual), np.isfinite(actual + garch[:, 0])
        for sums, prices, rows in (
            (self._own, own, is_settled),
            (self._garch, garch, has_garch),
            (self._beside_garch, own, has_garch),
        ):
            returns = np.log(prices[rows] / last_close[rows, None]), np.log(actual[rows] / last_close[rows])
            for name, values in terms_of(*returns).items():
                sums[name] += values.sum()

    @np.errstate(all="ignore")
    def reply(self) -> dict[str, Any]:
        def shown(value: float) -> float | None:
            return round(float(value), 3) if np.isfinite(value) else None

        def means(sums: Mapping[str, float]) -> dict[str, Any]:
            metrics = metrics_of(sums)
            return {"settled": int(sums["origins"])} | {
                name: shown(metrics[name]) for name in (*COVERS, "mape", "pinball")
            }

        return means(self._own) | {
            "mape_last_close": shown(100 * self._own["percent_still"] / self._own["origins"]),
            "vs_garch": shown(100 * (1 - self._beside_garch["pinball"] / self._garch["pinball"])),
            "garch": means(self._garch),
        }
