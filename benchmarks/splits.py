"""How often a real move is taken for a split, and a planted split is found. The prices are read as a file's."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from benchmarks import harness
from nextclose.market.bars import PRICES
from nextclose.market.calendars import as_days
from nextclose.market.cleaning import clean

RATIOS = {"5:4": 1.25, "3:2": 1.5, "2:1": 2, "4:1": 4, "1:10": 0.1}


def share_found(windows, ratio):
    """Of splits that are planted on each window's last day."""
    splits = [replace(bars, values=bars.values.copy()) for bars in windows]
    for split in splits:
        split.values[PRICES, :-1] *= ratio
        split.volume[:-1] /= ratio
    panel = clean(splits).panel
    last_rows = panel.rows_on(np.arange(len(panel)), as_days(bars.last_day for bars in windows))
    return np.isin(last_rows, panel.shift_rows).mean()


def figures(table):
    stocks, random = [bars.until(date(2022, 12, 31)) for bars in harness.read_series(table)], np.random.default_rng(0)
    panel = clean(stocks := [replace(bars, changes=None) for bars in stocks if len(bars) > 250]).panel
    shifts, counted = len(panel.shift_rows), (np.abs(panel.returns) > np.log(1.25)).sum()
    windows = [bars[end - 60 : end] for bars in stocks for end in random.integers(60, len(bars), 4)]
    found = {name: f"{share_found(windows, ratio):.0%}" for name, ratio in RATIOS.items()}
    return {"moves by over 1.25": counted + shifts, "taken for splits": shifts, **found}


if __name__ == "__main__":
    tables = {name: figures(harness.SHARED / f"data/{name}.parquet") for name in ("us", "us_more")}
    print(pd.DataFrame(tables).T.to_markdown())
