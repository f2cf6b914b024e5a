"""What the measurements share: the prices, the benchmark's origins and its scorer, a scratch folder, and tables."""

import atexit
import importlib.util
import os
import shutil
import sys
import tempfile
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from nextclose.bands import LEVELS
from nextclose.evaluation.corpus import Corpus
from nextclose.evaluation.outcomes import with_outcomes
from nextclose.forecasting.settings import Settings
from nextclose.market.bars import Bars
from nextclose.market.calendars import Markets
from nextclose.market.clock import utc_now
from nextclose.market.origins import Origins
from nextclose.models.model import predict
from nextclose.models.registry import Registry
from nextclose.sources import bulk
from nextclose.sources.files.reader import read_table_file
from nextclose.sources.local.source import LocalSource

SHARED = Path(__file__).parents[2] / "shared"
TABLES = [SHARED / "data/krx.parquet", SHARED / "data/us.parquet"]
ALL_TABLES = [*TABLES, *(SHARED / f"data/{name}.parquet" for name in ("krx_more", "us_more", "other"))]
STEPS = 10  # of the shared benchmark
BOTH_MARKETS = os.pathsep.join(map(str, TABLES))


def panel(paths=TABLES):
    source = LocalSource(paths, Markets(), utc_now)
    return Corpus.load(source, bulk.expand(source, ["LOCAL"])).panel


def stored(name):
    """A model of the home that NEXTCLOSE_HOME names, or the starter of a year such as 2022, and its folder."""
    registry = Registry(Settings().home)
    card = registry.choose("starter", date(int(name), 12, 31)) if name.isdigit() else registry.choose(name)
    return registry.cache.load(card), registry.catalogue.folder(card)


def scratch():
    """A folder that is removed when the process ends."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(), ignore_errors=True)
    return Path(folder)


def read_series(table):
    """Each ticker's rows, as a file gives them."""
    return [each for each in read_table_file(table, Markets()).values() if isinstance(each, Bars)]


def every(count, prices):
    """Every so many series."""
    return prices.select(range(0, len(prices), count))


def between(prices, first, last="2100-01-01", every=1):
    """Origins of that period, on every so many weekdays."""
    known = with_outcomes(prices, STEPS)
    inside = (known.dates >= np.datetime64(first)) & (known.dates <= np.datetime64(last))
    return known[inside & (np.busday_count("2000-01-03", known.dates) % every == 0)]


def listed_origins(prices, rows):
    """Of a table with `ticker` and `as_of`, which is sorted by those."""
    series = pd.Index([each.code for each in prices.tickers]).get_indexer(rows["ticker"])
    return Origins.as_of(prices, series, rows["as_of"].to_numpy().astype("datetime64[D]"))


def markets_of(origins):
    return np.array([each.market.name for each in origins.panel.tickers])[origins.series]


@cache
def scorer(name="score"):
    specification = importlib.util.spec_from_file_location(name, SHARED / f"benchmark/{name}.py")
    sys.modules[name] = module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


class Benchmark:
    """One set's origins, scored by the shared scorer against its stored GARCH."""

    def __init__(self, name, prices):
        listed = pd.read_csv(SHARED / f"benchmark/{name}_origins.csv", dtype={"ticker": str}, parse_dates=["as_of"])
        self._listed = listed.sort_values(["ticker", "as_of"], ignore_index=True)
        self.origins = listed_origins(prices, self._listed)
        last, self._actual = scorer().outcomes(pd.read_parquet(SHARED / f"data/{name}.parquet"), self._listed)
        garch = pd.read_parquet(SHARED / f"benchmark/peers/{name}_garch_t.parquet")
        self._garch = scorer().log_quantiles(garch, self._listed, last)

    def figures(self, quantiles):
        return scorer().figures(quantiles, self._garch, self._actual, self._listed)


def quantiles(model, origins):
    return predict(model, origins, STEPS).quantiles(LEVELS)


def show(rows, digits=2):
    print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=f".{digits}f"), end="\n\n", flush=True)
