"""False rows, splits and real crashes."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from nextclose import Engine
from nextclose.errors import UnreadableFileError
from nextclose.market.prices import Prices
from nextclose.models.baselines import BASELINES
from nextclose.sources.files.reader import read_file
from tests.prices import MARKETS, bars_of, forecast, panel_of, shared, status_of, walk


def scaled(code, factor, rows=slice(-3, None), volume=1.0, **options):
    frame = walk(code, **options)
    frame.iloc[rows] *= [factor] * 4 + [volume]
    return frame


def shifts(frame, name="ABC"):
    return len(panel_of(read_file(frame.to_csv().encode(), f"{name}.csv", MARKETS)).shift_rows)


def assert_same(found, expected):
    np.testing.assert_array_equal(found.values, expected.values)
    np.testing.assert_array_equal(found.returns, expected.returns)


def test_every_shared_case_comes_out_as_expected(open_client, clock):
    def upload(file):
        path = shared(f"cases/{file}")
        return client.post("/v1/forecast/file", files={"file": (path.name, path.read_bytes())}).json()

    def width(made):
        return (made["forecast"][0]["hi_80"] - made["forecast"][0]["lo_80"]) / made["last_close"]

    client = open_client()
    for case in pd.read_csv(shared("cases/expected.csv"), dtype=str, keep_default_na=False).itertuples():
        made = upload(case.file)
        assert made.get("code", "forecast") == case.outcome, case.file
        if case.outcome != "forecast":
            assert "line 301" in made["detail"]
            continue
        if case.like:
            like = upload(case.like)
            assert made["as_of"] == like["as_of"], case.file
            assert float(case.least_width) <= width(made) / width(like) <= float(case.most_width), case.file
        assert case.market in ("", made["market"]), case.file
        assert case.next_date in ("", made["forecast"][0]["date"]), case.file
        assert not (case.notices and made["notices"]), case.file


@pytest.mark.parametrize("code", ["005930", "AAPL", "USD/KRW", "BTC/USD"])
@pytest.mark.parametrize("factor", [100, 0.01, 10, 0.1, 1000, 6])
@pytest.mark.parametrize("columns", [slice(0, 4), [3], [1, 2, 3]])
def test_a_false_row_that_is_undone_leaves_no_trace(code, factor, columns):
    frame = walk(code)
    rows = frame.index[[-70, -4, -2]]
    false = frame.copy()
    false.loc[rows, frame.columns[columns]] *= factor
    for kept in (frame.columns, ["Close"]):
        assert_same(panel_of(bars_of(false[kept], code)), panel_of(bars_of(frame[kept].drop(rows), code)))


@pytest.mark.parametrize("code", ["AAPL", "USD/KRW"])
def test_a_false_last_row_is_refused_whether_or_not_the_next_is_in_the_file(code):
    bars = bars_of(scaled(code, 100, slice(-2, -1)), code)
    for known in (bars, bars[:-1]):
        with pytest.raises(UnreadableFileError, match="no later row confirms"):
            status_of(Prices(known, "file"), date(2025, 6, 27))


def test_a_change_of_unit_that_lasts_is_a_level_shift():
    panel = panel_of(bars_of(scaled("USD/KRW", 100), "USD/KRW"))
    assert (len(panel.shift_rows), np.nanmax(np.abs(panel.returns)) < 0.2) == (1, True)


@pytest.mark.parametrize(
    ("column", "factor"), [("High", 100), ("High", 1.6), ("Low", 0.01), ("Low", 0.5), ("Open", 10)]
)
def test_a_false_high_low_or_open_is_as_if_unknown(column, factor):
    false, unknown = walk("AAPL"), walk("AAPL")
    false.loc["2025-06-27", column] *= factor
    unknown.loc["2025-06-27", "Open":"Low"] = np.nan
    assert_same(panel_of(bars_of(false, "AAPL")), panel_of(bars_of(unknown, "AAPL")))


def test_a_spike_on_heavy_trade_is_real():
    frame = walk("AAPL")
    frame.loc["2025-06-27", ["High", "Volume"]] *= [1.8, 20]
    frame.iloc[-9] = frame["Close"].iloc[-10] * np.array([1.3, 3.2, 1.2, 3, 5000])
    panel = panel_of(bars_of(frame, "AAPL"))
    np.testing.assert_array_equal(panel.values, bars_of(frame).values)
    assert np.isfinite(panel.returns[1:]).all()


@pytest.mark.parametrize(("factor", "volume"), [(2 / 3, 1), (1 / 2, 2), (1 / 4, 12), (1 / 10, 10), (5, 0.2), (20, 3)])
@pytest.mark.parametrize("rows", [slice(-1, None), slice(-30, None)])
def test_a_simple_ratio_made_overnight_is_a_split(factor, volume, rows):
    assert shifts(scaled("AAPL", factor, rows, volume)) == 1


@pytest.mark.parametrize(
    ("code", "opened", "close", "volume"),
    [
        ("AAPL", 0.45, 0.3, 6),  # much of it made during the day
        ("AAPL", 0.95, 0.5, 2),
        ("AAPL", 0.29, 0.29, 6),  # no simple ratio
        ("AAPL", 0.5, 0.5, 40),  # far too much trade
        ("005930", 0.45, 0.3, 6),  # the last days before delisting
        ("122630", 0.8, 0.65, 3),  # a leveraged fund, with no name to say so
    ],
)
def test_a_real_crash_counts(code, opened, close, volume):
    frame = walk(code)
    last, usual = frame["Close"].iloc[-2], frame["Volume"][-20:].median()
    frame.iloc[-1] = [last * opened, last * opened * 1.01, last * close * 0.99, last * close, usual * volume]
    assert np.expm1(panel_of(bars_of(frame, code)).returns[-1]) == pytest.approx(close - 1)


def test_the_files_own_changes_or_adjusted_closes_decide():
    real, odd, halved = walk("AAPL")["Close"], scaled("AAPL", 0.58, volume=30), scaled("AAPL", 0.5)
    assert (shifts(odd), shifts(halved)) == (0, 1)
    for frame, closes, expected in ((odd, real, 1), (halved, halved["Close"], 0)):
        change = closes.pct_change()
        for column in ({"Adj Close": 0.9 * closes}, {"Change": change}, {"Change %": change.map("{:+.2%}".format)}):
            assert shifts(frame.assign(**column)) == expected
    assert shifts(odd.assign(Change=0.001)) == 0  # a column that fits no ordinary day is not believed


@pytest.mark.parametrize(
    ("end", "about", "factor", "limit"),
    [
        ("2025-06-30", {}, 0.78, 0.3),
        ("2025-06-30", {}, 0.64, 0.3),
        ("2015-04-30", {}, 0.78, 0.15),
        ("2025-06-30", {"board": "KONEX"}, 0.78, 0.15),
        ("2025-06-30", {"name": "KODEX 레버리지"}, 0.64, 0.6),
        ("2025-06-30", {"name": "KODEX 200선물인버스2X"}, 0.3, 0.6),
    ],
)
def test_daily_limits_go_by_date_board_and_leverage(end, about, factor, limit):
    bars = bars_of(scaled("005930", factor, end=end)).described(**about)
    assert len(panel_of(bars).shift_rows) == (1 - factor > limit)
    wild = walk(days=60, end=end)[["Close"]].assign(Close=np.resize([1000, 1000 * (1 + 0.99 * limit)], 60))
    (made,) = forecast(BASELINES["naive"], [Prices(bars_of(wild).described(**about), "file")])
    assert made.rows()[0]["hi_95"] == pytest.approx(made.last_close * (1 + limit), rel=1e-5)


def sold_off(halted_days, opened, high, low, close):
    """Halted, and then sold with no daily limit. Its second day opens far lower again."""
    frame = walk(days=400)
    last = frame["Close"].iloc[-halted_days - 4]
    frame.iloc[-halted_days - 3 : -3] = [0, 0, 0, last, 0]
    days = last * np.array([opened, high, low, close]) * [[1], [0.5], [0.48]]
    frame.iloc[-3:] = np.column_stack([days, [1e8] * 3])
    return frame


@pytest.mark.parametrize(
    ("frame", "is_real"),
    [
        (sold_off(3, 0.09, 0.11, 0.06, 0.08), True),
        (sold_off(100, 0.1, 0.1, 0.095, 0.098), True),
        (sold_off(3, 0.1, 0.1, 0.095, 0.098), False),
    ],
)
def test_the_sale_before_a_delisting_is_a_real_loss_and_no_split(tmp_path, frame, is_real):
    with Engine(tmp_path) as engine:
        made = engine.forecast({"240340": frame}, model="naive")["240340"]
        before = frame[frame["Volume"] > 0].index[-4]
        rows = engine.history({"240340": frame}, before, before, model="naive").set_index("date")
    assert ("level_shift" not in [notice.code for notice in made.notices]) == is_real
    assert (made.distribution.lowest[0] < np.log(0.69)) == is_real
    if frame.index[-1] in rows.index:
        assert (rows["actual"][frame.index[-1]] == frame["Close"].iloc[-1]) == is_real
