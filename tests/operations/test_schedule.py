import json
import os
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import psutil
import pytest
from sqlalchemy import select

from nextclose.errors import InvalidRequestError, TooLittleHistoryError
from nextclose.market.panel import Panel
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Card
from nextclose.operations import cron, gate
from nextclose.operations.challengers import MOST_WAITING
from nextclose.operations.promotions import Promotions
from nextclose.operations.schedule import Schedule, check_health
from nextclose.records import decisions, runs, tables
from tests.prices import long_table, market_of, walk, walked
from tests.servers import NEXTCLOSE, environment, eventually, running
from tests.stored import NEWEST_STARTER, copy_model


@dataclass
class Stretched:
    """GARCH with its bands scaled in one market."""

    card: Card
    factor: float = 1.0
    market: str = "US"

    def quantiles(self, origins, steps):
        factors = np.where(origins.calendars.are(self.market), self.factor, 1)
        return BASELINES["garch"].quantiles(origins, steps) * factors[:, None, None]


@pytest.fixture(scope="module")
def reference():
    return [walked(code, seed=seed, days=400) for seed in range(20) for code in (f"{seed:05d}0", f"X{chr(65 + seed)}")]


@pytest.fixture
def source(tmp_path):
    return long_table(tmp_path / "market.parquet", market_of(20, days=400) | {"AAPL": walk("AAPL")})


EASY = gate.Rules(days=20, margin=50, garch_margin=50, coverage_margin=50, fewest_tickers=1)


def seen_until(day):
    return BASELINES["garch"].card.model_copy(update={"version": str(day), "trained_until": day})


def test_the_gate_needs_every_market_and_enough_unseen_days(reference, clock):
    def judge(factor, seen=date(2025, 1, 31), stocks=reference):
        models = Stretched(seen_until(seen), factor), Stretched(seen_until(date(2024, 1, 2)))
        return gate.judge(*models, gate.Reference.of(Panel.join(stocks)), clock())

    assert judge(1.0).promoted
    narrow = judge(0.6)
    assert not narrow.promoted
    assert all(
        fault in narrow.reason for fault in ("more loss than champion", "more loss than garch", "US: its 80% band")
    )
    assert "KRX" not in narrow.reason
    with pytest.raises(TooLittleHistoryError):
        judge(1.0, seen=date(2025, 4, 30))
    # US could never give its days: with a stock too few, or with prices that have stopped.
    stopped = [each.until(date(2025, 2, 28)) if each.ticker.market.name == "US" else each for each in reference]
    for stocks in (reference[:-1], stopped):
        assert [row["market"] for row in judge(1.0, stocks=stocks).figures] == ["KRX"]


def test_a_model_of_few_tickers_does_not_pass_on_a_tie():
    row = {"vs_champion": 0.5, "vs_garch": 2, "cover80": 80, "champion_cover80": 80, "verdict": "can't tell"}
    assert gate.faults_of(row, narrow=False) == []
    assert "clearly better" in gate.faults_of(row, narrow=True)[0]


def test_promote_and_roll_back(cli, home, tiny, source, database_url):
    def default():
        return json.loads(cli("models", "show", "--json").out)["name"]

    copy_model(tiny, home, "early", trained_until=date(2025, 6, 2))
    copy_model(tiny, home, "poor")
    assert "--force" in cli("models", "promote", "early", source=source, database_url=database_url or "").err
    rejected = cli("models", "promote", "poor")
    assert (rejected.code, "vs_champion" in rejected.out, default()) == (1, True, "starter")
    assert "judged only once" in cli("models", "promote", "poor").err
    assert "Rejected on" in cli("models", "show", "poor").out
    for name in ("poor", "early"):
        assert (cli("models", "promote", name, "--force").code, default()) == (0, name)
    for name in ("poor", "starter"):
        assert (cli("models", "rollback").code, default()) == (0, name)


def test_pruning_spares_users_models_waiting_ones_and_those_to_roll_back_to(
    open_workspace, home, tiny, tiny_starter, clock, database_url
):
    workspace = open_workspace(database_url=database_url, starter=tiny_starter)
    promotions = Promotions(workspace.registry, workspace.database, workspace.source, clock)
    own, rejected, waiting, *promoted = (copy_model(tiny, home, name) for name in ["mine", *["scheduled"] * 8])
    for version in (own, rejected, *promoted):
        decisions.record(workspace.database, decisions.Decision(version, "", clock(), version != rejected, "", []))
    promotions.prune()
    assert {card.version for card in workspace.registry.catalogue.stored()} == {own, waiting, *promoted[1:]}
    assert decisions.promoted(workspace.database) == [*promoted[:0:-1], own]


