"""What a user's own column is worth: earnings days, and noise, on the US stocks.

The 2019 starter is fine-tuned with and without each column. Networks trained from nothing on so few stocks differ
by more between runs than a column is worth.
"""

import numpy as np
import pandas as pd

import nextclose
from benchmarks import harness

FIRST_FILING = "2015-01-01"


def table():
    prices = pd.read_parquet(harness.SHARED / "data/us.parquet").drop(columns="Adj Close")
    filings = pd.read_csv(harness.SHARED / "data/us_earnings.csv", parse_dates=["Date"])
    prices = prices[prices["Ticker"].isin(filings["Ticker"]) & (prices["Date"] >= FIRST_FILING)]
    keys = [pd.MultiIndex.from_frame(each[["Ticker", "Date"]].astype({"Ticker": str})) for each in (prices, filings)]
    return prices.assign(earnings=keys[0].isin(keys[1]), noise=np.random.default_rng(0).normal(size=len(prices)))


def main(home):
    engine, prices = nextclose.Engine(home), table()
    columns = {
        "without": {},
        "earnings": {"known": "earnings"},
        "noise-known": {"known": "noise"},
        "noise-past": {"past": "noise"},
    }
    for name, own in columns.items():
        engine.train(prices, name, until="2019-12-31", fine_tune="starter", learning_rate=0.003, epochs=4, **own)
    result = engine.backtest(prices, list(columns), start="2020-01-01")
    harness.show(result.ranking[["model", "vs_garch", "cover80"]])
    harness.show(result.pairs.query("model == 'without' or against == 'without'"), 3)


if __name__ == "__main__":
    main(harness.scratch())
