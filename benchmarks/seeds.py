"""How much the loss of one recipe differs between training runs, by the number of series that it learns from."""

import numpy as np
import pandas as pd

from benchmarks import harness
from nextclose import Engine

SEEDS = 5


def main(home):
    prices = pd.read_parquet(harness.SHARED / "data/us.parquet").query("Date >= '2012-01-01'")
    with Engine(home) as engine:
        for count in (1, 4, 20, 100):
            chosen = prices[prices["Ticker"].isin(prices["Ticker"].unique()[:count])]
            result = engine.backtest(chosen, (), "2020-01-02", "2022-12-01", arch="lstm", refit_every=999, seeds=SEEDS)
            losses = [run.daily_loss("US").mean() for run in result.contenders["lstm"].runs]
            yield {"series": count, "deviation, in percent of the loss": 100 * np.std(losses, ddof=1) / np.mean(losses)}


if __name__ == "__main__":
    harness.show(main(harness.scratch()))
