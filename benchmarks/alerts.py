"""How many alerts a book of ten stocks would have had, a month, in 2023.

Daily bars do not say when each stock made its low, so they do not give the book's worst moment. Each day counts with
the chance that a Brownian bridge, from the book's open to its close, passed the morning's VaR. The 15-minute bars of
2018 check that estimate.

Each stock has a stop 10% under its first close. One that is reached is put 10% under that day's close.
"""

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED, scratch
from nextclose import Engine

BOOKS, STOCKS, STOP = 10, 10, 0.9


def wide(table, field):
    return table.pivot(index="Date", columns="Ticker", values=field).replace(0, np.nan)


def mornings_var(engine, book, days):
    """As a share of equal values at the last closes."""
    asked = {"horizon": 1, "confidence": 0.95, "overnight": True}
    risks = (engine.risk(dict.fromkeys(book, 1e6), as_of=day - pd.Timedelta(days=1), **asked) for day in days)
    return pd.Series([risk.var(0.95)[0] / risk.gross for risk in risks], days)


def books(tickers):
    random = np.random.default_rng(0)
    return [list(random.choice(tickers, STOCKS, replace=False)) for _ in range(BOOKS)]


def stops_reached(lows, closes):
    count, stops = 0, STOP * closes.iloc[0]
    for day in closes.index[1:]:
        reached = lows.loc[day] <= stops
        count, stops = count + reached.sum(), stops.mask(reached, STOP * closes.loc[day])
    return count


def counts(path, first, last, bars=None):
    table = pd.read_parquet(path, filters=[("Date", ">=", pd.Timestamp(first) - pd.Timedelta(days=10))])
    opens, lows, closes = (wide(table, field)[:last] for field in ("Open", "Low", "Close"))
    days, before, rows = closes[first:].index, closes.shift(), []
    is_whole = lows.notna().all() & (closes.pct_change().abs().max() < 0.31)
    tickers = [each for each in closes.columns[is_whole] if bars is None or each in bars]
    with Engine(scratch(), path) as engine:
        for book in books(tickers):
            var = mornings_var(engine, book, days)
            at_open, at_close = ((1 - each[book] / before[book]).mean(axis=1)[days] for each in (opens, closes))
            # Moves within a day are taken to grow and shrink with the VaR.
            variance = var.clip(var.median() / 2) ** 2
            variance *= ((at_close - at_open) ** 2 / variance).mean()
            passed = np.exp(-2 * (var - at_open).clip(0) * (var - at_close).clip(0) / variance)
            row = {"VaR": passed.sum(), "of which at the close": (at_close > var).sum()}
            if bars is not None:
                losses = (1 - bars[book] / before[book].loc[bars.index.normalize()].to_numpy()).mean(axis=1)
                worst = np.maximum(losses.groupby(losses.index.normalize()).max()[days], at_open)
                row["VaR, by the bars"] = (worst > var).sum()
            stops = stops_reached(lows.loc[days, book], closes.loc[days, book])
            rows.append(row | {"stops": stops, "in all": row["VaR"] + stops})
    return (21 * pd.DataFrame(rows) / len(days)).agg(["mean", "max"]).round(1)


if __name__ == "__main__":
    for market in ("krx", "us"):
        print(market, counts(SHARED / f"data/{market}.parquet", "2023-01-01", "2023-12-31"), sep="\n", flush=True)
    bars = (
        pd.read_parquet(SHARED / "data/us_intraday.parquet")
        .pivot(index="Time", columns="Ticker", values="Close")
        .ffill()
    )
    print("us, 2018", counts(SHARED / "data/us.parquet", "2018-02-20", "2018-04-20", bars["2018-02-20":]), sep="\n")
