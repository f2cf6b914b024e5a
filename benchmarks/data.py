"""The shared prices, the benchmark's origins and its scorer."""

import importlib.util
import os
import sys
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from nextclose.bands import LEVELS
from nextclose.engine.settings import Settings
from nextclose.market import bulk
from nextclose.market.calendars import Markets
from nextclose.market.local.source import LocalSource
from nextclose.market.source import utc_now
from nextclose.models.model import Origins, predict
from nextclose.models.registry import Registry
from nextclose.training.corpus import Corpus

SHARED = Path(__file__).parents[2] / "shared"
TABLES = [SHARED / "data/krx.parquet", SHARED / "data/us.parquet"]
ALL_TABLES = [*TABLES, *(SHARED / f"data/{name}.parquet" for name in ("krx_more", "us_more", "other"))]
STEPS = 10  # of the shared benchmark
BOTH_MARKETS = os.pathsep.join(map(str, TABLES))


def histories(paths=TABLES):
    source = LocalSource(paths, Markets(), utc_now)
    return Corpus.load(source, bulk.expand(source, ["LOCAL"])).histories


def stored(name):
    """A model of the home that NEXTCLOSE_HOME names, or the starter of a year such as 2022, and its folder."""
    registry = Registry(Settings().home)
    card = registry.choose("starter", date(int(name), 12, 31)) if name.isdigit() else registry.choose(name)
    return registry.cache.load(card), registry.catalogue.folder(card)


def between(series, first, last="2100-01-01", every=1):
    """Origins of that period, on every so many weekdays."""
    found = []
    for history in series:
        known = Origins.with_outcomes(history, STEPS)
        inside = (known.dates >= np.datetime64(first)) & (known.dates <= np.datetime64(last))
        found.append(known.where(inside & (np.busday_count("2000-01-03", known.dates) % every == 0)))
    return [each for each in found if len(each)]


@cache
def scorer(name="score"):
    specification = importlib.util.spec_from_file_location(name, SHARED / f"benchmark/{name}.py")
    sys.modules[name] = module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


class Benchmark:
    """One set's origins, scored by the shared scorer against its stored GARCH."""

    def __init__(self, name, series):
        listed = pd.read_csv(SHARED / f"benchmark/{name}_origins.csv", dtype={"ticker": str}, parse_dates=["as_of"])
        self._listed = listed.sort_values(["ticker", "as_of"], ignore_index=True)
        by_code = {history.ticker.code: history for history in series}
        self.origins = [
            Origins(by_code[code], np.searchsorted(by_code[code].dates, days.to_numpy().astype("datetime64[D]")))
            for code, days in self._listed.groupby("ticker")["as_of"]
        ]
        last, self._actual = scorer().outcomes(pd.read_parquet(SHARED / f"data/{name}.parquet"), self._listed)
        garch = pd.read_parquet(SHARED / f"benchmark/peers/{name}_garch_t.parquet")
        self._garch = scorer().log_quantiles(garch, self._listed, last)

    def figures(self, quantiles):
        return scorer().figures(quantiles, self._garch, self._actual, self._listed)


def quantiles(model, origins):
    return predict(model, origins, STEPS).quantiles(LEVELS)


def outcomes(origins):
    return np.concatenate([each.outcomes(STEPS) for each in origins])


def show(rows, digits=2):
    print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=f".{digits}f"), end="\n\n", flush=True)
