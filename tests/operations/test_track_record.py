"""The record against prices that are late, missing and corrected."""

import csv
import tempfile
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import text

from nextclose.app.api import schemas
from nextclose.app.api.application import create_app
from nextclose.app.api.metrics import Metrics
from nextclose.bands import FIGURES
from nextclose.errors import SourceUnavailableError, UnreadableFileError
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.models.registry import Registry
from nextclose.operations.recording import refresh
from nextclose.records import decisions
from nextclose.records.database import DatabaseUnavailableError
from tests.prices import Clock, long_table, walk
from tests.stored import RELEASED_STARTER, copy_model

FRAMES = {"005930": walk(days=200, end="2025-08-29"), "030200": walk(days=200, end="2025-08-29", seed=1)}
CLOSES = FRAMES["005930"]["Close"]
JULY = CLOSES["2025-07-01":].index


class Evenings:
    """A schedule whose source is a table, which each evening may rewrite."""

    def __init__(self, folder, starter, watchlist="005930,030200", **options):
        self.table, self.clock = long_table(folder / "prices.parquet", FRAMES), Clock()
        self.settings = Settings(home=folder / "home", source=str(self.table), watchlist=watchlist, **options)
        self.workspace = Workspace(self.settings, self.clock, starter=starter.parent)

    def run(self, day, frames=FRAMES):
        long_table(self.table, {code: frame[frame.index <= day] for code, frame in frames.items()})
        self.clock.set(f"{pd.Timestamp(day):%F} 12:00")
        return refresh(self.workspace)

    def rows(self, ticker="005930", as_of=date(2025, 6, 30)):
        """As the API gives them."""
        client, asked = TestClient(create_app(self.workspace, Metrics())), {"ticker": ticker} if ticker else {}
        page, table = (
            client.get("/v1/track-record", params=asked | {"limit": 5000, "format": form}) for form in ("json", "csv")
        )
        rows = schemas.TrackRecord.model_validate(page.json()).model_dump()["rows"]
        assert [row["status"] for row in csv.DictReader(table.text.splitlines())] == [row["status"] for row in rows]
        return [row for row in rows if as_of in (None, row["as_of"])]

    def outcomes(self, ticker="005930", steps=4):
        return [(row["status"], row["outcome_date"], row["actual"]) for row in self.rows(ticker)[:steps]]


def settled(*days):
    return [("settled", date(2025, 7, day), pytest.approx(CLOSES[f"2025-07-{day:02}"])) for day in days]


def changed(code="005930", rows=slice(None), factor=1.0, without=()):
    frame = FRAMES[code].drop(list(without))
    frame.loc[rows, "Open":"Close"] *= factor
    return FRAMES | {code: frame}


@pytest.fixture
def evenings(tmp_path, tiny_starter):
    made = Evenings(tmp_path, tiny_starter)
    with made.workspace:
        yield made


