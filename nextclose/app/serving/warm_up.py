"""What a worker does before it takes requests, so that the first one is as quick as the rest."""

from contextlib import suppress
from datetime import timedelta

import numpy as np

from nextclose.app.serving.allocator import hand_back_memory
from nextclose.errors import NextcloseError
from nextclose.evaluation.history import HistoryOptions, scored_history
from nextclose.forecasting.asking import Asked
from nextclose.forecasting.forecast import forecast_asked
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.overnight import Night
from nextclose.forecasting.results import Forecast
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import COLUMNS, Bars
from nextclose.market.overnight import FUNDS, OvernightMoves
from nextclose.market.prices import Prices
from nextclose.market.tickers import Ticker
from nextclose.portfolios.shared_days import marginal_of
from nextclose.simulation.losses import Exposure, Simulation

_DAYS = 600


def warm_up(workspace: Workspace) -> None:
    """Forecasts and simulates a made-up stock, which loads the kernels, and compiles them after an install."""
    market, registry = workspace.markets["KRX"], workspace.registry
    end = workspace.day_before_the_end(None, timedelta(0))
    days = market.days_after(np.array(market.on_or_before(end, -_DAYS), "datetime64[D]"), _DAYS)
    closes = np.exp(np.random.default_rng(0).normal(0, 0.02, _DAYS).cumsum())
    prices = Prices(Bars(Ticker("WARM", market), days, np.tile(closes, (len(COLUMNS), 1))), "request")
    moves = OvernightMoves(days, dict.fromkeys(FUNDS, np.diff(closes, prepend=1)), end)
    (made,) = forecast_asked(registry.versions(), [Asked(prices, None, Night(lambda day: moves))], ForecastOptions())
    if isinstance(made, Forecast):
        made.stop(0.1)
        Simulation([marginal_of(made.ticker, made)], made.as_of, made.dates[:1]).gains([Exposure(made.ticker, 1)])
    # History needs GARCH and earlier versions, whose memory a lite worker spends only when it is asked.
    if registry.cache.runtime != "lite":
        with suppress(NextcloseError):
            scored_history(registry, prices, HistoryOptions(), _DAYS)
    hand_back_memory()
