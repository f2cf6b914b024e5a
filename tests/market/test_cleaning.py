from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from nextclose.bands import PRICE_LEVELS
from nextclose.errors import NextcloseError, NotTradingError, TooLittleHistoryError
from nextclose.forecasting.results import Forecast
from nextclose.market.prices import Prices
from nextclose.models import bundle
from nextclose.models.baselines import BASELINES
from tests.prices import bars_of, forecast, panel_of, read_path, shared, status_of, walk
from tests.stored import NEWEST_STARTER

PRICES = ["Open", "High", "Low", "Close"]


@pytest.fixture(scope="module")
def starter():
    return bundle.load(NEWEST_STARTER)


def of(frame, code="005930", **known):
    return Prices(bars_of(frame, code), "file", **known)


def codes(known):
    return [notice.code for notice in known.notices]


def idle(frame, rows, halted):
    """Days with no trade, as Naver writes them."""
    frame, close = frame.copy(), frame["Close"].iloc[rows.start - 1]
    frame.iloc[rows] = [0, 0, 0, close, 0] if halted else [close] * 4 + [0]
    return frame


def test_an_unadjusted_split_of_kt_hardly_moves_the_bands(starter):
    bars = read_path(shared("data/030200.csv"))
    split = replace(bars, values=bars.values.copy())
    split.values[:4, :-4] *= 5
    for model in (starter, BASELINES["garch"]):
        usual, broken = forecast(model, [Prices(bars, "file"), Prices(split, "file")])
        widths = [each.quantile(0.9) - each.quantile(0.1) for each in (usual, broken)]
        assert np.abs(widths[1] / widths[0] - 1).max() < 0.2
        assert "2024-11-19" in next(notice.message for notice in broken.notices if notice.code == "level_shift")


def test_apples_real_fall_stays_a_return():
    bars = read_path(shared("formats/stooq_aapl_us_d.csv")).until(date(2000, 9, 29))
    assert np.expm1(panel_of(bars).returns[-1]) == pytest.approx(-0.52, abs=0.005)
    bars.values[[0, 1, 2, 4]] = np.nan
    assert np.isfinite(panel_of(bars).returns[-1])


@pytest.mark.parametrize(("code", "factor"), [("005930", 1.28), ("USD/KRW", 1.2), ("AAPL", 1.6), ("BTC/USD", 4)])
def test_a_jump_that_reverses_stays_two_returns(code, factor):
    frame = walk(code)
    frame.iloc[-5:-2, :4] = np.outer([1, factor, 1], frame.iloc[-6, :4])
    assert panel_of(bars_of(frame, code)).returns[-4:-2] == pytest.approx(np.log([factor, 1 / factor]))


def test_a_us_split_is_told_by_its_quiet_volume():
    frame = walk("AAPL")
    frame.iloc[-3:] *= [0.5, 0.5, 0.5, 0.5, 2]
    assert panel_of(bars_of(frame, "AAPL")).shift_rows.tolist() == [len(frame) - 3]


def test_the_false_saturday_is_left_out():
    known = status_of(Prices(read_path(shared("formats/investing_en_AAPL.csv")), "file"), date(2016, 3, 1))
    assert np.nanmax(np.abs(known.panel.returns)) < 0.1
    assert [(notice.code, "2016-02-27" in notice.message) for notice in known.notices] == [("rows_left_out", True)]


def test_a_halt_is_refused_on_the_day_and_left_out_afterwards():
    frame = idle(walk(), slice(-8, -5), halted=True)
    with pytest.raises(NotTradingError, match="halted on"):
        status_of(of(frame), frame.index[-8].date())
    panel = status_of(of(frame)).panel
    assert len(panel.dates) == len(frame) - 3
    assert panel.skipped[-5] == 3


def test_a_thin_stock_that_missed_days_is_forecast_and_a_liquid_or_frozen_one_is_not():
    thin = walk().assign(Volume=300.0)
    known = status_of(of(idle(thin, slice(-3, None), halted=False)))
    assert (known.day, codes(known)) == (date(2025, 6, 30), ["no_trade"])
    assert codes(status_of(of(idle(walk(), slice(-1, None), halted=False)))) == ["no_trade"]
    frozen = idle(thin, slice(-15, None), halted=False)
    for frame in (idle(walk(), slice(-2, None), halted=False), frozen, frozen[["Close"]]):
        with pytest.raises(NotTradingError):
            status_of(of(frame))


def test_rows_that_end_early_are_a_delisting_only_where_the_source_goes_on():
    frame = walk(end="2025-03-31")
    assert status_of(of(frame)).day == date(2025, 3, 31)
    with pytest.raises(NotTradingError, match="delisted"):
        status_of(of(frame, complete_to=date(2025, 6, 30)))
    with pytest.raises(NotTradingError, match="delisted"):
        status_of(of(frame.reindex(walk().index), complete_to=date(2025, 6, 30)))


def test_a_past_day_that_a_liquid_stock_lacks_is_no_day_without_trade():
    known = status_of(of(walk().drop(["2025-06-10", "2025-06-11"]), complete_to=date(2025, 6, 30)), date(2025, 6, 11))
    assert (known.day, codes(known)) == (date(2025, 6, 9), [])


