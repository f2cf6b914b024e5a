"""Forecasts against outcomes, summed so that sums of different parts of the work can be added."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextclose.bands import BANDS, LEVELS, PRICE_LEVELS
from nextclose.market.bars import Floats
from nextclose.models.distribution import Distribution, pinball
from nextclose.models.model import Model, Origins, in_groups, predict

COVERS = [f"cover{band}" for band in BANDS]


@dataclass(frozen=True)
class Metrics:
    by_step: pd.DataFrame  # sums, indexed by market, ticker and step
    by_day: pd.DataFrame  # the loss of each step, indexed by market and day
    # Indexed by market, ticker and day: the loss of all steps, and the first and last step's median and outcome.
    by_origin: pd.DataFrame

    @classmethod
    def of(cls, model: Model, origins: Sequence[Origins], steps: int) -> "Metrics":
        groups = in_groups(origins, rows=60_000)
        return cls.total([cls.of_distribution(group, predict(model, group, steps)) for group in groups])

    @classmethod
    def total(cls, parts: Sequence["Metrics"]) -> "Metrics":
        stacked = (pd.concat(frames) for frames in zip(*(vars(part).values() for part in parts), strict=True))
        return cls(*(frame.groupby(frame.index.names).sum() for frame in stacked))

    @classmethod
    def mean(cls, runs: Sequence["Metrics"]) -> "Metrics":
        """Of runs on the same origins."""
        return cls(*(frame / len(runs) for frame in vars(cls.total(runs)).values()))

    @classmethod
    def of_distribution(cls, origins: Sequence[Origins], distribution: Distribution) -> "Metrics":
        quantiles = distribution.quantiles(LEVELS)
        said = dict(zip(PRICE_LEVELS, np.moveaxis(quantiles, -1, 0), strict=True))
        median, steps = said["close"], range(1, quantiles.shape[1] + 1)
        actual = np.concatenate([each.outcomes(len(steps)) for each in origins])
        loss, called = pinball(quantiles, actual, LEVELS), (median != 0) & (actual != 0)
        figures = {
            "origins": np.ones_like(loss),
            "pinball": loss,
            "absolute": np.abs(actual - median),
            "square": np.square(actual - median),
            "percent": np.abs(np.expm1(median - actual)),
            "still": np.abs(actual),
            "called": called,
            "right": called & (median * actual > 0),
            "moved": actual != 0,
            "rose": actual > 0,
            **{f"cover{band}": (said[f"lo_{band}"] <= actual) & (actual <= said[f"hi_{band}"]) for band in BANDS},
        }
        lengths = np.array([len(each) for each in origins])
        sums = np.add.reduceat(np.dstack(list(figures.values())), lengths.cumsum() - lengths)
        tickers = [each.history.ticker for each in origins]
        keys = [(ticker.market.name, ticker.code, step) for ticker in tickers for step in steps]
        by_step = pd.DataFrame(
            sums.reshape(-1, len(figures)),
            pd.MultiIndex.from_tuples(keys, names=["market", "ticker", "step"]),
            [*figures],
        )
        index = pd.MultiIndex.from_arrays(
            [
                np.repeat([ticker.market.name for ticker in tickers], lengths),
                np.repeat([ticker.code for ticker in tickers], lengths),
                np.concatenate([each.dates for each in origins]).astype("datetime64[ms]"),
            ],
            names=["market", "ticker", "day"],
        )
        by_day = pd.DataFrame(loss, index, [str(step) for step in steps]).groupby(["market", "day"]).sum()
        ends = {
            f"{name}_{step}": values[:, step - 1]
            for step in (steps[0], steps[-1])
            for name, values in (("median", median), ("actual", actual))
        }
        return cls(by_step, by_day, pd.DataFrame({"loss": loss.sum(axis=1), **ends}, index))

    @property
    def steps(self) -> int:
        return len(self.by_day.columns)

    def daily_loss(self, market: str | None = None, step: int | None = None) -> Floats:
        rows = self.by_day.loc[[market]] if market else self.by_day
        return rows[[str(step)] if step else rows.columns].sum(axis=1).groupby("day").sum().to_numpy()

    def figures(self, by: list[str], *references: tuple[str, "Metrics"]) -> pd.DataFrame:
        """Errors are of the log return, times 10,000. The rest are percentages."""
        sums = self.by_step.groupby(by).sum()
        count = sums["origins"]
        skills = {
            f"vs_{name}": 100 * (1 - sums["pinball"] / other.by_step.groupby(by)["pinball"].sum())
            for name, other in references
        }
        return pd.DataFrame(
            {
                "origins": (count if "step" in by else count / self.steps).round().astype(int),
                "pinball": 1e4 * sums["pinball"] / count,
                **skills,
                "mae": 1e4 * sums["absolute"] / count,
                "mae_vs_last": 100 * (sums["still"] - sums["absolute"]) / sums["still"].clip(lower=1e-12),
                "rmse": 1e4 * np.sqrt(sums["square"] / count),
                "mape": 100 * sums["percent"] / count,
                "direction": 100 * sums["right"] / sums["called"],
                **{cover: 100 * sums[cover] / count for cover in COVERS},
                "always_up": 100 * sums["rose"] / sums["moved"],
            }
        )
