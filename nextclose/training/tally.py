"""Forecasts against outcomes, summed so that sums of different parts of the work can be added."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nextclose.market.bars import Floats
from nextclose.models.model import Model, Origins, in_groups, predict
from nextclose.models.quantiles import BANDS, HORIZON, MEDIAN, pinball

COVERS = [f"cover{band}" for band in BANDS]
_SUMS = ["origins", "pinball", "absolute", "square", "percent", "still", "called", "right", *COVERS]


@dataclass(frozen=True)
class Tally:
    by_step: pd.DataFrame  # sums, indexed by market, ticker and step
    by_day: pd.DataFrame  # the loss of each step, indexed by market and day
    by_origin: pd.DataFrame  # the loss of all steps, indexed by ticker and day

    @classmethod
    def of(cls, model: Model, origins: Sequence[Origins]) -> "Tally":
        return cls.total([cls._of_group(group, predict(model, group)) for group in in_groups(origins, rows=60_000)])

    @classmethod
    def total(cls, parts: Sequence["Tally"]) -> "Tally":
        return cls(
            pd.concat([part.by_step for part in parts]).groupby(["market", "ticker", "step"]).sum(),
            pd.concat([part.by_day for part in parts]).groupby(["market", "day"]).sum(),
            pd.concat([part.by_origin for part in parts]).groupby(["ticker", "day"]).sum(),
        )

    @classmethod
    def mean(cls, runs: Sequence["Tally"]) -> "Tally":
        """Of runs on the same origins."""
        return cls(*(frame / len(runs) for frame in vars(cls.total(runs)).values()))

    @classmethod
    def _of_group(cls, origins: Sequence[Origins], quantiles: Floats) -> "Tally":
        actual = np.concatenate([each.outcomes() for each in origins])
        median, loss = quantiles[..., MEDIAN], pinball(quantiles, actual)
        called = (median != 0) & (actual != 0)
        figures = [
            np.ones_like(loss),
            loss,
            np.abs(actual - median),
            np.square(actual - median),
            np.abs(np.expm1(median - actual)),
            np.abs(actual),
            called,
            called & (median * actual > 0),
            *((quantiles[..., low] <= actual) & (actual <= quantiles[..., high]) for low, high in BANDS.values()),
        ]
        lengths = np.array([len(each) for each in origins])
        sums = np.add.reduceat(np.dstack(figures), lengths.cumsum() - lengths)
        tickers = [each.history.ticker for each in origins]
        steps = range(1, HORIZON + 1)
        keys = [(ticker.market.name, ticker.code, step) for ticker in tickers for step in steps]
        index = pd.MultiIndex.from_tuples(keys, names=["market", "ticker", "step"])
        markets = np.repeat([ticker.market.name for ticker in tickers], lengths)
        dates = np.concatenate([each.dates for each in origins]).astype("datetime64[ms]")
        days = pd.MultiIndex.from_arrays([markets, dates], names=["market", "day"])
        codes = np.repeat([ticker.code for ticker in tickers], lengths)
        by_origin = pd.DataFrame(
            {"loss": loss.sum(axis=1)}, pd.MultiIndex.from_arrays([codes, dates], names=["ticker", "day"])
        )
        by_day = pd.DataFrame(loss, days, [str(step) for step in steps]).groupby(["market", "day"]).sum()
        return cls(pd.DataFrame(sums.reshape(-1, len(_SUMS)), index, _SUMS), by_day, by_origin)

    def daily_loss(self, market: str | None = None, step: int | None = None) -> Floats:
        rows = self.by_day.loc[[market]] if market else self.by_day
        return rows[[str(step)] if step else rows.columns].sum(axis=1).groupby("day").sum().to_numpy()

    def figures(self, by: list[str], *references: tuple[str, "Tally"]) -> pd.DataFrame:
        """Errors are of the log return, times 10,000. The rest are percentages."""
        sums = self.by_step.groupby(by).sum()
        count = sums["origins"]
        skills = {
            f"vs_{name}": 100 * (1 - sums["pinball"] / tally.by_step.groupby(by)["pinball"].sum())
            for name, tally in references
        }
        return pd.DataFrame(
            {
                "origins": (count if "step" in by else count / HORIZON).round().astype(int),
                "pinball": 1e4 * sums["pinball"] / count,
                **skills,
                "mae": 1e4 * sums["absolute"] / count,
                "mae_vs_last": 100 * (sums["still"] - sums["absolute"]) / sums["still"].clip(lower=1e-12),
                "rmse": 1e4 * np.sqrt(sums["square"] / count),
                "mape": 100 * sums["percent"] / count,
                "direction": 100 * sums["right"] / sums["called"],
                **{cover: 100 * sums[cover] / count for cover in COVERS},
            }
        )