def test_zeros_mean_nothing_in_a_fund_that_has_no_volume_or_a_row_that_has_a_new_close():
    price = walk("AAPL", start_price=1)["Close"]
    fund = pd.DataFrame(dict.fromkeys(PRICES, price)).assign(Volume=0.0)
    assert (price.diff() == 0).sum() > 50
    assert len(panel_of(bars_of(fund, "VABCX")).dates) == len(fund)
    for code in ("AAPL", "005930"):
        frame = walk(code)
        frame.iloc[-1, [0, 1, 2, 4]] = 0
        assert status_of(of(frame, code)).panel.close[-1] == frame["Close"].iloc[-1]


def test_an_empty_last_row_is_not_the_last_close():
    frame = walk()
    frame.iloc[-1, 3] = np.nan
    known = status_of(of(frame))
    assert (known.day, codes(known)) == (date(2025, 6, 27), ["rows_left_out"])


def test_twenty_days_are_needed():
    assert codes(status_of(of(walk(days=20)))) == ["short_history"]
    with pytest.raises(TooLittleHistoryError, match="19 traded days"):
        status_of(of(walk(days=19)))


def test_krx_bands_stay_within_the_daily_limit():
    frame = walk(days=60)[["Close"]].assign(Close=np.resize([1000.0, 1290.0], 60))
    (made,) = forecast(BASELINES["naive"], [of(frame)])
    assert made.rows()[0]["hi_95"] == 1677
    assert made.rows()[0]["lo_95"] == 903


@st.composite
def damaged(draw):
    code = draw(st.sampled_from(["005930", "AAPL", "BTC/USD"]))
    frame = walk(code, days=draw(st.integers(1, 120)), seed=draw(st.integers(0, 99)))
    oddities = st.sampled_from([0.0, -1.0, np.nan, np.inf, 1e-300, 1e300, 1e-9, 1e12, 5.0, 50_000.0])
    for _ in range(draw(st.integers(0, 6))):
        start = draw(st.integers(0, len(frame) - 1))
        columns = draw(st.sampled_from([[0], [1], [2], [3], [4], [0, 1, 2, 4], [0, 1, 2, 3]]))
        frame.iloc[start : start + draw(st.sampled_from([1, 3, 200])), columns] = draw(oddities)
    for _ in range(draw(st.integers(0, 4))):  # false rows and splits
        start = draw(st.integers(0, len(frame) - 1))
        frame.iloc[start : start + draw(st.sampled_from([1, 2, 200])), :4] *= draw(st.sampled_from([0.01, 0.5, 5, 10]))
    return bars_of(frame, code)


@given(damaged(), st.sampled_from(["starter", *BASELINES]))
def test_any_table_gives_ordered_finite_bands_or_a_named_refusal(starter, bars, name):
    (made,) = forecast(BASELINES.get(name, starter), [Prices(bars, "file")])
    if isinstance(made, NextcloseError):
        assert made.code in ("not_trading", "too_little_history", "unreadable_file")
        return
    rows = pd.DataFrame(made.rows())
    ladder = rows[["lo_95", "lo_80", "lo_50", "close", "hi_50", "hi_80", "hi_95"]].to_numpy()
    assert np.isfinite(ladder).all()
    assert (ladder > 0).all()
    assert (np.diff(ladder) >= 0).all()
    assert rows["prob_up"].between(0, 1).all()


@given(damaged(), st.integers(0, 119))
def test_cleaning_never_looks_ahead(bars, row):
    whole = panel_of(bars)
    assume(len(whole.dates))
    day = whole.dates[row % len(whole.dates)].item()
    first, afterwards = panel_of(bars.until(day)), whole.until(day)
    for part in ("dates", "returns", "skipped", "is_shift", "values"):
        np.testing.assert_array_equal(getattr(first, part), getattr(afterwards, part))


@given(st.integers(0, 99), st.floats(1e-6, 1e6), st.sampled_from(["starter", "naive", "wma"]))
def test_multiplying_the_prices_multiplies_the_forecast(starter, seed, factor, name):
    frame = walk(seed=seed, days=150)
    scaled = frame.assign(**{column: frame[column] * factor for column in PRICES})
    usual, other = forecast(BASELINES.get(name, starter), [of(frame), of(scaled)])
    assert isinstance(other, Forecast)
    np.testing.assert_allclose(other.to_frame()[[*PRICE_LEVELS]], factor * usual.to_frame()[[*PRICE_LEVELS]], rtol=2e-5)


@given(st.lists(damaged(), min_size=2, max_size=4), st.sampled_from(["starter", *BASELINES]))
def test_a_stock_alone_equals_that_stock_in_a_batch(starter, series, name):
    def said(made):
        return repr(made) if isinstance(made, NextcloseError) else (made.rows(), made.usual_volatility, made.notices)

    model, prices = BASELINES.get(name, starter), [Prices(bars, "file") for bars in series]
    assert list(map(said, forecast(model, prices))) == [said(*forecast(model, [each])) for each in prices]
