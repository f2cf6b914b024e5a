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
from nextclose.errors import BusyError, InvalidRequestError
from nextclose.operations.recording import refresh
from nextclose.records import decisions, runs, tables
from nextclose.records.database import REVISION, Database
from nextclose.records.track_record import RowFilter, TrackRecord
from nextclose.sources import bulk
from tests.prices import ROOT, walk
from tests.stored import copy_model

FORMAT_1 = ROOT / "tests/homes/format1"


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
        assert TrackRecord(database).rows(RowFilter(since=date(2025, 1, 1)), 0, 1)[1] == 150
    assert (FORMAT_1 / "nextclose.db").read_bytes() == content


def damage(path):
    path.write_bytes(path.read_bytes()[:100])


MODEL = "models/small/20240628-84f2dc"


def test_a_restore_lengthens_a_homes_prices_and_mends_its_model(cli, home, tmp_path, provider, open_workspace, clock):
    provider.prices["005930"] = walk("005930", 120, "2025-07-31")[-30:]
    clock.set("2025-07-10 22:00")
    assert len(dict(bulk.load(open_workspace().source, ["005930"]))["005930"].bars) == 15
    damage(shutil.copytree(FORMAT_1 / MODEL, home / MODEL) / "saved_model/saved_model.pb")

    assert cli("restore", FORMAT_1).code == 0
    closes = open_workspace().source.get("005930").bars.close
    np.testing.assert_array_equal(closes, walk("005930", 120, "2025-07-31")["Close"][:"2025-07-10"])
    assert cli("forecast", "005930", "--as-of", "2025-07-01", "--model", "small").code == 0


@pytest.mark.parametrize(
    ("harm", "file", "named"),
    [
        (damage, "prices/005930.parquet", "prices/005930.parquet"),
        (Path.unlink, "prices/030200.parquet", "prices/030200.parquet"),
        (damage, f"{MODEL}/saved_model/variables/variables.data-00000-of-00001", MODEL),
        (damage, f"{MODEL}/model.keras", MODEL),
    ],
)
def test_a_backup_that_lost_something_says_what_and_restores_only_on_request(cli, home, tmp_path, harm, file, named):
    assert cli("backup", tmp_path / "backup", home=shutil.copytree(FORMAT_1, tmp_path / "old")).code == 0
    harm(tmp_path / "backup" / file)
    refused = cli("restore", tmp_path / "backup", home=home)
    assert (refused.code, named in refused.err, (home / "prices").exists()) == (1, True, False)
    rest = cli("restore", tmp_path / "backup", "--skip-damaged", home=home)
    assert (rest.code, named in rest.out, (home / named).exists()) == (0, True, False)
    if harm is damage:
        again = cli("backup", tmp_path / "again", home=tmp_path / "backup")
        assert (again.code, named in again.err) == (1, True)


@pytest.mark.parametrize("size", [0, 20_000])
def test_an_empty_or_cut_database_is_no_backup(cli, tmp_path, size):
    file = shutil.copytree(FORMAT_1, tmp_path / "backup") / "nextclose.db"
    file.write_bytes(file.read_bytes()[:size])
    assert "empty or damaged" in cli("restore", tmp_path / "backup").err
    assert "empty or damaged" in cli("backup", tmp_path / "again", home=tmp_path / "backup").err


def test_a_mistyped_home_is_not_backed_up_or_made(cli, home, tmp_path, database_url):
    refused = cli("backup", tmp_path / "backup", database_url=database_url or "")
    assert (refused.code, "check NEXTCLOSE_HOME" in refused.err) == (1, True)
    assert not home.exists()
    assert not (tmp_path / "backup").exists()