def test_forecasts_are_recorded_once_and_scored_beside_garch(open_client, tmp_path, database_url, tiny_starter, clock):
    source = long_table(tmp_path / "two.parquet", FRAMES)
    client = open_client(
        source=source, database_url=database_url, watchlist="005930,030200,999990", starter=tiny_starter
    )
    workspace = client.app.state.context.workspace
    served, garch = (
        client.get(f"/v1/forecast?ticker=005930{more}").json()["forecast"] for more in ("", "&model=garch")
    )
    assert refresh(workspace).summary == "2 forecasts recorded, 0 steps settled, 1 tickers left out"
    assert refresh(workspace).summary.startswith("0 forecasts")
    clock.set("2025-07-03 12:00")
    promoted = copy_model(tiny_starter, workspace.settings.home, "next")
    decisions.record(workspace.database, decisions.Decision(promoted, "", clock(), True, "forced", []))
    assert refresh(workspace).summary.startswith("2 forecasts recorded, 6 steps")

    page = client.get("/v1/track-record?ticker=A005930&offset=10&limit=9").json()
    schemas.TrackRecord.model_validate(page)
    assert (page["total"], page["next_offset"]) == (20, 19)
    assert all(
        row.items() >= {name: said[name] for name in ("step", "date", *FIGURES)}.items()
        for row, said in zip(page["rows"], served[:9], strict=True)
    )
    closes, last = CLOSES[JULY[:3]].to_numpy(), CLOSES["2025-06-30"]
    assert [row["actual"] for row in page["rows"][:4]] == [*closes, None]

    def longhand(rows):
        prices = pd.DataFrame(rows[:3])[["lo_95", "lo_80", "lo_50", "close", "hi_50", "hi_80", "hi_95"]].to_numpy()
        miss, levels = (closes[:, None] - prices) / last, np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
        return {
            "settled": 3,
            "cover50": 100 * np.mean((prices[:, 2] <= closes) & (closes <= prices[:, 4])),
            "mape": 100 * np.mean(np.abs(prices[:, 3] / closes - 1)),
            "pinball": 10_000 * np.maximum(levels * miss, (levels - 1) * miss).mean(),
        }

    summary, own, theirs = page["summary"], longhand(served), longhand(garch)
    assert {name: summary[name] for name in own} == pytest.approx(own, abs=1e-3)
    assert {name: summary["garch"][name] for name in theirs} == pytest.approx(theirs, abs=1e-3)
    assert summary["vs_garch"] == pytest.approx(100 * (1 - own["pinball"] / theirs["pinball"]), abs=1e-3)
    assert summary["mape_last_close"] == pytest.approx(100 * np.mean(np.abs(last / closes - 1)), abs=1e-3)
    assert 'nextclose_coverage_ratio{band="80"}' in client.get("/metrics").text

    clock.set("2025-07-04 12:00")
    refresh(workspace)
    everything = client.get("/v1/track-record").json()
    assert (everything["ticker"], everything["total"], everything["summary"]["settled"]) == (None, 60, 10)
    assert [(each["model"], each["settled"]) for each in everything["by_model"]] == [
        (tiny_starter.name, 8),
        (promoted, 2),
    ]
    for model in ("next", promoted):
        assert client.get(f"/v1/track-record?model={model}").json()["by_model"] == everything["by_model"][1:]

    for statement in (
        "UPDATE forecasts SET close = 1",
        *(f"DELETE FROM {t}" for t in ("outcomes", "anchors", "baselines")),
    ):
        with pytest.raises(DatabaseUnavailableError, match="append-only"), workspace.database.begin() as connection:
            connection.execute(text(statement))


@pytest.mark.parametrize("factor", [0.95, 1.25])
def test_a_corrected_origin_is_no_split(evenings, factor):
    evenings.run("2025-06-30", changed(rows=["2025-06-30"], factor=factor))
    evenings.run("2025-07-04")
    assert evenings.outcomes() == settled(1, 2, 3, 4)


def test_a_corrected_outcome_supersedes_the_first_which_is_kept(evenings):
    evenings.run("2025-06-30")
    evenings.run("2025-07-01", changed(rows=["2025-07-01"], factor=1.04))
    for day in ("2025-08-20", "2025-08-21"):
        evenings.run(day)
    assert evenings.outcomes(steps=1) == settled(1)
    (first,) = evenings.rows()[0]["superseded"]
    assert (first["actual"], first["decided_at"].date()) == (
        pytest.approx(1.04 * CLOSES["2025-07-01"]),
        date(2025, 7, 1),
    )


def test_a_day_missing_for_all_shifts_no_step(evenings):
    evenings.run("2025-06-30")
    holed = {code: frame.drop("2025-07-02") for code, frame in FRAMES.items()}
    evenings.run("2025-07-04", holed)
    assert evenings.outcomes() == [*settled(1), ("pending", None, None), *settled(3, 4)]
    evenings.run("2025-07-14", holed)
    assert evenings.outcomes() == [*settled(1), ("no_trade", date(2025, 7, 2), None), *settled(3, 4)]
    evenings.run("2025-07-15")
    assert evenings.outcomes() == settled(1, 2, 3, 4)


def test_a_closure_that_the_operator_declares_moves_the_steps(evenings, tiny_starter):
    evenings.run("2025-06-30")
    holed = {code: frame.drop("2025-07-02") for code, frame in FRAMES.items()}
    evenings.run("2025-07-07", holed)
    told = Evenings(evenings.table.parent, tiny_starter, closures=["KRX:2025-07-02"])
    with told.workspace:
        told.run("2025-07-07", holed)
        assert told.outcomes() == settled(1, 3, 4, 7)


def test_a_row_on_a_holiday_moves_nothing(evenings):
    evenings.run("2025-08-13")
    other = FRAMES["030200"]
    evenings.run("2025-08-19", FRAMES | {"030200": pd.concat([other, other.loc[["2025-08-14"]].shift(1, "D") * 1.01])})
    for ticker in FRAMES:
        assert [row["outcome_date"].day for row in evenings.rows(ticker, date(2025, 8, 13))[:3]] == [14, 18, 19]


