"""What a user's own column is worth: earnings days, and noise, on the US stocks. It takes a quarter of an hour.

Each network is trained up to the start of a three-year block and scored on it, as `nextclose backtest` does.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import nextclose
from benchmarks import data

FIRST_FILING = "2015-01-01"


def table():
    prices = pd.read_parquet(data.SHARED / "data/us.parquet").drop(columns="Adj Close")
    filings = pd.read_csv(data.SHARED / "data/us_earnings.csv", parse_dates=["Date"])
    prices = prices[prices["Ticker"].isin(filings["Ticker"]) & (prices["Date"] >= FIRST_FILING)]
    keys = [pd.MultiIndex.from_frame(each[["Ticker", "Date"]].astype({"Ticker": str})) for each in (prices, filings)]
    return prices.assign(earnings=keys[0].isin(keys[1]), noise=np.random.default_rng(0).normal(size=len(prices)))


def main(home):
    engine, prices, rows = nextclose.Engine(home), table(), []
    for columns in ({"known": "earnings"}, {"known": "noise"}, {"past": "noise"}):
        result = engine.backtest(prices, start="2019-01-01", refit_every=756, seeds=2, epochs=3, **columns)
        (name,) = (each for each in result.contenders if "+" in each)
        skill = result.ranking.set_index("model")["vs_garch"]
        verdict = next(
            line for line in result.verdicts() if name in line and "garch" not in line and "naive" not in line
        )
        rows.append({"column": str(columns), "without": skill["lstm"], "with": skill[name], "verdict": verdict})
    data.show(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
