"""Other people's forecasts and functions, beside ours."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

import nextclose
from nextclose.errors import InvalidRequestError, UnreadableFileError
from tests.prices import market_of, walk

FRAMES = market_of(3, days=500) | {"AAPL": walk("AAPL", days=500, seed=9, start_price=200)}
KOREAN, START, END = list(FRAMES)[:3], "2025-02-03", "2025-05-30"
FIGURES = ["origins", "pinball", "mae", "rmse", "mape", "direction", "cover50", "cover80", "cover95"]


@pytest.fixture(scope="module")
def garch(engine):
    return engine.history(KOREAN, START, END, "garch", horizon=3)


@pytest.fixture
def points(garch):
    """The outcome, and the last close, with no forecast yet."""
    return garch[["ticker", "as_of", "step", "date", "last_close", "actual"]]


@pytest.fixture
def score(engine):
    def scored(*arguments, **options):
        with warnings.catch_warnings(action="ignore"):
            return engine.score(*arguments, **options)

    return scored


def row(result, name):
    return result.ranking.set_index("model").loc[name]


def codes(result):
    return [each.code for each in result.notices]


def test_our_own_rows_as_a_strangers_have_exactly_our_figures(engine, score, garch):
    result = score(garch.sample(frac=1, random_state=0))
    assert list(result.contenders) == ["your garch", "garch", "naive", "starter", "har"]
    for same in (row(result, "garch"), row(engine.backtest(KOREAN, "garch", START, END, horizon=3), "garch")):
        pd.testing.assert_series_equal(
            row(result, "your garch")[FIGURES], same[FIGURES], check_exact=True, check_names=False
        )
    assert (row(result, "your garch")["garch_verdict"], codes(result)) == ("can't tell", [])
    # A history's versions take turns as one model.
    across = score(engine.history(KOREAN, "2024-12-20", "2025-01-10", step=2))
    assert (row(across, "yours")["vs_starter"], across.heading[-10:]) == (pytest.approx(0, abs=1e-3), "at step 2.")


def test_every_way_to_write_the_rows_is_the_same(score, garch, tmp_path):
    rows = garch[["ticker", "as_of", "step", "date", "close", "lo_80", "hi_80"]]
    expected = score(rows).ranking[["model", *FIGURES]]
    assert expected["cover95"].isna().all()
    text = rows.to_csv(index=False, sep=";", decimal=",", date_format="%Y/%m/%d")
    (file := tmp_path / "mine.csv").write_text(f"My forecasts\n\n{text.upper()};;\n", "utf-16")
    rows.to_parquet(tmp_path / "mine.parquet")
    for written in (
        file,
        tmp_path / "mine.parquet",
        rows.drop(columns="date").assign(ticker=rows["ticker"].astype(int)),
        rows.drop(columns="step").set_index(["ticker", "as_of"]),
        rows.drop(columns="as_of"),
        rows.rename(columns={"close": "q0.5", "lo_80": "q0.1", "hi_80": "q0.90"}),
        pd.concat([rows, rows[:50]]),
    ):
        pd.testing.assert_frame_equal(score(written).ranking[["model", *FIGURES]], expected)


@pytest.mark.parametrize("form", ["dates", "numbers", "logs"])
def test_a_cross_validation_frame(score, garch, form):
    frame = garch.rename(columns={"ticker": "unique_id", "as_of": "cutoff", "date": "ds", "actual": "y"})
    named = {"close": "NHITS-median", "lo_80": "NHITS-lo-80.0", "hi_80": "NHITS-hi-80.0", "last_close": "Naive"}
    frame = frame[["unique_id", "ds", "cutoff", "y", *named]].rename(columns=named)
    if form == "numbers":
        frame[["ds", "cutoff"]] = frame[["ds", "cutoff"]].apply(FRAMES[KOREAN[0]].index.get_indexer) - 100
    elif form == "logs":
        frame.iloc[:, 3:] = np.log(frame.iloc[:, 3:])
    result = score(frame)
    assert result.unmatched.empty
    assert row(result, "NHITS")["pinball"] == pytest.approx(row(result, "garch")["pinball"], rel=1e-9)
    assert (np.isnan(row(result, "Naive")["pinball"]), row(result, "Naive")["vs_naive"]) == (
        True,
        pytest.approx(0, abs=0.01),
    )
    assert any("Naive against garch" in each and "absolute error" in each for each in result.verdicts())


def test_what_cannot_be_matched_is_reported_and_no_model_is_scored_on_it(engine, score, points):
    mine = points.drop(columns="date").assign(close=points["last_close"], model="a")
    faults = {
        "unknown_ticker": {"ticker": "999990"},
        "no_close": {"as_of": pd.Timestamp("2030-01-02")},
        "too_little_history": {"as_of": FRAMES[KOREAN[0]].index[3]},
        "not_a_step": {"step": 21},
        "no_outcome": {"as_of": pd.Timestamp("2025-06-30")},
        "no_number": {"close": np.nan},
        "other_prices": {"actual": 1.0},
    }
    for place, changes in enumerate(faults.values()):
        mine.loc[3 * place, list(changes)] = list(changes.values())
    other = points.drop(columns="date").assign(close=points["last_close"], model="b")
    given = pd.concat([mine, other, other[-1:].assign(close=40_000.0)], ignore_index=True)
    with pytest.warns(nextclose.NextcloseWarning) as warned:
        result = engine.score(given)
    assert any("rows are not scored" in str(each.message) for each in warned)
    assert result.unmatched["reason"].value_counts().to_dict() == dict.fromkeys(faults, 1) | {
        "not_in_all": 7,
        "twice": 3,
    }
    assert result.unmatched["row"][:7].tolist() == list(range(0, 21, 3))
    assert set(result.forecasts.groupby("model").size()) == {len(points) - 8}
    assert row(result, "a")["mae"] == pytest.approx(row(result, "naive")["mae"], rel=1e-4)
    for wrong, words in (
        (points.assign(close=0.001), "undo any scaling"),
        (points.assign(close=1.0, actual=0.9 * points["actual"]), "pass the prices"),
        (points, "need the columns"),
        (points.assign(lo_80=1.0), "no median"),
        (points.assign(close=1.0).drop(columns=["as_of", "step"]), "column as_of"),
        ([1, 2], "not a list"),
    ):
        with pytest.raises(InvalidRequestError, match=words):
            score(wrong)


def test_it_warns_of_look_ahead_and_of_a_copy_of_the_last_close(score, garch, points):
    noise = np.exp(0.03 * np.random.default_rng(0).standard_normal(len(points)))
    lagging = points.groupby(["ticker", "step"])["last_close"].transform(lambda closes: closes.ewm(alpha=0.5).mean())
    assert codes(score(points.assign(close=points["actual"] * noise))) == ["too_good"]
    assert codes(score(points.assign(close=points["last_close"]))) == ["repeats_last_close"]
    assert codes(result := score(points.assign(close=lagging))) == ["repeats_last_close"]
    assert row(result, "yours")["naive_verdict"] == "worse"
    assert codes(result := score(points.assign(close=points["last_close"] * noise)[:60])) == []
    assert row(result, "yours")["naive_verdict"] == "can't tell"


def test_a_lone_series_before_the_starters_time_with_a_report(score, tmp_path, cli):
    frame = walk(end="2015-06-30")
    mine = pd.DataFrame(
        {"as_of": frame.index[-61:-1], "date": frame.index[-60:], "close": frame["Close"][-61:-1].to_numpy()}
    )
    result = score(mine.assign(model="<b>$_x$"), frame, report=tmp_path / "report")
    assert list(result.contenders) == ["<b>$_x$", "garch", "naive"]
    page = (tmp_path / "report/index.html").read_text("utf-8")
    assert ("a day late" in page, "<b>" in page) == (True, False)
    mine.to_csv(tmp_path / "mine.csv")
    frame.to_csv(tmp_path / "005930.csv")
    assert "a day late" in cli("score", tmp_path / "mine.csv", "--prices", tmp_path / "005930.csv").out


def test_a_function_sees_only_each_origins_past(engine):
    seen = []

    def drifting(prices, horizon):
        seen.append((prices["date"].max(), set(prices["ticker"])))
        last = prices.groupby("ticker")["close"].last().reset_index()
        prices["close"] = 0.0  # which is its own copy
        return last.merge(pd.DataFrame({"step": range(1, horizon + 1)}), how="cross")

    with pytest.warns(nextclose.NextcloseWarning, match="a day late"):
        result = engine.backtest(list(FRAMES), [drifting, "har"], "2025-05-19", END, horizon=2)
    for market, ranked in result.ranking.set_index("model").groupby("market"):
        assert ranked["mae"]["drifting"] == pytest.approx(ranked["mae"]["naive"], rel=1e-4), market
    rows = result.forecasts.query("model == 'drifting'")
    assert seen == [
        (day, own) for own in (set(KOREAN), {"AAPL"}) for day in rows["as_of"][rows["ticker"].isin(own)].unique()
    ]


def test_a_functions_failure_names_the_origin(engine):
    def fragile(prices, horizon):
        return pd.DataFrame({"step": [1], "close": [1 // (prices["date"].max().day != 21) * 200]})

    with pytest.raises(InvalidRequestError, match="fragile failed as of 2025-05-21, with ZeroDivisionError") as failure:
        engine.backtest("AAPL", fragile, "2025-05-19", END)
    assert isinstance(failure.value.__cause__, ZeroDivisionError)
    with pytest.raises(InvalidRequestError, match=re.escape("or a function f(prices, horizon)")):
        engine.backtest("AAPL", [object()])


def test_a_price_split_by_its_comma_and_a_market_with_no_prices_are_refused(score, garch, tmp_path):
    (file := tmp_path / "mine.csv").write_text(f"ticker,as_of,step,close\n{KOREAN[0]},{START},1,70,500\n")
    with pytest.raises(UnreadableFileError, match="line 2 has more cells"):
        score(file)
    with pytest.raises(InvalidRequestError, match="market describes your own prices"):
        score(garch, market="US")
