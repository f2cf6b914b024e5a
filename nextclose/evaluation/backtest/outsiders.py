"""Forecasts that were made outside nextclose, matched to a panel's origins and outcomes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nextclose.bands import LEVELS, MAX_HORIZON, PRICE_LEVELS
from nextclose.errors import InvalidRequestError, TooLargeError
from nextclose.evaluation.backtest.plan import Plan
from nextclose.evaluation.backtest.sheet import Sheet
from nextclose.evaluation.backtest.tasks import Output
from nextclose.evaluation.outcomes import Outcomes
from nextclose.forecasting.options import HIGHEST_LEVEL, LOWEST_LEVEL
from nextclose.forecasting.table import FIELDS, ForecastTable, quantile_field
from nextclose.market.bars import Flags, Floats
from nextclose.market.calendars import Days
from nextclose.market.cleaning import MIN_DAYS
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.sources.files.forecasts import MOST_MODELS, ForecastRows

REASONS = {
    "unknown_ticker": "there are no prices of that ticker",
    "no_close": "the series has no close on as_of",
    "too_little_history": f"the series had under {MIN_DAYS} traded days by as_of",
    "not_a_step": "the step or date is no trading day within the horizon",
    "no_outcome": "that day has no close yet, had no trade, or follows an unadjusted split",
    "no_number": "a forecast is missing",
    "other_prices": "its outcome is not our close, so pass the prices that it was made from",
    "other_scale": "the forecasts are not prices, so undo any scaling",
    "twice": "one model has two different forecasts for it",
    "seen": "a model beside it has seen that day",
    "not_in_all": "another model has no forecast for it",
}
_SAME_CLOSE, _HALF_A_CENT = 0.001, 0.005
_FURTHEST = np.log(10)  # that a series' typical forecast may be from its last close
_LOWEST = 0.01  # of the last close. A normal law's band may reach below zero, which has no log.


@dataclass(frozen=True, eq=False)
class Outsiders:
    plan: Plan  # of the rows that every model has
    prices: dict[str, Floats]  # by model, (origins, horizon, levels). A point forecast has only its median.
    unmatched: pd.DataFrame  # the other rows, each with its `reason`

    @classmethod
    def of(
        cls, rows: ForecastRows, panel: Panel, series_of: Mapping[str, int], earliest: date, horizon: int = MAX_HORIZON
    ) -> "Outsiders":
        """`series_of` is by the rows' own words for their tickers."""
        if len(names := rows.keys["model"].unique()) > MOST_MODELS:
            raise TooLargeError(f"Score at most {MOST_MODELS} models at a time. These rows name {len(names):,}.")
        match = _Match(rows, panel, series_of)
        match.drop(match.steps > horizon, "not_a_step")
        levels, banded = _shared_levels(rows)
        is_point = ~rows.keys["model"].isin(banded).to_numpy()
        prices = match.in_prices(rows.prices.reindex(columns=list(levels)).to_numpy(float, copy=True))
        is_needed = ~is_point[:, None] | (np.array(levels) == 0.5)
        prices[~is_needed] = np.nan
        match.drop((~np.isfinite(prices) & is_needed).any(axis=1), "no_number")
        match.drop_other_scales(prices[:, levels.index(0.5)])
        match.drop(panel.dates[match.rows] < np.datetime64(earliest), "seen")
        match.keep_shared(prices, len(names))
        unmatched = rows.keys.assign(reason=match.reasons)[~match.is_kept].drop(columns="actual").reset_index(drop=True)
        if not (kept := match.is_kept).any():
            raise InvalidRequestError(f"No forecast can be scored. {why(unmatched) or 'There are none.'}")
        origin_rows, places = np.unique(match.rows[kept], return_inverse=True)
        origins, steps = Origins.at(panel, origin_rows), match.steps[kept]
        by_model = np.full((len(names), len(origins), steps.max(), len(levels)), np.nan)
        by_model[pd.Index(names).get_indexer(rows.keys["model"][kept]), places, steps - 1] = prices[kept]
        by_model = np.maximum(by_model, _LOWEST * origins.closes[:, None, None])
        sheet = Sheet(origin_rows, np.isfinite(by_model[0]).any(axis=2), tuple(np.unique(steps).tolist()), levels)
        return cls(Plan(origins, sheet), dict(zip(names, by_model, strict=True)), unmatched)

    def output(self, name: str) -> Output:
        origins, sheet, prices = self.plan.origins, self.plan.sheet, self.prices[name]
        followed, by_level = (
            Outcomes.of(origins, sheet.horizon),
            dict(zip(sheet.levels, prices.transpose(2, 0, 1), strict=True)),
        )
        unknown = np.full(followed.days.shape, np.nan)
        table = ForecastTable.of(origins, followed.days).with_columns(
            **{field: by_level.get(PRICE_LEVELS.get(field, np.nan), unknown) for field in FIELDS},
            **{quantile_field(level): by_level[level] for level in sheet.other_levels},
            last_close=origins.closes,
            actual=followed.actual,
        )
        return Output(*sheet.marked(origins, prices, table), pd.DataFrame())

    def is_point(self, name: str) -> bool:
        return bool(np.isfinite(self.prices[name]).any(axis=(0, 1)).sum() == 1)


