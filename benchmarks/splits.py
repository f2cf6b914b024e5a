"""How often a real move is taken for a split, and a planted split is found. The prices are read as a file's."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from benchmarks import data
from nextclose.market.bars import PRICES
from nextclose.market.calendars import Markets
from nextclose.market.cleaning import clean
from nextclose.market.files.reader import read_source_file
from nextclose.market.files.series import piece_of, series

RATIOS = {"5:4": 1.25, "3:2": 1.5, "2:1": 2, "4:1": 4, "1:10": 0.1}


def is_found(bars, ratio):
    split = replace(bars, values=bars.values.copy())
    split.values[PRICES, :-1] *= ratio
    split.volume[:-1] /= ratio
    return bars.dates[-1] in clean(split).level_shifts


def figures(table):
    rows, random = read_source_file(table, markets := Markets()), np.random.default_rng(0)
    stocks = [series([piece_of(rows, label)], markets).until(date(2022, 12, 31)) for label in range(len(rows.labels))]
    stocks = [replace(bars, changes=None) for bars in stocks if len(bars) > 250]
    histories = [clean(bars) for bars in stocks]
    shifts = sum(len(history.level_shifts) for history in histories)
    counted = sum((np.abs(history.returns) > np.log(1.25)).sum() for history in histories)
    windows = [bars[end - 60 : end] for bars in stocks for end in random.integers(60, len(bars), 4)]
    found = {name: f"{np.mean([is_found(bars, ratio) for bars in windows]):.0%}" for name, ratio in RATIOS.items()}
    return {"moves by over 1.25": counted + shifts, "taken for splits": shifts, **found}


if __name__ == "__main__":
    tables = {name: figures(data.SHARED / f"data/{name}.parquet") for name in ("us", "us_more")}
    print(pd.DataFrame(tables).T.to_markdown())
