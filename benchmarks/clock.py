"""The live forecast's clock: how a session's variance and volume are spread, from the two tables of 15-minute bars."""

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

from benchmarks import harness
from nextclose.models.today import passed_by


def still_to_come(market):
    """By the fraction of the session that has passed, the shares of its variance and of its volume."""
    bars = pd.read_parquet(harness.SHARED / f"data/{market}_intraday.parquet").sort_values(["Ticker", "Time"])
    by_day = bars.groupby(["Ticker", bars["Time"].dt.normalize()])
    count = by_day.size().mode()[0]
    whole = bars[(by_day["Close"].transform("size") == count) & (by_day["Close"].transform("nunique") > 1)]
    opens, closes, volume = (whole[name].to_numpy(float).reshape(-1, count) for name in ("Open", "Close", "Volume"))
    prices = np.log(np.column_stack([opens[:, 0], closes]))
    # A band follows the typical move to the close, and a few wild days must not set the clock for all.
    rests = (np.abs(prices[:, -1:] - prices) / np.abs(np.diff(prices)).mean(axis=1, keepdims=True)).mean(axis=0)
    traded = (volume.cumsum(axis=1) / volume.sum(axis=1, keepdims=True)).mean(axis=0)
    return np.arange(1, count) / count, (rests[1:-1] / rests[0]) ** 2, 1 - traded[:-1]


def log_left(fraction, *numbers):
    return np.log(np.maximum(1 - passed_by(fraction, *numbers), 1e-6))


def main():
    for market in ("krx", "us"):
        fractions, *curves = still_to_come(market)
        for name, curve in zip(("variance", "volume"), curves, strict=True):
            bounds = [0, 0.01, 0.01], [0.8, 1, 0.3]
            numbers = curve_fit(log_left, fractions, np.log(curve), (0.3, 0.1, 0.03), bounds=bounds)[0]
            found = dict(zip(("early", "fading", "at the close"), numbers, strict=True))
            yield {
                "market": market,
                "of": name,
                **found,
                "largest miss": np.abs(np.exp(log_left(fractions, *numbers)) - curve).max(),
            }


if __name__ == "__main__":
    harness.show(main(), 3)
