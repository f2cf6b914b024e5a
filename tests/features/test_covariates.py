import json

import numpy as np
import pandas as pd
import pytest

from nextclose import Engine
from nextclose.errors import InvalidRequestError, MissingInputError, NextcloseWarning
from nextclose.models.config import configure
from nextclose.training.run import train
from tests.conftest import TINY
from tests.prices import figures_of, walk
from tests.stored import copy_model

LAST = "2025-06-16"  # ten rows with no close follow it


def table(seed=0, days=1200):
    """Tomorrow follows today's `foreign_net`, and a day of `earnings` is five times as wild."""
    random, dates = np.random.default_rng(seed), walk(days=days).index
    flow, earnings = random.normal(size=days), random.random(days) < 0.1
    moves = 0.005 * random.normal(size=days) * np.where(earnings, 5, 1) + 0.01 * np.roll(flow, 1)
    frame = pd.DataFrame(
        {"Close": 1e4 * np.exp(moves.cumsum()), "foreign_net": 1e9 * flow, "earnings": earnings}, dates
    )
    frame.loc[frame.index > LAST, ["Close", "foreign_net"]] = np.nan
    return frame.round(2)


FRAME = table()
SMALL = TINY | {"head_width": 16, "epochs": 12, "learning_rate": 0.02}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("own")) as opened:
        frames = {f"00000{seed}": table(seed) for seed in range(1, 5)}
        opened.train(frames, "mine", until="2025-03-31", past="foreign_net", known=["earnings"], **SMALL)
        yield opened


@pytest.fixture
def home(engine):
    return engine._workspace.settings.home


def forecast(engine, data, **options):
    (made,) = engine.forecast(data, model="mine", **options).values()
    return made


def changed(day, **values):
    frame = FRAME.copy()
    for column, value in values.items():
        frame.loc[day, column] = value
    return frame


def test_both_kinds_of_column_are_learned_and_named(engine, cli):
    buying, selling = (forecast(engine, changed(LAST, foreign_net=size)) for size in (2e9, -2e9))
    assert np.log(buying.quantile(0.5) / selling.quantile(0.5))[0] == pytest.approx(0.04, abs=0.015)
    quiet, news = (forecast(engine, changed("2025-06-17", earnings=flag)) for flag in (False, True))
    assert news.to_frame()["volatility"][0] > 2 * quiet.to_frame()["volatility"][0]
    assert (str(news.as_of), news.notices, news.model.columns) == (LAST, (), ("foreign_net", "earnings"))
    assert "column earnings, known ahead" in cli("models", "show", "mine").out
    assert "reads prices alone" in cli("models", "promote", "mine", "--force").err


def test_a_past_column_is_not_read_after_the_origin(engine):
    later = changed(slice("2025-05-21", None), foreign_net=9e9)
    usual = forecast(engine, FRAME, as_of="2025-05-20")
    np.testing.assert_array_equal(figures_of(forecast(engine, later, as_of="2025-05-20")), figures_of(usual))
    rows = engine.history(later, "2025-05-20", "2025-05-20", "mine")
    np.testing.assert_allclose(rows["hi_80"], usual.quantile(0.9), rtol=2e-5)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (FRAME.drop(columns="foreign_net"), "reads the column foreign_net, which"),
        ("SAMPLE:SP500", "foreign_net and the column earnings"),
        (changed(LAST, foreign_net=np.nan), f"foreign_net, and UNNAMED has no number in it for {LAST}"),
        (FRAME[:-3], "earnings, and UNNAMED has no number in it for 2025-06-26.*rows with a date and no close"),
    ],
    ids=["column", "ticker", "last value", "days ahead"],
)
def test_a_forecast_without_them_is_refused_by_name(engine, data, cause):
    with pytest.raises(MissingInputError, match=cause):
        forecast(engine, data)


def test_only_the_days_of_the_horizon_are_needed(engine):
    assert len(forecast(engine, FRAME[:-3], horizon=7).dates) == 7
    assert str(engine.history(FRAME[:-3], "2025-06-02", model="mine")["as_of"].max().date()) == "2025-06-11"


