"""Each of these runs on SQLite and on PostgreSQL."""

from datetime import date

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from nextclose.app.api import schemas
from nextclose.app.schedule.closes import refresh
from nextclose.app.track_record import TrackRecord
from nextclose.records import runs, tables
from nextclose.records.database import REVISION, Database, DatabaseUnavailable
from nextclose.refusals import Busy, InvalidRequest
from tests.prices import long_table, walk

FRAMES = {"005930": walk(end="2025-08-29"), "030200": walk(end="2025-08-29", seed=1)}


@pytest.fixture
def options(tmp_path, database_url, tiny_starter):
    source = long_table(tmp_path / "two.parquet", FRAMES)
    return {
        "source": source,
        "database_url": database_url,
        "watchlist": "005930,030200,999990",
        "starter": tiny_starter,
    }


def test_migrations_give_todays_tables_and_a_newer_database_is_refused(database_url, home):
    database = Database(database_url, home)
    with database.begin() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == REVISION
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InvalidRequest, match="newer format"):
        Database(database_url, home)


def test_one_run_at_a_time(database_url, home, tmp_path, clock):
    elsewhere = tmp_path / "another machine" if database_url else home
    first, second = Database(database_url, home), Database(database_url, elsewhere)
    with runs.exclusive(first, home), pytest.raises(Busy), runs.exclusive(second, elsewhere):
        pass
    with runs.exclusive(second, elsewhere):
        assert runs.start(second, "forecasts", clock()) == 1


def test_forecasts_are_recorded_once_and_settled_against_what_happened(open_client, options, clock):
    client = open_client(**options)
    workspace = client.app.state.context.workspace
    served = client.get("/v1/forecast?ticker=005930").json()["forecast"]
    assert refresh(workspace).summary == "2 forecasts recorded, 0 steps settled, 1 tickers left out"
    assert refresh(workspace).summary.startswith("0 forecasts")
    clock.set("2025-07-03 12:00")
    assert refresh(workspace).summary.startswith("2 forecasts recorded, 6 steps")

    page = client.get("/v1/track-record?ticker=A005930&offset=10&limit=9").json()
    schemas.TrackRecord.model_validate(page)
    assert (page["total"], page["next_offset"]) == (20, 19)
    assert [{name: row[name] for name in served[0]} for row in page["rows"]] == served[:9]
    closes = FRAMES["005930"]["Close"]["2025-07-01":"2025-07-03"].tolist()
    assert [row["actual"] for row in page["rows"][:4]] == [*closes, None]
    inside = [row["lo_50"] <= close <= row["hi_50"] for row, close in zip(served, closes, strict=False)]
    still = [abs(page["rows"][0]["last_close"] - close) / close for close in closes]
    assert (page["summary"]["cover50"], page["summary"]["mape_last_close"]) == pytest.approx(
        (100 * sum(inside) / 3, 100 * sum(still) / 3), abs=1e-3
    )
    assert 'nextclose_coverage_ratio{band="80"}' in client.get("/metrics").text

    for statement in ("UPDATE forecasts SET close = 1", "DELETE FROM outcomes"):
        with pytest.raises(DatabaseUnavailable, match="append-only"), workspace.database.begin() as connection:
            connection.execute(text(statement))


def test_closures_splits_and_late_records_are_no_misses(open_workspace, options, clock):
    workspace = open_workspace(**options)
    clock.set("2025-07-01 03:00")  # step 1 is already trading
    refresh(workspace)
    frames = {code: frame.drop("2025-07-03") for code, frame in FRAMES.items()}  # a surprise closure
    frames["005930"].iloc[:, :4] /= 50  # a split, adjusted for
    frames["030200"].loc["2025-07-07":, "Open":"Close"] /= 5  # and one that is not
    long_table(options["source"], frames)
    clock.set("2025-07-07 12:00")
    refresh(workspace)

    def outcomes(ticker):
        rows, _ = TrackRecord(workspace.database).rows(ticker, None, 10, 4)
        return [(row["step"], row["outcome_date"], row["status"], row["actual"]) for row in rows]

    closes = FRAMES["005930"]["Close"]
    assert outcomes("005930") == [
        *(
            (step, date(2025, 7, day), "settled", pytest.approx(closes[f"2025-07-0{day}"]))
            for step, day in ((2, 2), (3, 4), (4, 7))
        ),
        (5, None, "pending", None),
    ]
    assert [status for _, _, status, _ in outcomes("030200")] == ["settled", "settled", "level_shift", "pending"]
