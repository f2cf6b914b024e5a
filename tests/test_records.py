"""Each of these runs on SQLite and on PostgreSQL."""

import shutil
from contextlib import closing
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, make_url, select, text

import nextclose
from nextclose.app.api import schemas
from nextclose.engine.recording import refresh
from nextclose.errors import BusyError, InvalidRequestError
from nextclose.records import decisions, runs, tables
from nextclose.records.database import REVISION, Database
from nextclose.records.track_record import Selection, TrackRecord
from tests.models import copy_model
from tests.prices import walk

FORMAT_1 = Path(__file__).parent / "homes/format1"


@pytest.fixture
def released_home(home, database_url):
    """The home that 0.1.0 wrote. For PostgreSQL, its rows are put into that release's schema."""
    shutil.copytree(FORMAT_1, home)
    (home / "prices/reserved.parquet").rename(home / "prices/CON.parquet")
    if database_url:
        saved = create_engine(f"sqlite:///{home / 'nextclose.db'}")
        target = create_engine(make_url(database_url).set(drivername="postgresql+psycopg"))
        with saved.connect() as reading, target.begin() as writing:
            config = Config(attributes={"connection": writing})
            config.set_main_option("script_location", "nextclose.records:migrations")
            command.upgrade(config, "0001")
            (schema := MetaData()).reflect(reading, only=["forecasts", "outcomes", "decisions", "runs"])
            for table in schema.sorted_tables:
                rows = reading.execute(select(table)).mappings()
                writing.execute(table.insert(), [{name: row[name] for name in row if name != "id"} for row in rows])
        target.dispose()
    return home


def contents(database):
    with database.begin() as connection:
        return {
            name: sorted(map(repr, connection.execute(select(table)))) for name, table in tables.metadata.tables.items()
        }


def test_migrations_give_todays_tables_and_a_newer_database_is_refused(database_url, home):
    database = Database(database_url, home)
    with database.begin() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == REVISION
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InvalidRequestError, match="newer format"):
        Database(database_url, home)


def test_one_run_at_a_time(database_url, home, tmp_path, clock):
    elsewhere = tmp_path / "another machine" if database_url else home
    first, second = Database(database_url, home), Database(database_url, elsewhere)
    with runs.exclusive(first, home), pytest.raises(BusyError), runs.exclusive(second, elsewhere):
        pass
    with runs.exclusive(second, elsewhere):
        assert runs.start(second, "forecasts", clock()) == 1


def test_a_released_home_opens_whole_and_its_wrong_outcomes_are_corrected(
    released_home, open_client, database_url, provider, clock, tiny_starter
):
    def wrong(rows):
        """Of the settled rows, those that are not the close of the day that was forecast."""
        settled = [row for row in rows if row["status"] == "settled"]
        return [
            row for row in settled if row["actual"] != pytest.approx(true[row["ticker"]]["Close"][str(row["date"])])
        ]

    true = {code: walk(code, 120, "2025-07-31", seed) for seed, code in enumerate(["005930", "030200", "CON"])}
    clock.set("2025-07-07 22:00")
    client = open_client(database_url=database_url, starter=tiny_starter, watchlist="005930")
    workspace, before = client.app.state.context.workspace, client.get("/v1/track-record").json()["rows"]
    assert (len(before), sum(row["status"] == "settled" for row in before)) == (150, 30)
    assert {row["ticker"] for row in wrong(before)} == set(true)
    assert list(decisions.rollbacks(workspace.database)) == ["20250117-00000c"]
    assert runs.last_reports(workspace.database) == {"forecasts": runs.Report("3 forecasts recorded")}
    np.testing.assert_array_equal(workspace.source.get("US:CON").bars.close, true["CON"]["Close"][:"2025-07-07"])
    assert not provider.requests
    assert sorted(path.name for path in (released_home / "prices").iterdir())[0] == "%43ON.parquet"

    provider.prices = true
    clock.set("2025-07-08 22:00")
    refresh(workspace)
    page = schemas.TrackRecord.model_validate(client.get("/v1/track-record?offset=10").json()).model_dump(mode="json")
    after, summary = page["rows"], page["summary"]
    assert not wrong(after)
    for old, new in zip(before, after, strict=True):
        assert all(old[name] == new[name] for name in old.keys() - {"status", "outcome_date", "actual", "superseded"})
        assert old["actual"] in [None, new["actual"], *(each["actual"] for each in new["superseded"])]
    assert summary["settled"] == summary["garch"]["settled"] > 30


def test_released_models_load_and_answer_as_they_did(tmp_path):
    with nextclose.Engine(shutil.copytree(FORMAT_1, tmp_path / "home")) as engine:
        small, classic = (engine.forecast({"005930": walk()}, model=name)["005930"] for name in ("small", "classic"))
    for made, released in ((small, [38964.6, 0.657, 43863.5]), (classic, [45996.5, 0.791, 58725.3])):
        assert made.to_frame().loc[9, ["close", "prob_up", "hi_95"]].tolist() == pytest.approx(released, rel=2e-6)
    assert (small.model.kind, small.model.steps, small.model.trained_until) == ("network", 10, date(2024, 6, 28))
    assert (classic.model.kind, classic.model.trained_until) == ("classic", date(2024, 2, 15))


def test_a_backup_restores_into_either_database(released_home, cli, database_url, tiny, tmp_path, clock):
    version = copy_model(tiny, released_home, "mine")
    assert cli("backup", tmp_path / "backup", database_url=database_url or "").code == 0
    assert "not empty" in cli("backup", tmp_path / "backup").err
    assert "would lose" in cli("restore", tmp_path / "backup").err
    with closing(Database(database_url, released_home)) as database:
        saved = contents(database)
        with database.begin() as connection:
            tables.metadata.drop_all(connection)
            connection.execute(text("DROP TABLE alembic_version"))
    assert "no whole backup" in cli("restore", tmp_path, home=tmp_path / "new").err

    assert cli("restore", tmp_path / "backup").code == 0
    with closing(Database(database_url, tmp_path / "new")) as database:
        assert contents(database) == saved
        assert runs.start(database, "forecasts", clock()) == 2
    assert version in cli("models", "list").out
    assert len(list((tmp_path / "new/prices").iterdir())) == 3


def test_a_backup_that_0_1_0_made_restores_and_stays_as_it_was(cli, home, database_url):
    content = (FORMAT_1 / "nextclose.db").read_bytes()
    assert cli("restore", FORMAT_1, database_url=database_url or "").code == 0
    with closing(Database(database_url, home)) as database:
        assert TrackRecord(database).rows(Selection(since=date(2025, 1, 1)), 0, 1)[1] == 150
    assert (FORMAT_1 / "nextclose.db").read_bytes() == content
