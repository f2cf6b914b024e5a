"""A user's own function as a model. It is called for each day and market, and sees nothing later."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from nextclose.errors import InvalidRequestError
from nextclose.evaluation.backtest.plan import Plan
from nextclose.forecasting.prices import price_frame
from nextclose.progress import Progress
from nextclose.sources.files.forecasts import ForecastRows, forecast_rows

Function = Callable[[pd.DataFrame, int], Any]  # from prices and the horizon to rows of forecasts


def names_of(functions: Sequence[Function]) -> dict[str, Function]:
    named: dict[str, Function] = {}
    for function in functions:
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__).strip("<>")
        named[f"{name} {len(named) + 1}" if name in named else name] = function
    return named


def called(functions: Sequence[Function], plan: Plan, progress: Progress) -> ForecastRows:
    """Their rows for the plan's origins."""
    named, parts = names_of(functions), []
    evenings = list(_evenings(plan))
    for done, (day, prices, tickers) in enumerate(evenings, start=1):
        for name, function in named.items():
            try:
                rows = forecast_rows(
                    function(prices[prices["date"] <= day].reset_index(drop=True), plan.sheet.horizon), name
                )
            except Exception as error:
                raise InvalidRequestError(
                    f"{name} failed as of {day:%F}, with {type(error).__name__}: {error} (It is called with "
                    "a DataFrame of prices and the horizon, and returns rows of ticker, step and close.)",
                    as_of=day.date(),
                ) from error
            parts.append(_of_that_evening(rows, name, day, tickers, plan.sheet.horizon))
        progress("Calling your models", done, len(evenings))
    return ForecastRows.join(parts)


def _evenings(plan: Plan) -> Iterator[tuple[pd.Timestamp, pd.DataFrame, dict[str, str]]]:
    """Each with its market's prices, and the codes to forecast by their ids. New York's close is news after Seoul's."""
    panel, origins = plan.origins.panel, plan.origins
    markets = np.array([ticker.market.name for ticker in panel.tickers])
    for market in np.unique(markets[origins.series]):
        prices, own = (
            price_frame(panel.select(np.flatnonzero(markets == market))),
            origins[markets[origins.series] == market],
        )
        for day in np.unique(own.dates):
            tickers = [panel.tickers[each] for each in own.series[own.dates == day]]
            yield pd.Timestamp(day), prices, {str(each.id): each.code for each in tickers}


def _of_that_evening(
    rows: ForecastRows, name: str, day: pd.Timestamp, codes: dict[str, str], horizon: int
) -> ForecastRows:
    """A row for an earlier day would have been made with later prices."""
    keys = rows.keys.assign(as_of=rows.keys["as_of"].fillna(day))
    keys["ticker"] = keys["ticker"].map(codes | ({"": next(iter(codes.values()))} if len(codes) == 1 else {}))
    keys["model"] = name if keys["model"].nunique() == 1 else name + " " + keys["model"]
    is_wanted = (keys["as_of"] == day) & keys["ticker"].notna() & ~(keys["step"] > horizon)
    return ForecastRows(keys[is_wanted], rows.prices[is_wanted])