def test_the_schedule_trains_judges_promotes_and_makes_up_missed_runs_once(
    open_workspace, source, tiny_starter, clock, home
):
    workspace = open_workspace(source=source, starter=tiny_starter, watchlist="KRX:2")
    schedule = Schedule(workspace, EASY)

    def jobs_at(moment):
        def listed():
            with workspace.database.begin() as connection:
                return list(connection.scalars(select(tables.runs.c.job).order_by(tables.runs.c.id)))

        clock.set(moment)
        before = len(listed())
        assert schedule.tick() == []
        return listed()[before:]

    # A fresh install leaves the gate its 20 days and their ten steps, and has its verdict at once.
    assert jobs_at("2025-03-04 12:00") == ["forecasts", "gate", "training", "gate"]
    first = workspace.registry.choose()
    assert (first.name, first.trained_until) == (
        "scheduled",
        workspace.markets["KRX"].on_or_before(date(2025, 3, 4), -30),
    )
    assert decisions.history(workspace.database)[0].figures[0]["days"] == 20
    assert jobs_at("2025-03-05 06:29") == []
    assert jobs_at("2025-03-05 06:30") == ["forecasts", "gate"]
    promotions = Promotions(workspace.registry, workspace.database, workspace.source, clock, EASY)
    assert promotions.next_training_day() == date(2025, 3, 5)
    challenger = workspace.registry.choose(copy_model(tiny_starter, home, "scheduled", trained_until=date(2025, 3, 5)))

    clock.set("2025-06-03 12:00")
    with pytest.raises(InvalidRequestError, match="2025-03-05"):
        check_health(workspace)
    for _ in range(MOST_WAITING):
        copy_model(tiny_starter, home, "scheduled", trained_until=date(2025, 6, 2))
    assert jobs_at("2025-06-03 12:00") == ["forecasts", "gate", "training"]
    assert jobs_at("2025-06-03 12:01") == []
    assert workspace.registry.choose().version == challenger.version
    assert len(workspace.registry.catalogue.stored()) == 2 + MOST_WAITING
    assert "2025-06-03" in check_health(workspace)


def test_a_rollback_holds(open_workspace, source, tiny_starter, clock, home, cli):
    workspace = open_workspace(source=source, starter=tiny_starter, watchlist="KRX:2")
    first, sibling = (copy_model(tiny_starter, home, "scheduled", trained_until=date(2025, 1, day)) for day in (3, 10))
    promotions = Promotions(workspace.registry, workspace.database, workspace.source, clock, EASY)
    assert promotions.consider(workspace.registry.choose(first)).promoted
    decisions.roll_back(workspace.database, clock())
    assert Schedule(workspace, EASY).once() == []
    assert promotions.champion().name == "starter"
    assert [card.version for card in workspace.registry.catalogue.stored()] == [first]
    assert "rollback" in next(each.reason for each in decisions.history(workspace.database) if each.version == sibling)
    assert "rolled back" in cli("models", "list").out