def test_every_way_in_gives_the_same_forecast(engine, cli, open_client, tmp_path):
    expected = pytest.approx(forecast(engine, {"005930": FRAME}).quantile(0.9).tolist(), rel=2e-5)
    saved = FRAME.rename(columns={"foreign_net": "Foreign Net", "earnings": "EARNINGS"})
    saved.to_csv(text := tmp_path / "005930.csv", sep=";", decimal=",")
    saved.to_excel(workbook := tmp_path / "005930.xlsx")
    saved.assign(Ticker="005930").reset_index().to_parquet(long := tmp_path / "long.parquet")
    made = json.loads(cli("forecast", text, workbook, long, "--model", "mine", "--format", "json").out)["forecasts"]

    client = open_client(source=long)
    bars = [
        {"date": f"{day:%F}", "columns": row.drop("Close").dropna().astype(float).to_dict()}
        | ({} if pd.isna(row["Close"]) else {"close": row["Close"]})
        for day, row in FRAME.iterrows()
    ]
    for body in ({}, {"bars": bars}):
        made.append(client.post("/v1/forecast", json={"ticker": "005930", "model": "mine"} | body).json())
    upload = {"file": (text.name, text.read_bytes())}
    made.append(client.post("/v1/forecast/file", files=upload, data={"model": "mine"}).json())
    assert [[row["hi_80"] for row in each["forecast"]] for each in made] == [expected] * 6
    assert client.get("/v1/forecast/history?ticker=005930&model=mine").json()["summary"]["vs_garch"] > 3
    assert client.get("/v1/forecast?ticker=SAMPLE:SP500&model=mine").json()["code"] == "missing_input"


def test_a_backtest_compares_with_and_without(cli, tmp_path):
    FRAME.to_csv(path := tmp_path / "005930.csv")
    (config := tmp_path / "small.toml").write_text("".join(f"{k} = {str(v).lower()}\n" for k, v in SMALL.items()))
    printed = cli("backtest", path, "--past", "foreign_net", "--config", config, "--horizon", 1).out
    assert "lstm+foreign_net against lstm: better" in printed


def test_fine_tuning_adds_a_column_and_can_go_back_to_the_parents_answers(engine, home, tiny):
    copy_model(tiny, home, "parent")
    settings = {"known": "earnings", "learning_rate": 0.05, "epochs": 0.2, "parent_share": 0.99999}
    train(engine._workspace, FRAME[:"2024-06-28"], configure(**settings), "child", fine_tune="parent")
    (parent,), (child,) = (
        engine.forecast(FRAME[["Close", "earnings"]], model=name).values() for name in ("parent", "child")
    )
    assert (parent.model.columns, child.model.columns) == ((), ("earnings",))
    np.testing.assert_allclose(child.quantile(0.9), parent.quantile(0.9), rtol=2e-5)


def test_columns_that_cannot_be_learned_from_are_refused(cli, tmp_path):
    FRAME.assign(earnings=FRAME["earnings"].map({True: 1})).to_csv(path := tmp_path / "005930.csv")
    assert "write 0" in cli("train", path, "--known", "earnings").err
    assert "No series has numbers in a column foreign" in cli("train", path, "--past", "foreign").err
    for settings, cause in [({"known": "close"}, "not known ahead"), ({"past": "a_1", "known": "A 1"}, "once")]:
        with pytest.raises(InvalidRequestError, match=cause):
            configure(**settings)


def test_a_series_without_the_column_is_refused_before_training(engine):
    frames, stages = {"000010": FRAME, "000020": FRAME[["Close"]]}, set()
    with pytest.raises(MissingInputError, match="000020"):
        train(engine._workspace, frames, configure(known="earnings"), progress=lambda stage, *_: stages.add(stage))
    assert "Training" not in stages


def test_a_history_leaves_out_only_the_series_without_the_column(engine):
    with pytest.warns(NextcloseWarning, match="000020.*foreign_net"):
        rows = engine.history({"000010": FRAME, "000020": FRAME[["Close"]]}, "2025-06-10", model="mine")
    assert set(rows["ticker"]) == {"000010"}


def test_bars_with_no_close_at_all_are_refused(open_client):
    bars = [{"date": f"{day:%F}", "columns": {"earnings": 1, "foreign_net": 2}} for day in FRAME.index[-30:]]
    reply = open_client().post("/v1/forecast", json={"ticker": "005930", "model": "mine", "bars": bars})
    assert "no rows with a closing price" in reply.json()["detail"]
