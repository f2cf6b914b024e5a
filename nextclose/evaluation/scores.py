"""Forecasts against outcomes, summed so that sums of different parts of the work can be added."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextclose.bands import BANDS, LEVELS, PRICE_LEVELS
from nextclose.evaluation.outcomes import returns_after
from nextclose.market.bars import Flags, Floats
from nextclose.market.origins import Origins
from nextclose.models.distribution import pinball
from nextclose.models.model import Model, predict

COVERS = [f"cover{band}" for band in BANDS]
ROWS_AT_ONCE = 60_000
_WEEK = 5
_ROUNDING = 5e-6  # of a price of six digits. A median so near the last close calls no direction.


def terms_of(quantiles: Floats, actual: Floats, levels: Sequence[float] = LEVELS) -> dict[str, NDArray[Any]]:
    """What each forecast adds to the sums. Both are of the log return, with the levels on the last axis."""
    by_level, unknown = dict(zip(levels, np.moveaxis(quantiles, -1, 0), strict=True)), np.full(actual.shape, np.nan)
    said = {field: by_level.get(level, unknown) for field, level in PRICE_LEVELS.items()}
    median = said["close"]
    called = (np.abs(median) > _ROUNDING) & (actual != 0)

    def is_inside(low: Floats, high: Floats) -> Floats:
        return np.where(np.isnan(low + high), np.nan, (low <= actual) & (actual <= high))

    return {
        "origins": np.ones_like(actual),
        "pinball": pinball(quantiles, actual, levels),
        "absolute": np.abs(actual - median),
        "square": np.square(actual - median),
        "percent": np.abs(np.expm1(median - actual)),
        "still": np.abs(actual),
        "percent_still": np.abs(np.expm1(-actual)),
        "called": called,
        "right": called & (median * actual > 0),
        "moved": actual != 0,
        "rose": actual > 0,
        **{f"cover{band}": is_inside(said[f"lo_{band}"], said[f"hi_{band}"]) for band in BANDS},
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
    errors_by_day: pd.DataFrame  # the same, of the median's absolute error
    # Indexed by market, ticker and day: the loss and the absolute error of all steps, the close over its week's mean,
    # and the first and last step's median and outcome.
    by_origin: pd.DataFrame

    @classmethod
    def of(cls, model: Model, origins: Origins, steps: int) -> "Scores":
        """All the origins' outcomes must be known."""
        return cls.total(
            [
                cls.of_quantiles(each, predict(model, each, steps).quantiles(LEVELS))
                for each in origins.in_parts(ROWS_AT_ONCE)
            ]
        )

    @classmethod
    def total(cls, parts: Sequence["Scores"]) -> "Scores":
        stacked = (pd.concat(frames) for frames in zip(*(vars(part).values() for part in parts), strict=True))
        return cls(*(frame.groupby(frame.index.names).sum(min_count=1) for frame in stacked))

    @classmethod
    def mean(cls, runs: Sequence["Scores"]) -> "Scores":
        """Of runs on the same origins."""
        return cls(*(frame / len(runs) for frame in vars(cls.total(runs)).values()))

    @classmethod
    def of_quantiles(
        cls,
        origins: Origins,
        quantiles: Floats,
        levels: Sequence[float] = LEVELS,
        is_scored: Flags | None = None,
        steps: Sequence[int] | None = None,
    ) -> "Scores":
        """Of the log return, (origins, steps, levels). Only `steps` are kept, and of those only what `is_scored`."""
        steps = list(steps or range(1, quantiles.shape[1] + 1))
        places = np.array(steps) - 1
        actual, quantiles = returns_after(origins, steps[-1])[:, places], quantiles[:, places]
        counts = np.ones(actual.shape, bool) if is_scored is None else is_scored[:, places]
        terms = {name: np.where(counts, values, 0) for name, values in terms_of(quantiles, actual, levels).items()}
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
        by_day, errors_by_day = (
            pd.DataFrame(np.where(counts, terms[name], np.nan), index, list(map(str, steps)))
            .groupby(["market", "day"])
            .sum(min_count=1)
            for name in ("pinball", "absolute")
        )
        ends = {
            f"{name}_{steps[place]}": np.where(counts, values, np.nan)[:, place]
            for place in (0, -1)
            for name, values in (("median", quantiles[..., list(levels).index(0.5)]), ("actual", actual))
        }
        recent = origins.panel.close[origins.rows[:, None] - np.arange(_WEEK)]
        sums = {"loss": terms["pinball"].sum(axis=1), "error": terms["absolute"].sum(axis=1)}
        by_origin = pd.DataFrame({**sums, "move": np.log(origins.closes / recent.mean(axis=1)), **ends}, index)
        return cls(by_step[by_step["origins"] > 0], by_day, errors_by_day, by_origin)

    @property
    def steps(self) -> list[int]:
        return list(map(int, self.by_day.columns))

    @cached_property
    def of_medians(self) -> "Scores":
        """With the absolute error as the loss, which is all that a point forecast can be scored on."""
        by_step, by_origin = (
            self.by_step.assign(pinball=self.by_step["absolute"]),
            self.by_origin.assign(loss=self.by_origin["error"]),
        )
        return Scores(by_step, self.errors_by_day, self.errors_by_day, by_origin)

    def daily_loss(self, market: str | None = None, step: int | None = None) -> Floats:
        rows = self.by_day.loc[[market]] if market else self.by_day
        return rows[[str(step)] if step else rows.columns].dropna(how="all").sum(axis=1).groupby("day").sum().to_numpy()

    def metrics(self, by: list[str], *references: tuple[str, "Scores"]) -> pd.DataFrame:
        sums = self.by_step.groupby(by).sum(min_count=1)
        table = pd.DataFrame(metrics_of(sums))
        for name, other in reversed(references):
            gain = 100 * (1 - sums["pinball"] / other.by_step.groupby(by)["pinball"].sum())
            table.insert(1, f"vs_{name}", gain.round(10) + 0.0)  # with no dust, nor a minus before a zero
        origins = sums["origins"] if "step" in by else self.by_origin.groupby(by).size()
        table.insert(0, "origins", origins.round().astype(int))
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
