from datetime import date

import numpy as np
import pytest

from nextclose import Engine
from nextclose.errors import InvalidRequestError, LookAheadError
from nextclose.operations import gate
from nextclose.operations.challengers import judge_challengers
from nextclose.records import decisions
from tests.prices import figures_of, long_table, market_of, walk
from tests.stored import RELEASED_STARTER, copy_model

LONG = walk(days=2600)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("home")) as opened:
        yield opened


def year(made):
    return made.model.trained_until.year


@pytest.mark.parametrize(
    ("day", "trained"), [("2017-01-02", 2016), ("2019-12-27", 2016), ("2019-12-30", 2019), ("2024-12-30", 2024)]
)
def test_a_past_day_and_a_series_that_ends_on_it_get_the_newest_version_that_had_not_seen_it(engine, day, trained):
    (past,), (early,) = engine.forecast(LONG, 20, day).values(), engine.forecast(LONG[:day], 20).values()
    assert (year(past), year(early), early.notices) == (trained, trained, ())
    assert (len(past.dates), past.model.version != RELEASED_STARTER.name) == (20, True)
    np.testing.assert_array_equal(figures_of(past), figures_of(early))


def test_each_series_of_a_batch_gets_its_own_version(open_client, tmp_path):
    client = open_client(source=long_table(tmp_path / "one.parquet", {"005930": LONG}))
    for _ in range(2):  # the second is remembered
        made = client.post("/v1/forecasts", json={"tickers": ["SAMPLE:SP500", "005930"]}).json()["forecasts"]
        assert [(each["model"]["trained_until"], each["notices"]) for each in made] == [
            ("2016-12-30", []),
            ("2024-12-30", []),
        ]
    assert 'nextclose_forecast_cache_total{result="hit"} 2.0' in client.get("/metrics").text


def test_days_before_every_version_are_refused_or_marked(engine):
    with pytest.raises(LookAheadError, match="2016-12-30"):
        engine.forecast(LONG, as_of="2016-06-01")
    (made,) = engine.forecast(LONG[:"2016-06-01"]).values()
    assert [notice.code for notice in made.notices] == ["model_saw_later_days"]


def test_history_and_backtests_change_version_on_the_same_day(engine):
    period = {"start": "2022-12-20", "end": "2023-01-10"}
    rows = engine.history(LONG, **period)
    assert {version[:4]: str(day.date()) for version, day in rows.groupby("model")["as_of"].min().items()} == {
        "2019": "2022-12-20",
        "2022": "2023-01-02",
    }
    tested = engine.backtest(LONG, ["starter"], **period).forecasts.query("model == 'starter'")
    np.testing.assert_allclose(tested["hi_80"], rows["hi_80"], rtol=2e-5)
    assert engine.backtest("SAMPLE:SP500").days[0] == np.datetime64("2016-12-30")


def test_the_released_starter_answers_as_it_did_and_says_that_it_has_ten_steps(engine):
    frame = walk(days=600)
    calm = frame.assign(**{name: 100 * (frame[name] / 50_000) ** 0.02 for name in ("Open", "High", "Low", "Close")})
    frames = {"005930": frame.drop(frame.index[-30:-2]), "BIL": calm[["Close"]].set_axis(walk("BIL", days=600).index)}
    made = engine.forecast(frames, model=RELEASED_STARTER.name)
    assert [each.quantile(0.9)[-1] for each in made.values()] == pytest.approx([38405.9, 99.7702], rel=2e-5)
    with pytest.raises(InvalidRequestError, match="forecasts 10 days ahead"):
        engine.forecast(frame, 11, model=RELEASED_STARTER.name)


@pytest.mark.parametrize("margin", [50, -50])
def test_after_an_upgrade_the_new_starter_challenges_the_old_ones_descendants(open_workspace, tmp_path, home, margin):
    def descendant(day):
        return copy_model(RELEASED_STARTER, home, "scheduled", 500, RELEASED_STARTER.name, trained_until=day)

    workspace = open_workspace(source=long_table(tmp_path / "market.parquet", market_of(20)))
    champion, new = descendant(date(2025, 1, 3)), workspace.registry.choose("starter").version
    decisions.record(workspace.database, decisions.Decision(champion, "", workspace.clock(), True, "", []))
    waiting = descendant(date(2025, 1, 10))
    for _ in range(2):  # it is judged once
        judge_challengers(workspace, gate.Rules(days=20, margin=margin, garch_margin=50, coverage_margin=50))
    _, first, second = decisions.history(workspace.database)
    assert (first.version, first.champion, first.promoted, second.version) == (new, champion, margin > 0, waiting)
    assert ("an upgrade has replaced" in second.reason) == first.promoted
    assert workspace.registry.choose().version == (new if first.promoted else champion)
