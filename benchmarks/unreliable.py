"""The schedule through 2022, behind a provider that is late, short and corrected at random.

Usage: python -m benchmarks.unreliable MODEL, with a MODEL trained to an earlier year. Real prices go
through the real FinanceDataReader. Once the provider is right, every outcome must be the true close.
"""

import logging
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import data
from nextclose.app.schedule.jobs import Schedule, check_health
from nextclose.engine.settings import Settings
from nextclose.engine.workspace import Workspace
from nextclose.market.bars import COLUMNS
from nextclose.market.providers.pool import Limits
from nextclose.records.scores import summarise
from nextclose.records.track_record import Selection, TrackRecord
from tests.models import copy_model
from tests.prices import Clock
from tests.standin import StandIn

WATCHED = ["005930", "030200", "000660", "AAPL", "MSFT", "NVDA"]
# The chance of each fault of a ticker's day, and the factor on its prices. They last up to four days.
BAR_FAULTS = {"absent": (0.08, np.nan), "5% low": (0.04, 0.95), "2% high": (0.04, 1.02), "100 times": (0.01, 100)}
REPLY_FAULTS = {"five rows": 0.1, "null last day": 0.03, "503": 0.03}
SPLIT = "030200", pd.Timestamp("2022-07-01"), 5  # from that day on, the provider restates the whole past


def main(name, scratch):
    table = pd.concat([pd.read_parquet(path, filters=[("Ticker", "in", WATCHED)]) for path in data.TABLES])
    true = {
        code: table[table["Ticker"] == code].set_index("Date")[list(COLUMNS)]["2021":].astype(float) for code in WATCHED
    }
    random, provider, clock = np.random.default_rng(0), StandIn(scratch), Clock()
    os.environ |= provider.environment
    provider.listing = [("005930", "삼성전자", "KOSPI", 1), ("AAPL", "Apple", "US", 1)]
    faults = [
        (kind, code, day, day + pd.Timedelta(hours=random.uniform(12, 120)), factor)
        for kind, (chance, factor) in BAR_FAULTS.items()
        for code in WATCHED
        for day in true[code].loc["2022"].index
        if random.random() < chance
    ]

    def publish(now):
        provider.prices = {code: frame[:now].copy() for code, frame in true.items()}
        for _, code, day, mended, factor in faults:
            if day <= now < mended:
                provider.prices[code].loc[day, "Open":"Close"] *= factor
        if now >= SPLIT[1]:
            provider.prices[SPLIT[0]].loc[:, "Open":"Close"] /= SPLIT[2]
        provider.prices = {code: frame.dropna() for code, frame in provider.prices.items()}
        drawn = (
            (code, fault) for fault, chance in REPLY_FAULTS.items() for code in WATCHED if random.random() < chance
        )
        provider.faults = dict(drawn) if now.year == 2022 and now.day_of_year > 3 else {}

    starter = scratch / "models/starter" / copy_model(data.stored(name)[1], scratch, "starter")
    settings, counts = Settings(home=scratch / "home", watchlist=WATCHED), Counter()
    with Workspace(settings, clock, Limits(in_flight=1, idle_seconds=60), starter.parent) as workspace:
        schedule, record = Schedule(workspace), TrackRecord(workspace.database)
        # After each market's close, and again before each one's open.
        for now in (
            day + pd.Timedelta(hours=hour) for day in pd.date_range("2022-01-03", "2023-01-20") for hour in (12, 22.5)
        ):
            clock.set(str(now))
            publish(now)
            counts["failed runs"] += len(schedule.tick())
            check_health(workspace)
        rows = pd.DataFrame(record.with_superseded(record.rows(Selection(), 0, 1_000_000)[0]))
        summary, _ = summarise(workspace.database, Selection())
        for code, frame in provider.prices.items():
            cached = workspace.source.get(code, whole=True).bars
            np.testing.assert_allclose(cached.close, frame["Close"][: str(cached.last_day)])

    due = rows[pd.to_datetime(rows["date"]) <= "2023-01-19"]
    in_new_units = (due["ticker"] == SPLIT[0]) & (due["recorded_at"].dt.tz_localize(None) >= SPLIT[1])
    closes = np.array([true[row.ticker]["Close"][str(row.date)] for row in due.itertuples()])
    wrong = ~np.isclose(due["actual"], closes / np.where(in_new_units, SPLIT[2], 1)) | (
        due["outcome_date"] != due["date"]
    )
    first_steps = rows[(rows["step"] == 1) & (pd.to_datetime(rows["as_of"]).dt.year == 2022)]
    counts |= Counter(kind for kind, *_ in faults)
    figures = {
        "days of a ticker": sum(len(frame.loc["2022"]) for frame in true.values()),
        "with step 1 recorded": len(first_steps),
        "outcomes due": len(due),
        "superseded at least once": int(due["superseded"].map(bool).sum()),
        "wrong": int(wrong.sum()),
        "cover80": summary["cover80"],
        "vs_garch": summary["vs_garch"],
    }
    data.show([{"": name, "count": value} for name, value in {**counts, **figures}.items()])
    assert not wrong.any(), due[wrong]


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
