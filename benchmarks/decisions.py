"""Stops, scenarios and covariances against what followed, and what a year of past risks costs.

Usage: python -m benchmarks.decisions [stops] [scenarios] [covariances] [speed]
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd

from benchmarks import harness
from nextclose import Engine, NextcloseError

PRICES = {name: pd.read_parquet(harness.SHARED / f"data/{name}.parquet") for name in ("krx", "us", "other")}
PERIODS = {"2017 to 2022": slice("2017", "2022"), "after 2022": slice("2023", None)}
INDICES = {"krx": "KS11", "us": "SPY"}
CHANCES = np.array([0.05, 0.1, 0.25])


def wide(name, column="Close"):
    table = PRICES[name]
    traded = table if name == "other" else table[(table["Volume"] > 0) & (table["Open"] > 0)]
    return traded.pivot(index="Date", columns="Ticker", values=column)


def cases(name, days, stocks, ahead):
    """By period: days, each with random stocks that traded all along, with no split-like move."""
    closes, random = wide(name), np.random.default_rng(0)
    is_usable = (np.log(closes).diff().abs() < 0.4).rolling(500 + ahead).min().shift(-ahead) == 1
    for period, span in PERIODS.items():
        usable = is_usable[span][is_usable[span].sum(axis=1) >= stocks]
        chosen = days(usable.index)
        yield (
            period,
            [(day, random.choice(closes.columns[usable.loc[day]], stocks, replace=False).tolist()) for day in chosen],
        )


def evenly(count):
    return lambda days: days[np.linspace(0, len(days) - 1, count).astype(int)]


def stops(engine, name):
    """The percent of stops that a low, or a high, reached within the horizon."""
    low, high = wide(name, "Low"), wide(name, "High")
    for period, listed in cases(name, evenly(300), 12, 10):
        for horizon in (1, 10):
            reached = []
            for day, codes in listed:
                lows, highs = (each[day:][1 : horizon + 1] for each in (low, high))
                for code, made in engine.forecast(codes, horizon, day).items():
                    reached.append(
                        [
                            (lows[code].min() <= each.below, highs[code].max() >= each.above)
                            for each in made.stops(CHANCES)
                        ]
                    )
            rates = 100 * np.mean(reached, axis=0)
            cells = {
                f"{side} {chance:.0%}": rates[row, column]
                for column, side in enumerate(("below", "above"))
                for row, chance in enumerate(CHANCES)
            }
            yield {"set": name, "period": period, "horizon": horizon, "stops": len(reached), **cells}


def scenarios(engine, name):
    """On the days when the index moved over 2%: the percent of books inside the 80% range, given that move."""
    closes, index = wide(name), wide("other")[INDICES[name]].dropna()
    moves, ahead = index.pct_change().shift(-1), closes.pct_change().shift(-1)
    for period, listed in cases(name, lambda days: days.intersection(moves.index[moves.abs() > 0.02]), 36, 1):
        rows, refused = [], 0
        for day, codes in listed:
            for book in (codes[:1], codes[1:6], codes[6:]):
                try:
                    said = engine.risk(
                        dict.fromkeys(book, 1.0), horizon=1, as_of=day, given={INDICES[name]: moves[day]}
                    ).scenario
                except NextcloseError:
                    refused += 1
                    continue
                gain = ahead.loc[day, book].sum()
                rows.append(
                    (
                        len(book),
                        said.lo_80 <= gain <= said.hi_80,
                        gain * np.sign(moves[day]) > said.median * np.sign(moves[day]),
                    )
                )
        table = pd.DataFrame(rows, columns=["stocks", "inside", "further"])
        by_size = {f"{size} stocks": 100 * each for size, each in table.groupby("stocks")["inside"].mean().items()}
        yield {
            "set": name,
            "period": period,
            "days": len(listed),
            "refused": refused,
            "inside": 100 * table["inside"].mean(),
            **by_size,
            "past the median": 100 * table["further"].mean(),
        }


def ledoit_wolf(returns):
    """Shrunk towards a multiple of the identity (Ledoit and Wolf, 2004), as scikit-learn does."""
    (days, count), centred = returns.shape, returns - returns.mean(axis=0)
    sample = centred.T @ centred / days
    target = np.trace(sample) / count * np.eye(count)
    noise = (np.square(np.square(centred).sum(axis=1)).mean() - np.square(sample).sum()) / days
    share = min(noise / np.square(sample - target).sum(), 1)
    return share * target + (1 - share) * sample


def covariances(engine, name):
    """The yearly volatility of minimum-variance books of 30 stocks, each held for five days."""
    returns = np.log(wide(name)).diff()
    for period, listed in cases(name, evenly(300), 30, 5):
        gains = {}
        for day, codes in listed:
            past, ahead = returns[codes][:day].to_numpy(), returns[codes][day:][1:6].to_numpy()
            matrices = {
                "nextclose": engine.covariance(codes, as_of=day).to_numpy(),
                "nextclose, 5 days": engine.covariance(codes, 5, as_of=day).to_numpy(),
                **{f"Ledoit-Wolf, {days} days": ledoit_wolf(past[-days:]) for days in (250, 500)},
            }
            for method, matrix in matrices.items():
                weights = np.linalg.solve(matrix, np.ones(len(codes)))
                gains.setdefault(method, []).append(ahead @ weights / weights.sum())
        yield {
            "set": name,
            "period": period,
            **{method: 100 * np.sqrt(250) * np.std(each) for method, each in gains.items()},
        }


def speed(engine, name):
    def seconds(work):
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    (day, codes), *_ = dict(cases(name, evenly(2), 30, 1))["after 2022"][::-1]
    book = dict.fromkeys(codes, 1e6)
    one = np.median([seconds(lambda: engine.risk(book, as_of=day)) for _ in range(7)])
    year = np.median([seconds(lambda: engine.risk_history(book, end=day)) for _ in range(3)])
    yield {"set": name, "one risk, s": one, "a year, s": year, "ratio": year / one, "goal": "at most 40"}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with Engine(harness.scratch(), [harness.SHARED / f"data/{name}.parquet" for name in PRICES]) as opened:
        for part in sys.argv[1:] or ("stops", "scenarios", "covariances", "speed"):
            harness.show(row for name in INDICES for row in globals()[part](opened, name))
