"""How often a dividend is foretold where there is none."""

import numpy as np
import pandas as pd

from benchmarks import data
from nextclose.market.dividends import likely_dividends

MONTHLY = {"AGG", "BIL", "BND", "HYG", "IEF", "JEPI", "JEPQ", "LQD", "MBB", "SHY", "TIP", "TLT", "VCIT"}
PERIODS = ("2005-01-01", "2022-12-31"), ("2023-01-01", "2024-12-31")


def foretold(history, first, last):
    """The rows of the ex-dividend days that were foretold in that period."""
    days = [each.day for each in likely_dividends(history, history.dates[0].item(), history.bars.last_day)]
    inside = (history.dates >= np.datetime64(first)) & (history.dates <= np.datetime64(last))
    return np.flatnonzero(np.isin(history.dates, np.array(days, "datetime64[D]")) & inside)


def month_starts(history, first, last):
    months = pd.DatetimeIndex(history.dates).to_series()[first:last].dt.to_period("M").drop_duplicates()
    return int((months.dt.month > 1).sum())


def main():
    stocks = data.histories([data.SHARED / "data/us.parquet"])
    funds = [each for each in data.histories([data.SHARED / "data/other.parquet"]) if each.ticker.market.name == "US"]
    groups = {
        "large US stocks": stocks,
        "funds that pay monthly": [each for each in funds if each.ticker.code in MONTHLY],
        "other US funds": [each for each in funds if each.ticker.code not in MONTHLY],
    }
    rows = []
    for name, series in groups.items():
        for period in PERIODS:
            found = [(each, foretold(each, *period)) for each in series]
            # `Adj Close` falls by less than `Close` on an ex-dividend day. The funds' table has none.
            paid = [(each.bars.changes - each.returns)[at] > 1e-4 for each, at in found if name == "large US stocks"]
            rows.append(
                {
                    "series": name,
                    "until": period[1],
                    "month starts": sum(month_starts(each, *period) for each in series),
                    "foretold": sum(len(at) for _, at in found),
                    "confirmed by Adj Close": sum(map(np.sum, paid)) if paid else None,
                }
            )
    data.show(rows, 0)


if __name__ == "__main__":
    main()