def _shared_levels(rows: ForecastRows) -> tuple[tuple[float, ...], list[str]]:
    """The levels that all models with bands have, and those models. If they share none, all count as points."""
    has_level = rows.prices.notna().groupby(rows.keys["model"]).any()
    banded = has_level[has_level.sum(axis=1) > 1]
    levels = sorted(
        level
        for level in banded.columns.astype(float)
        if banded[level].all() and LOWEST_LEVEL <= level <= HIGHEST_LEVEL
    )
    return (tuple(levels), list(banded.index)) if len(banded) and len(levels) > 1 and 0.5 in levels else (LEVELS, [])


def why(unmatched: pd.DataFrame) -> str:
    """The commonest reasons, each with its first row."""
    said = []
    for reason, count in unmatched["reason"].value_counts().head(4).items():
        first = unmatched[unmatched["reason"] == reason].iloc[0]
        example = " ".join(filter(None, [first["ticker"][:40], "as of", str(first["as_of"]).removesuffix(" 00:00:00")]))
        said.append(f"In {count:,}, such as {example}, {REASONS[str(reason)]}.")
    return " ".join(said)


class _Match:
    """Each row's origin, step and outcome. A row is dropped for the first reason that it fails on."""

    @np.errstate(all="ignore")
    def __init__(self, given: ForecastRows, panel: Panel, series_of: Mapping[str, int]) -> None:
        keys, self._panel = given.keys, panel
        self._models, self._stated = keys["model"].to_numpy(), keys["actual"].to_numpy(float)
        self.reasons = np.full(len(keys), "", object)
        self.is_kept = np.ones(len(keys), bool)
        self.drop((series := keys["ticker"].map(series_of)).isna().to_numpy(), "unknown_ticker")
        self._series = np.asarray(series.fillna(0), np.int64)
        days, dates = (
            self._dated(keys)
            if given.is_counted
            else (keys[each].to_numpy().astype("M8[D]") for each in ("as_of", "date"))
        )
        steps = np.nan_to_num(keys["step"].to_numpy(float)).clip(0, MAX_HORIZON + 1)
        self.rows = np.where(
            np.isnat(days), panel.rows_on(self._series, dates) - steps.astype(int), panel.rows_until(self._series, days)
        )
        self.drop(self.rows < panel.starts[self._series], "no_close")
        self.drop(self.rows - panel.starts[self._series] < MIN_DAYS - 1, "too_little_history")
        self.rows = self.rows.clip(0)
        origin_rows, places = np.unique(self.rows, return_inverse=True)
        followed = Outcomes.of(Origins.at(panel, origin_rows), MAX_HORIZON)
        self.drop(followed.days[places, 0] <= days, "no_close")
        by_date = 1 + sum(followed.days[places, step] < dates for step in range(MAX_HORIZON - 1))
        self.steps = np.where(np.isnat(dates), steps.astype(int), by_date).clip(1, MAX_HORIZON)
        is_a_step = np.where(np.isnat(dates), self.steps == steps, followed.days[places, self.steps - 1] == dates)
        self.drop(~is_a_step, "not_a_step")
        self._actual = followed.actual[places, self.steps - 1]
        self.drop(np.isnan(self._actual), "no_outcome")

    def drop(self, is_dropped: Flags, reason: str) -> None:
        self.reasons[is_dropped & self.is_kept] = reason
        self.is_kept &= ~is_dropped

    @np.errstate(all="ignore")
    def in_prices(self, forecasts: Floats) -> Floats:
        """Rows that state their outcome show what they are of: our closes, the logs of those, or something else."""
        is_plain, is_logged = (_is_close(each, self._actual) for each in (self._stated, np.exp(self._stated)))
        is_logged &= ~is_plain
        is_other = np.isfinite(self._stated) & ~is_plain & ~is_logged
        self.drop(is_other | (self._typical(is_other, [self._series]) > 0), "other_prices")
        return np.where(is_logged[:, None], np.exp(forecasts), forecasts)

    def drop_other_scales(self, medians: Floats) -> None:
        distances = np.abs(np.log(np.maximum(medians / self._panel.close[self.rows], 1e-9)))
        self.drop(self._typical(distances, [self._models, self._series]) > _FURTHEST, "other_scale")

    def keep_shared(self, prices: Floats, models: int) -> None:
        keys = pd.DataFrame(
            {"model": self._models, "cell": np.where(self.is_kept, self.rows * MAX_HORIZON + self.steps, -1)}
        )
        distinct = keys[~keys.join(pd.DataFrame(prices)).duplicated()]
        in_doubt = distinct["cell"][distinct.duplicated(keep=False)]
        self.drop(keys["cell"].isin(in_doubt).to_numpy(), "twice")
        self.drop((keys.groupby("cell")["model"].transform("nunique") < models).to_numpy(), "not_in_all")

    def _typical(self, values: Floats | Flags, by: list[NDArray[Any]]) -> Floats:
        """For each row, the median of its group's kept rows."""
        return pd.Series(np.where(self.is_kept, values, np.nan)).groupby(by).transform("median").to_numpy()

    def _dated(self, keys: pd.DataFrame) -> tuple[Days, Days]:
        """Numbered days are placed where their outcomes fit the series' closes."""
        panel, numbers = self._panel, keys[["as_of", "date"]].to_numpy(np.int64)
        rows = np.full(numbers.shape, -1)
        for series, own in pd.Series(np.flatnonzero(self.is_kept)).groupby(self._series[self.is_kept]):
            span, (counted, firsts) = panel.span(int(str(series))), np.unique(numbers[own, 1], return_index=True)
            tried = np.linspace(0, len(counted) - 1, min(len(counted), 50)).astype(int)
            stated, closes = self._stated[own.to_numpy()[firsts[tried]], None], panel.close[span]
            at, found = np.nonzero(_is_close(stated, closes) | _is_close(np.exp(stated), closes))
            if len(shifts := pd.Series(found - counted[tried][at]).mode()) == 1:
                placed = numbers[own] + shifts[0]
                rows[own] = np.where((placed >= 0) & (placed < len(closes)), span.start + placed, -1)
        self.drop(rows.min(axis=1) < 0, "other_prices")
        return panel.dates[rows[:, 0]], panel.dates[rows[:, 1]]


def _is_close(stated: Floats, closes: Floats) -> Flags:
    return np.abs(stated - closes) <= _SAME_CLOSE * closes + _HALF_A_CENT * (closes > 1)
