"""Joint paths of prices."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nextclose.errors import InvalidRequestError, TooLargeError, listed
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.results import Forecasts
from nextclose.forecasting.selection import Data
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import Floats
from nextclose.portfolios.shared_days import correlation_notices, marginal_of, together
from nextclose.simulation.joint import JointPaths

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PATHS = 100_000
MOST_PRICES = 50_000_000  # tickers times paths times steps
_FEWEST_DRAWN = 1000


class Paths(Mapping[str, Floats]):
    """By ticker, closing prices as (paths, steps). The same row of every ticker is one scenario."""

    def __init__(self, forecasts: Forecasts, prices: Mapping[str, Floats]) -> None:
        self.forecasts, self.errors = forecasts, forecasts.errors
        moved = {one.message: one for each in forecasts.values() for one in each.notices if one.code == "shared_day"}
        self.notices = [*correlation_notices(forecasts), *moved.values()]
        self._prices = {forecasts[ticker]: prices[ticker] for ticker in forecasts}

    def __getitem__(self, ticker: str) -> Floats:
        """By its code, or as it was asked for."""
        return self._prices[self.forecasts[ticker]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.forecasts)

    def __len__(self) -> int:
        return len(self.forecasts)

    def to_numpy(self) -> Floats:
        """(tickers, paths, steps)."""
        return np.array(list(self.values()))

    def to_frame(self) -> pd.DataFrame:
        """A row for each ticker, path and step."""
        prices = self.to_numpy()
        tickers, paths, steps = prices.shape
        dates = np.array([each.dates for each in self.forecasts.values()], "datetime64[ms]")
        return pd.DataFrame(
            {
                "ticker": self.forecasts.ids.repeat(paths * steps),
                "path": np.tile(np.arange(paths).repeat(steps), tickers),
                "step": np.tile(np.arange(1, steps + 1), tickers * paths),
                "date": dates.repeat(paths, axis=0).ravel(),
                "close": prices.ravel(),
            }
        )

    def plot(self, paths: int = 30) -> "Figure":
        """Each ticker's fan chart, with the first so many paths."""
        from nextclose.portfolios import plots

        return plots.with_paths(list(self.forecasts.values()), [prices[:paths] for prices in self.values()])

    def __repr__(self) -> str:
        paths, steps = next(iter(self.values())).shape
        tickers = listed(list(self))
        return "\n".join([f"{paths:,} paths of {steps} days for {tickers}.", *(each.message for each in self.notices)])


def simulate(
    workspace: Workspace, data: Data, options: ForecastOptions, paths: int, seed: int, market: str | None = None
) -> Paths:
    for name, number, least in (("paths", paths, 1), ("seed", seed, 0)):
        if isinstance(number, bool) or not isinstance(number, Integral) or number < least:
            raise InvalidRequestError(f"{name} is {number!r}: give a whole number from {least} up.")

    def refuse_too_many(series: int) -> None:
        if paths > MOST_PATHS or series * paths * options.horizon > MOST_PRICES:
            raise TooLargeError(
                f"Ask for at most {MOST_PATHS:,} paths, and {MOST_PRICES:,} tickers times paths times steps."
            )

    if not (made := together(workspace, data, options, market, refuse_too_many)):
        return Paths(made, {})
    # A few paths on their own would take only the middle quantiles, so they are the first of many.
    joint = JointPaths([marginal_of(*each) for each in made.items()], max(int(paths), _FEWEST_DRAWN), int(seed))
    prices = {
        ticker: made[ticker].last_close * np.exp(returns.T[:paths], dtype=float, order="C")
        for ticker, returns in joint.of(list(made))
    }
    return Paths(made, prices)
