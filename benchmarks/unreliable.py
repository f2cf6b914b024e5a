"""A year of the schedule behind providers that are late, short and corrected at random, and that fail in turn.

Real prices of 2022, moved to the days from August 2026, go through the real FinanceDataReader. Once the providers
are right, every outcome must be the official close.
"""

import logging
import os
from collections import Counter

import numpy as np
import pandas as pd

from benchmarks import harness
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.market.bars import COLUMNS
from nextclose.market.tickers import parse
from nextclose.operations.schedule import Schedule, check_health
from nextclose.records.track_record import RowFilter, TrackRecord
from nextclose.sources.providers.pool import Limits
from tests.prices import MARKETS, Clock
from tests.standin import StandIn

KOREAN = ["005930", "030200", "000660"]
WATCHED = [*KOREAN, "AAPL", "MSFT", "NVDA"]
FIRST, LAST, END = map(pd.Timestamp, ("2026-08-03", "2027-07-30", "2027-08-20"))
# The chance of each fault of a ticker's day at one provider, and the factor on its prices. They last up to five days.
BAR_FAULTS = {"absent": (0.08, np.nan), "5% low": (0.04, 0.95), "2% high": (0.04, 1.02), "100 times": (0.01, 100)}
REPLY_FAULTS = {"five rows": 0.1, "null last day": 0.03, "503": 0.03}
# For twelve days each, from that day.
SPELLS = {
    "2026-10-12": {"naver": "503", "naver-bars": "503"},
    "2026-11-09": {"yahoo": "503"},
    "2026-12-07": {"daum": "503"},
    "2027-01-11": {"daum": "after-market"},
    "2027-02-15": {"yahoo": "after-market"},
    "2027-03-15": {"naver": "reshaped", "naver-bars": "reshaped"},
    "2027-04-12": {"daum": "reshaped"},
}
SPLIT = "030200", pd.Timestamp("2027-06-01"), 5  # from that day on, Naver and Yahoo restate the past, and Daum does not


def true_prices():
    table = pd.concat([pd.read_parquet(path, filters=[("Ticker", "in", WATCHED)]) for path in harness.TABLES])
    for code in WATCHED:
        frame = table[table["Ticker"] == code].set_index("Date")[list(COLUMNS)]["2021":"2023-01-20"].astype(float)
        offsets, calendar = np.arange(1 - len(frame), 1), parse(code, MARKETS).market.calendar
        yield code, frame.set_axis(pd.DatetimeIndex(np.busday_offset(END.date(), offsets, busdaycal=calendar)))


def main(scratch):
    true, random, provider, clock = dict(true_prices()), np.random.default_rng(0), StandIn(scratch), Clock()
    os.environ |= provider.environment
    provider.clock = clock
    provider.listing = [*((code, code, "KOSPI", 1) for code in KOREAN), ("AAPL", "Apple", "US", 1)]
    sources = {code: ["naver", "yahoo", "daum"] if code in KOREAN else ["yahoo"] for code in WATCHED}
    faults = [
        (kind, (random.choice(sources[code]), code), day, day + pd.Timedelta(hours=random.uniform(12, 120)), factor)
        for kind, (chance, factor) in BAR_FAULTS.items()
        for code in WATCHED
        for day in true[code][FIRST:LAST].index
        if random.random() < chance
    ]

    def publish(now):
        provider.prices = {code: frame[:now].copy() for code, frame in true.items()}
        if now >= SPLIT[1]:
            provider.prices[SPLIT[0]].loc[:, "Open":"Close"] /= SPLIT[2]
        at = {(name, code): provider.prices[code].copy() for code in WATCHED for name in sources[code]}
        at["daum", SPLIT[0]].update(true[SPLIT[0]][: SPLIT[1] - pd.Timedelta(days=1)])
        for _, key, day, mended, factor in faults:
            if day <= now < mended:
                at[key].loc[day, "Open":"Close"] *= factor
        provider.at = {key: frame.dropna() for key, frame in at.items()}
        drawn = (
            (name, fault)
            for fault, chance in REPLY_FAULTS.items()
            for name in ("naver", "yahoo", "daum")
            if random.random() < chance
        )
        provider.faults = dict(drawn) if FIRST + pd.Timedelta(days=1) < now <= LAST else {}
        for start, spell in SPELLS.items():
            provider.faults |= spell if 0 <= (now - pd.Timestamp(start)).days < 12 else {}

    settings, counts = Settings(home=scratch / "home", watchlist=WATCHED), Counter()
    with Workspace(settings, clock, Limits(in_flight=1, idle_seconds=60)) as workspace:
        schedule, record = Schedule(workspace), TrackRecord(workspace.database)
        # At 16:30 in Seoul, and again after New York's close.
        for now in (day + pd.Timedelta(hours=hour) for day in pd.date_range(FIRST, END) for hour in (7.5, 22.5)):
            clock.set(str(now))
            publish(now)
            counts["failed runs"] += len(schedule.tick())
            if not any("yahoo" in SPELLS[start] and 0 <= (now - pd.Timestamp(start)).days < 14 for start in SPELLS):
                check_health(workspace)  # the US stocks have no other provider
        rows = pd.DataFrame(record.with_superseded(record.rows(RowFilter(), 0, 1_000_000)[0]))
        for code, frame in provider.prices.items():
            cached = workspace.source.get(code, whole=True).bars
            np.testing.assert_allclose(cached.close, frame["Close"][: str(cached.last_day)], atol=1.01)

    def official(rows, column):
        in_new_units = (rows["ticker"] == SPLIT[0]) & (rows["recorded_at"].dt.tz_localize(None) >= SPLIT[1])
        closes = [true[code]["Close"][str(day)] for code, day in zip(rows["ticker"], rows[column], strict=True)]
        return closes / np.where(in_new_units, SPLIT[2], 1)

    due = rows[pd.to_datetime(rows["date"]) < END]
    wrong = ~np.isclose(due["actual"], official(due, "date")) | (due["outcome_date"] != due["date"])
    first = rows[(rows["step"] == 1) & rows["ticker"].isin(KOREAN) & (pd.to_datetime(rows["as_of"]) <= LAST)]
    counts |= Counter(kind for kind, *_ in faults)
    figures = {
        "days of a Korean stock": sum(len(true[code][FIRST:LAST]) for code in KOREAN),
        "with step 1 recorded": len(first),
        "recorded by 16:30": int((first["recorded_at"].dt.hour == 7).sum()),
        "from a close that was not the official one": int(
            (~np.isclose(first["last_close"], official(first, "as_of"))).sum()
        ),
        "outcomes due": len(due),
        "superseded at least once": int(due["superseded"].map(bool).sum()),
        "wrong": int(wrong.sum()),
    }
    harness.show([{"": name, "count": value} for name, value in {**counts, **figures}.items()])
    assert not wrong.any(), due[wrong][["ticker", "as_of", "date", "status", "actual", "last_close"]].to_string()


if __name__ == "__main__":
    logging.disable(logging.ERROR)
    main(harness.scratch())
