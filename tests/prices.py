"""Generated prices, and the shared data for tests that can have it."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from nextclose.errors import unless_refused
from nextclose.forecasting.asking import Asked
from nextclose.forecasting.forecast import forecast_asked
from nextclose.forecasting.options import ForecastOptions
from nextclose.forecasting.table import FIELDS
from nextclose.market.bars import COLUMNS, Bars
from nextclose.market.calendars import Markets
from nextclose.market.cleaning import clean
from nextclose.market.tickers import parse
from nextclose.market.trading_status import trading_status
from nextclose.models.registry import Versions
from nextclose.sources.files.reader import read_table_file

MARKETS = Markets()
PRICES = list(COLUMNS[:4])
ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is absent: that data is not part of the repository")
    return SHARED / name


def read_path(path):
    """A file of one ticker."""
    (bars,) = read_table_file(path, MARKETS).values()
    if isinstance(bars, Exception):
        raise bars
    return bars


def forecast(model, prices, as_of=None):
    return forecast_asked(
        Versions([model.card], lambda card: model), [Asked(each, as_of) for each in prices], ForecastOptions()
    )


def figures_of(made):
    return made.to_frame()[list(FIELDS)].to_numpy()


def panel_of(*series):
    return clean(series).panel


def status_of(prices, as_of=None):
    """Of one series, or its refusal raised."""
    status = trading_status([prices], [as_of])
    unless_refused(status.refusals.get(0))
    return SimpleNamespace(
        panel=status.origins.panel, day=status.origins.days.item(), notices=[*prices.notices, *status.notices[0]]
    )


def walk(code="005930", days=400, end="2025-06-30", seed=0, start_price=50_000.0):
    """Daily prices on the ticker's own calendar, with volatility that clusters."""
    random = np.random.default_rng(seed)
    calendar = parse(code, MARKETS).market.calendar
    dates = np.busday_offset(end, np.arange(1 - days, 1), roll="backward", busdaycal=calendar)
    mood = np.convolve(random.normal(size=days + 99), 0.95 ** np.arange(100), mode="valid")
    size = 0.015 * np.exp(0.12 * mood)
    gap, body = size * random.normal(size=(2, days)) * np.array([[0.5], [0.85]])
    close = start_price * np.exp(np.cumsum(gap + body))
    opened = close * np.exp(-body)
    high = np.maximum(opened, close) * np.exp(0.5 * size * random.random(days))
    low = np.minimum(opened, close) * np.exp(-0.5 * size * random.random(days))
    volume = np.round(5e7 * size * random.lognormal(0, 0.3, days))
    columns = dict(zip(COLUMNS, np.round([opened, high, low, close, volume], 2), strict=True))
    return pd.DataFrame(columns, pd.DatetimeIndex(dates, name="Date"))


def ending_at(close, code="005930", **options):
    frame = walk(code, **options)
    return frame.assign(**(frame[PRICES] * close / frame["Close"].iloc[-1]).round(0 if close > 1000 else 2))


def calmer(frame, times):
    return frame.assign(**{name: 100 * (frame[name] / frame["Close"].iloc[0]) ** times for name in PRICES})


def cash_fund(pays_out):
    frame = calmer(walk("BIL", days=600), 0.004)
    since = frame.index.to_series().groupby(frame.index.to_period("M" if pays_out else "10Y")).transform("min")
    days = (frame.index - (since if pays_out else frame.index[0])).to_numpy() / np.timedelta64(1, "D")
    return frame[PRICES].mul(np.exp(0.05 * days / 365), axis=0).round(2)


def bars_of(frame, code="005930"):
    values = frame.reindex(columns=list(COLUMNS)).to_numpy(float, copy=True).T
    return Bars(parse(code, MARKETS), frame.index.to_numpy().astype("datetime64[D]"), values)


def walked(code="005930", **options):
    return panel_of(bars_of(walk(code, **options), code))


def long_table(path, frames):
    table = pd.concat(frames, names=["Ticker"]).reset_index()
    table.to_parquet(path) if path.suffix == ".parquet" else table.to_csv(path, index=False)
    return path


def market_of(count, **options):
    return {f"{place:05d}0": walk(seed=place, **options) for place in range(1, count + 1)}


def moving_together(count, **options):
    """Stocks whose daily moves have a correlation of about a half."""
    market, prices = walk(seed=count + 1, start_price=1000.0, **options)["Close"] / 1000, list(COLUMNS[:4])
    return {
        code: frame.assign(**frame[prices].mul(market, axis=0).round())
        for code, frame in market_of(count, **options).items()
    }


class Clock:
    def __init__(self, moment="2025-06-30 22:00"):
        self.set(moment)

    def __call__(self):
        return self.now

    def set(self, moment):
        self.now = datetime.fromisoformat(moment).replace(tzinfo=UTC)

    def advance(self, **span):
        self.now += timedelta(**span)
