"""Hedged portfolios beside filtered historical simulation: close pairs of funds, and stocks against an index fund.

`python -m benchmarks.hedges [FROM [TO]]` scores the origins between those days.
"""

import sys
from itertools import chain

import numpy as np

from benchmarks import harness
from benchmarks.portfolios import PRICES, scorer, scores, wide
from nextclose import Engine

PAIRS = (
    {"069500": 1, "114800": 1},
    {"069500": 1, "102110": -1},
    {"069500": -2, "122630": 1},
    {"122630": 1, "252670": 1},
    {"SPY": 1, "SH": 1},
    {"SPY": 1, "VOO": -1},
    {"SPY": 1, "VTI": -1},
    {"QQQ": 3, "SQQQ": 1},
    {"AGG": 1, "BND": -1},
    {"SPY": 1, "QQQ": -1},
)
INDEX_FUNDS = {"krx": ("069500", "114800"), "us": ("SPY", "SH")}
FUNDS, STOCKS = wide("other"), {name: wide(name).where(wide(name, "Open") > 0) for name in INDEX_FUNDS}


def around(closes, day):
    """The returns up to that day, and the cumulative ones after it. None if too few are known, or one is a split."""
    returns = np.log(closes.dropna()).diff()[1:]
    past, ahead = returns[:day].to_numpy()[-scorer.PAST :], returns[returns.index > day][:10].to_numpy()
    is_whole = len(past) == scorer.PAST and len(ahead) == 10 and np.abs(np.vstack([past, ahead])).max() < 0.5
    return (past, ahead.cumsum(axis=0)) if is_whole and day in returns.index else None


def pair_cases(pair, first, last):
    values = np.array(list(pair.values())) / sum(map(abs, pair.values()))
    book = " ".join(f"{weight:+} {code}" for code, weight in pair.items())
    for day in FUNDS[list(pair)].dropna()[first:last].index[::7]:
        if returns := around(FUNDS[list(pair)], day):
            yield scorer.Case(book, f"{day:%Y-%m-%d}", list(pair), values, None, *returns)


def index_cases(name, first, last):
    """Stocks against so much of the index fund sold short, or of its inverse held, as their beta asks for."""
    traded_value = (wide(name) * wide(name, "Volume")).rolling(60).median()
    for case in list(scorer.cases(PRICES[name], first, 3))[5::7]:  # its thirty stocks of each day
        if case.as_of > last:
            return
        thirty, (fund, inverse) = case.tickers, INDEX_FUNDS[name]
        largest = traded_value.loc[case.as_of].nlargest(20).index.tolist()
        kinds = ("five", thirty[:5], fund), ("thirty", thirty, fund), ("thirty", thirty, inverse)
        for kind, stocks, hedge in (*kinds, ("the twenty most traded", largest, fund)):
            if returns := around(STOCKS[name][stocks].join(FUNDS[hedge]), case.as_of):
                beta = np.polyfit(returns[0][-250:, -1], returns[0][-250:, :-1].mean(axis=1), 1)[0]
                values = np.append(np.full(len(stocks), 1 / len(stocks)), -beta) / 2
                yield scorer.Case(f"{kind} against {hedge}", case.as_of, [*stocks, hedge], values, None, *returns)


def books(first="2017-01-01", last="2025-01-01"):
    found = {}
    for case in chain(
        *(pair_cases(pair, first, last) for pair in PAIRS), *(index_cases(name, first, last) for name in INDEX_FUNDS)
    ):
        found.setdefault(case.book, []).append(case)
    return found.items()


if __name__ == "__main__":
    with Engine(harness.scratch(), [harness.SHARED / f"data/{name}.parquet" for name in PRICES]) as engine:
        harness.show({"book": book, **row} for book, cases in books(*sys.argv[1:]) for row in scores(engine, cases))
