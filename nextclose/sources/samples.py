"""Two real series that ship with the `arch` package, for use with no network."""

from functools import cache
from importlib.metadata import distribution

import pandas as pd

from nextclose.market.bars import COLUMNS, Bars
from nextclose.market.prices import Prices
from nextclose.market.tickers import SAMPLES, Ticker
from nextclose.sources.source import Listed

LISTED_SAMPLES = [Listed(code, name, "US") for code, name in SAMPLES.items()]


@cache
def sample(ticker: Ticker) -> Prices:
    # Importing the package for its file would take a second.
    name, package = ticker.code.removeprefix("SAMPLE:").lower(), distribution("arch")
    frame = pd.read_csv(str(package.locate_file(f"arch/data/{name}/{name}.csv.gz")), index_col="Date", parse_dates=True)
    days = frame.index.to_numpy().astype("datetime64[D]")
    return Prices(Bars(ticker, days, frame[list(COLUMNS)].to_numpy(float).T), "sample")
