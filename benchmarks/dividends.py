"""How often a dividend is foretold where there is none."""

import numpy as np

from benchmarks import harness
from nextclose.market.cleaning import TRADED, clean
from nextclose.market.origins import Origins

MONTHLY = {"AGG", "BIL", "BND", "HYG", "IEF", "JEPI", "JEPQ", "LQD", "MBB", "SHY", "TIP", "TLT", "VCIT"}
PERIODS = ("2005-01-01", "2022-12-31"), ("2023-01-01", "2024-12-31")


def main():
    rows = []
    for table, name, is_of_it in (
        ("us", "large US stocks", lambda code: True),
        ("other", "funds that pay monthly", MONTHLY.__contains__),
        ("other", "other US funds", lambda code: code not in MONTHLY),
    ):
        series = harness.read_series(harness.SHARED / f"data/{table}.parquet")
        cleaned = clean(
            series := [each for each in series if each.ticker.market.name == "US" and is_of_it(each.ticker.code)]
        )
        panel = cleaned.panel
        origins = Origins.at(panel, np.arange(len(panel.dates)))
        is_foretold = np.roll(origins.dividends.day, 1) == panel.dates
        months = panel.dates.astype("datetime64[M]").view(np.int64)
        is_a_start = (panel.changes_of(months) != 0) & (months % 12 > 0)
        # `Adj Close` falls by less than `Close` on an ex-dividend day. The funds' table has none.
        changes = (
            np.concatenate([each.changes for each in series])[cleaned.found == TRADED] if table == "us" else np.nan
        )
        for first, last in PERIODS:
            inside = (panel.dates >= np.datetime64(first)) & (panel.dates <= np.datetime64(last))
            flags = {
                "month starts": is_a_start,
                "foretold": is_foretold,
                "confirmed by Adj Close": is_foretold & (changes - panel.returns > 1e-4),
            }
            rows.append({"series": name, "until": last, **{kind: each[inside].sum() for kind, each in flags.items()}})
    harness.show(rows, 0)


if __name__ == "__main__":
    main()
