"""Two real series that ship with the `arch` package, for use with no network."""

from functools import cache
from importlib import import_module

from nextclose.market.bars import COLUMNS, Bars
from nextclose.market.source import Listed, Prices
from nextclose.market.tickers import SAMPLES, Ticker

LISTED_SAMPLES = [Listed(code, name, "US") for code, name in SAMPLES.items()]


@cache
def sample(ticker: Ticker) -> Prices:
    frame = import_module(f"arch.data.{ticker.code.removeprefix('SAMPLE:').lower()}").load()
    days = frame.index.to_numpy().astype("datetime64[D]")
    return Prices(Bars(ticker, days, frame[list(COLUMNS)].to_numpy(float).T), "sample")