def test_a_day_that_had_begun_though_it_was_declared_closed_is_late(tmp_path, tiny_starter):
    told, untold = (Evenings(tmp_path, tiny_starter, closures=days) for days in (["KRX:2025-07-01"], []))
    with told.workspace, untold.workspace:
        told.run("2025-07-01", changed(without=["2025-07-01"]))
        untold.run("2025-07-02")
        assert untold.outcomes(steps=2) == [("late", date(2025, 7, 1), None), *settled(2)]


def test_a_long_gap_of_a_markets_only_ticker_is_not_scored(tmp_path, tiny_starter):
    evenings = Evenings(tmp_path, tiny_starter, watchlist="005930")
    with evenings.workspace:
        evenings.run("2025-06-30")
        evenings.run("2025-08-29", changed(without=JULY[:25]))
        assert evenings.outcomes(steps=10) == [("no_trade", day, None) for day in JULY[:10].date]


def test_splits_and_begun_days_are_no_misses_and_a_real_crash_is_one(evenings):
    evenings.clock.set("2025-07-01 03:00")  # step 1 is already trading
    refresh(evenings.workspace)
    assert [row["step"] for row in evenings.rows()] == list(range(2, 11))
    frames = changed(factor=1 / 50)  # a split, adjusted for
    frames["030200"] = changed("030200", slice("2025-07-04", None), 1 / 5)["030200"]  # and one that is not
    evenings.run("2025-07-07", frames)
    assert evenings.outcomes() == settled(2, 3, 4, 7)
    assert [status for status, *_ in evenings.outcomes("030200")] == [
        "settled",
        "settled",
        "level_shift",
        "level_shift",
    ]

    crashed = changed(rows=slice("2025-07-07", None), factor=0.3)
    crashed["005930"].loc["2025-07-07", ["Open", "High", "Volume"]] *= [1.5, 1.6, 6]
    evenings.run("2025-07-08", crashed)
    assert evenings.outcomes()[3] == ("settled", date(2025, 7, 7), pytest.approx(0.3 * CLOSES["2025-07-07"]))


FAULTS = st.lists(
    st.tuples(
        st.sampled_from(list(FRAMES)),
        st.integers(0, 5),
        st.sampled_from([None, 0.95, 1.002, 1.2, 100]),
        st.integers(1, 7),
    ),
    min_size=2,
    max_size=8,
)


@pytest.fixture(scope="module")
def registry(tiny, tmp_path_factory):
    """Shared, because loading a network would be most of the time."""
    home = tmp_path_factory.mktemp("registry")
    return Registry(home / "none", (home / "models/starter" / copy_model(tiny, home, "starter")).parent)


@settings(max_examples=7)
@given(FAULTS, st.none() | st.integers(1, 6))
def test_once_the_source_is_right_the_record_is_that_of_one_that_always_was(registry, faults, split_on):
    """A fault is a ticker, a day, its factor or None for a missing bar, and the evenings for which it lasts."""

    def table(evening, faults):
        frames = {code: frame.copy() for code, frame in FRAMES.items()}
        for code, day, factor, lasting in faults:
            if day <= evening < day + lasting:
                frames[code].loc[JULY[day], "Open":"Close"] *= factor or np.nan
        if split_on is not None and evening >= split_on:  # and the source restates the past
            frames["005930"].iloc[:, :4] /= 4
        return {code: frame.dropna() for code, frame in frames.items()}

    def replayed(faults):
        with tempfile.TemporaryDirectory() as folder:
            evenings = Evenings(Path(folder), RELEASED_STARTER)
            evenings.workspace.registry = registry
            with evenings.workspace:
                for evening in (*range(7), 15):
                    with suppress(SourceUnavailableError, UnreadableFileError):  # a run with no good prices fails
                        evenings.run(JULY[evening], table(evening, faults))
                return {(row["ticker"], row["as_of"], row["step"]): row for row in evenings.rows(None, None)}

    right, healed = replayed([]), replayed(faults)
    assert sum(row["status"] == "settled" for row in healed.values()) >= 10
    for key, row in healed.items():
        if (expected := right.get(key)) is None:
            assert key[1] < JULY[0].date()  # the first evening's bar was late
            continue
        assert (row["status"], row["outcome_date"]) == (expected["status"], expected["outcome_date"])
        # A forecast made after the split from an earlier day's bar is in the new units.
        units = 4 if row["last_close"] < expected["last_close"] / 2 else 1
        assert (row["actual"] or 0) * units == pytest.approx(expected["actual"] or 0)