@pytest.mark.parametrize(
    ("stocks", "waiting", "task", "cause"),
    [
        (market_of(5), 0, "training", "too_few_stocks"),
        (market_of(20), MOST_WAITING, "training", "challengers_waiting"),
        (market_of(20), MOST_WAITING, "gate", "too_few_days"),
        (market_of(20, end="2024-07-31"), 0, "training", "old_prices"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_blocks_a_job_shows(open_client, tmp_path, tiny_starter, home, cli, stocks, waiting, task, cause):
    for _ in range(waiting):
        copy_model(tiny_starter, home, "scheduled", trained_until=date(2025, 6, 2))
    client = open_client(source=long_table(tmp_path / "few.parquet", stocks), starter=tiny_starter, watchlist="KRX:1")
    Schedule(workspace := client.app.state.context.workspace).once()
    assert len(workspace.registry.catalogue.stored()) == waiting
    assert f'nextclose_blocked{{cause="{cause}",task="{task}"}} 1.0' in client.get("/metrics").text
    assert f"The job {task} is blocked ({cause})" in cli("models", "list").out


def test_prices_that_stop_fail_the_run_and_the_check(open_client, tmp_path, tiny_starter, clock):
    client = open_client(source=long_table(tmp_path / "few.parquet", market_of(3)), starter=tiny_starter)
    schedule = Schedule(workspace := client.app.state.context.workspace)
    assert schedule.once() == []
    clock.set("2025-07-02 08:00")
    assert schedule.once() == ["forecasts: The prices of 3 KRX tickers are stale: they end on 2025-06-30."]
    with pytest.raises(InvalidRequestError, match="end on 2025-06-30"):
        check_health(workspace)
    assert 'nextclose_prices_age_days{market="KRX"} 2.0' in client.get("/metrics").text
    krx, us, *_ = client.get("/v1/status").json()["markets"]
    assert list(krx.values()) == ["KRX", "2025-07-02", "2025-06-30", 2, "2025-07-03T06:30:00Z"]
    assert (us["last_final_day"], us["newest_day"]) == ("2025-07-01", None)


@pytest.mark.parametrize("seoul_hour", [16, 21, 31])
def test_a_file_saved_each_day_has_its_first_step_recorded(open_workspace, tmp_path, tiny_starter, clock, seoul_hour):
    def save(day, moment):
        frame[:day].to_csv(path)
        os.utime(path, (moment.timestamp(),) * 2)

    frame, path = walk(days=100, end="2025-07-11"), tmp_path / "005930.csv"
    clock.set("2025-07-01 00:00")
    save("2025-06-30", clock())
    workspace = open_workspace(source=path, starter=tiny_starter)
    schedule, days = Schedule(workspace), frame["2025-07-01":].index
    for moment in pd.date_range(clock(), "2025-07-12 00:00Z", freq="1h"):
        clock.now = moment.to_pydatetime()
        if (day := moment.tz_localize(None) + timedelta(hours=9 - seoul_hour)) in days:
            save(day, moment)
        assert schedule.tick() == []
    with workspace.database.begin() as connection:
        assert list(connection.scalars(select(tables.forecasts.c.as_of).filter_by(step=1).order_by("as_of"))) == [
            *days.date
        ]


def test_a_killed_run_takes_its_trainer_and_its_lock_with_it(open_workspace, source, home):
    workspace = open_workspace(source=source)
    with running(
        [NEXTCLOSE, "schedule", "--once"], environment(home=home, source=source, watchlist="KRX:2")
    ) as process:

        def trainers():
            return [
                child
                for child in psutil.Process(process.pid).children()
                if "training.isolation" in " ".join(child.cmdline())
            ]

        (trainer,) = eventually(trainers)
        process.kill()
        process.wait()
    assert eventually(lambda: not trainer.is_running() or trainer.status() == "zombie", 20)
    with runs.exclusive(workspace.database, home):
        runs.start(workspace.database, "forecasts", datetime.now(UTC))
    assert runs.last_reports(workspace.database)["training"] == runs.Report("killed", runs.FAILED)
    assert workspace.registry.catalogue.stored() == []


def test_an_outage_fails_the_run_and_every_job_is_still_tried(provider, open_workspace, tiny_starter, home):
    for _ in range(MOST_WAITING):
        copy_model(NEWEST_STARTER, home, "scheduled", trained_until=date(2025, 6, 2))
    workspace = open_workspace(watchlist="KOSPI:5", starter=tiny_starter)
    (failure,) = Schedule(workspace).once()
    assert failure.startswith("forecasts: The provider listings is failing")
    assert set(runs.latest(workspace.database, workspace.clock(), succeeded=True)) == {"gate", "training"}


@pytest.mark.parametrize(
    ("line", "day"),
    [
        ("0 3 * * 0", 6),
        ("0 3 * * 7", 6),
        ("0 3 * * sat", 5),
        ("0 3 * * 1-2", 7),
        ("0 3 * * sun-thu", 6),
        ("0 3 1 * mon", 7),
    ],
)
def test_cron_means_what_it_means_to_cron(line, day):
    assert cron.next_time(line, datetime(2025, 7, 4, 12).astimezone()) == datetime(2025, 7, day, 3).astimezone()


def test_runs_made_while_the_clock_ran_ahead_hold_up_no_job(open_workspace, tmp_path, tiny_starter, clock):
    workspace = open_workspace(source=long_table(tmp_path / "one.parquet", {"005930": walk()}), starter=tiny_starter)
    schedule, true_time = Schedule(workspace), clock()
    clock.advance(days=2000)
    schedule.tick()
    clock.now = true_time
    with pytest.raises(InvalidRequestError, match="never"):
        check_health(workspace)
    schedule.tick()
    assert set(runs.latest(workspace.database, clock(), succeeded=True)) == {"forecasts", "gate", "training"}
