"""Days that pandas or a spreadsheet filled in."""

import numpy as np
import pandas as pd
import pytest

from nextclose import Engine
from nextclose.errors import UnreadableFileError
from tests.prices import walk

FILLS = {
    "ffill": lambda frame: frame.ffill(),
    "bfill": lambda frame: frame.bfill(),
    "linear": lambda frame: frame.interpolate(),
    "time": lambda frame: frame.interpolate("time"),
    "rounded": lambda frame: frame.interpolate().round(2),
    "curved": lambda frame: frame.interpolate("pchip"),
    "no volume": lambda frame: frame.fillna({"Volume": 0}).ffill(),
}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("home")) as opened:
        yield opened


def assert_same(engine, name, filled, unfilled):
    found, expected = (engine.forecast({name: each}, model="naive")[name] for each in (filled, unfilled))
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert (found.market, found.notices) == (expected.market, expected.notices)
    pd.testing.assert_frame_equal(*(engine.prices({name: each}) for each in (filled, unfilled)))


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("frequency", ["B", "D"])
@pytest.mark.parametrize("code", ["005930", "AAPL"])
def test_filled_days_off_change_nothing(engine, code, frequency, fill):
    for frame in (whole := walk(code, start_price=300), whole[["Close"]]):
        assert_same(engine, code, FILLS[fill](frame.asfreq(frequency)), frame)


@pytest.mark.parametrize("fill", ["ffill", "bfill", "linear"])
@pytest.mark.parametrize("frequency", ["B", "D"])
def test_a_filled_series_with_no_name_keeps_its_market_and_its_missing_days(engine, frequency, fill):
    frame = walk().drop(["2025-06-11", "2025-06-12", "2025-06-20"])
    assert_same(engine, "my prices", FILLS[fill](frame.asfreq(frequency)), frame)


def test_two_markets_joined_and_filled_keep_their_own_days(engine):
    closes = {code: walk(code)["Close"]["2024-01-02":] for code in ("005930", "AAPL", "BTC/USD")}
    joined = pd.DataFrame(closes).dropna(subset="BTC/USD").ffill().dropna()
    found = engine.prices(joined).groupby("ticker")["date"]
    for code, own in closes.items():
        np.testing.assert_array_equal(found.get_group(code), own[joined.index[0] :].index)


def test_a_week_from_sunday_to_thursday_is_kept(engine):
    frame = walk("USD/KRW", end="2025-06-27").shift(-1, freq="D")
    assert_same(engine, "2222.SR", frame.asfreq("D").ffill(), frame)


def test_a_crash_that_adjusted_closes_spread_over_a_weekend_is_still_real(engine):
    frame = walk("AAPL")
    frame.loc["2025-06-23":, "Open":"Close"] *= 0.7
    frame["Adj Close"] = 0.9 * frame["Close"]
    assert_same(engine, "AAPL", frame.asfreq("D").interpolate(), frame)


def test_weekly_rows_filled_to_days_are_still_weekly(engine):
    with pytest.raises(UnreadableFileError, match="weekly"):
        engine.forecast({"AAPL": walk("AAPL").resample("W-FRI").last().asfreq("B").ffill()})
