import json
from dataclasses import dataclass
from datetime import UTC, date, datetime

import numpy as np
import psutil
import pytest
from sqlalchemy import select

from nextclose.app.schedule.jobs import MOST_WAITING, Schedule, check_health, cron
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Card
from nextclose.models.registry import STARTER
from nextclose.records import decisions, runs, tables
from nextclose.refusals import InvalidRequest, TooLittleHistory
from nextclose.training import gate
from nextclose.training.promotion import Promotions
from tests.models import copy_model
from tests.prices import history, long_table, market_of
from tests.servers import NEXTCLOSE, environment, eventually, running


@dataclass
class Stretched:
    """GARCH with its bands scaled in one market."""

    card: Card
    factor: float = 1.0
    market: str = "US"

    def quantiles(self, origins):
        parts = [
            BASELINES["garch"].quantiles([each])
            * (self.factor if each.history.ticker.market.name == self.market else 1)
            for each in origins
        ]
        return np.concatenate(parts)


@pytest.fixture(scope="module")
def reference():
    return [history(code, seed=seed, days=400) for seed in range(20) for code in (f"{seed:05d}0", f"X{chr(65 + seed)}")]


@pytest.fixture
def source(tmp_path):
    return long_table(tmp_path / "market.parquet", market_of(20, days=400))


def seen_until(day):
    return Card(name="any", version=str(day), description="", trained_until=day)


def test_the_gate_needs_every_market_and_enough_unseen_days(reference, clock):
    def judge(factor, seen=date(2025, 1, 31), stocks=reference):
        return gate.judge(
            Stretched(seen_until(seen), factor), Stretched(seen_until(date(2024, 1, 2))), stocks, ["KRX", "US"], clock()
        )

    assert judge(1.0).promoted
    narrow = judge(0.6)
    assert not narrow.promoted
    assert all(
        fault in narrow.reason for fault in ("more loss than champion", "more loss than garch", "US: its 80% band")
    )
    assert "KRX" not in narrow.reason
    for too_few in ({"seen": date(2025, 4, 30)}, {"stocks": reference[:-1]}):
        with pytest.raises(TooLittleHistory):
            judge(1.0, **too_few)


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
    assert {card.version for card in workspace.registry.stored()} == {own, waiting, *promoted[1:]}
    assert decisions.promoted(workspace.database) == [*promoted[:0:-1], own]


def test_the_schedule_trains_judges_promotes_and_makes_up_missed_runs_once(
    open_workspace, source, tiny_starter, clock, home
):
    workspace = open_workspace(source=source, starter=tiny_starter, watchlist="KRX:2")
    schedule = Schedule(
        workspace, gate.Rules(days=20, margin=50, garch_margin=50, coverage_margin=50, fewest_tickers=1)
    )

    def jobs_at(moment):
        def listed():
            with workspace.database.begin() as connection:
                return list(connection.scalars(select(tables.runs.c.job).order_by(tables.runs.c.id)))

        clock.set(moment)
        before = len(listed())
        assert schedule.tick() == []
        return listed()[before:]

    assert jobs_at("2025-03-04 12:00") == ["forecasts", "gate", "training"]
    (challenger,) = workspace.registry.stored()
    assert (challenger.name, challenger.trained_until) == ("scheduled", date(2025, 3, 4))
    assert jobs_at("2025-03-05 11:29") == []
    assert jobs_at("2025-03-05 11:30") == ["forecasts", "gate"]
    assert workspace.registry.choose().name == "starter"

    clock.set("2025-06-03 12:00")
    with pytest.raises(InvalidRequest, match="2025-03-05"):
        check_health(workspace)
    for _ in range(MOST_WAITING):
        copy_model(tiny_starter, home, "scheduled", trained_until=date(2025, 6, 2))
    assert jobs_at("2025-06-03 12:00") == ["forecasts", "gate", "training"]
    assert jobs_at("2025-06-03 12:01") == []
    assert workspace.registry.choose().version == challenger.version
    assert len(workspace.registry.stored()) == 1 + MOST_WAITING
    assert "2025-06-03" in check_health(workspace)


def test_a_killed_run_takes_its_trainer_and_its_lock_with_it(open_workspace, source, home):
    workspace = open_workspace(source=source)
    with running(
        [NEXTCLOSE, "schedule", "--once"], environment(home=home, source=source, watchlist="KRX:2")
    ) as process:

        def trainers():
            return [
                child for child in psutil.Process(process.pid).children() if "spawn_main" in " ".join(child.cmdline())
            ]

        (trainer,) = eventually(trainers)
        process.kill()
        process.wait()
    assert eventually(lambda: not trainer.is_running() or trainer.status() == "zombie", 20)
    with runs.exclusive(workspace.database, home):
        runs.start(workspace.database, "forecasts", datetime.now(UTC))
    assert list(runs.latest(workspace.database, succeeded=False)) == ["training"]
    assert workspace.registry.stored() == []


def test_an_outage_fails_the_run_and_every_job_is_still_tried(provider, open_workspace, tiny_starter, home):
    for _ in range(MOST_WAITING):
        copy_model(STARTER, home, "scheduled", trained_until=date(2025, 6, 2))
    workspace = open_workspace(watchlist="KOSPI:5", starter=tiny_starter)
    (failure,) = Schedule(workspace).once()
    assert failure.startswith("forecasts: The provider listings is failing")
    assert set(runs.latest(workspace.database, succeeded=True)) == {"gate", "training"}


@pytest.mark.parametrize(("weekday", "expected"), [("0", "Sun"), ("7", "Sun"), ("sat", "Sat"), ("1-2", "Mon")])
def test_cron_counts_weekdays_as_cron_does(weekday, expected):
    assert f"{cron(f'0 3 * * {weekday}').get_next_fire_time(None, datetime(2025, 7, 3, tzinfo=UTC)):%a}" == expected
