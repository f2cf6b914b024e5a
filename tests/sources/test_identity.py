"""Which market a file is, and on which days its rows fall."""

import holidays
import numpy as np
import pandas as pd
import pytest

from nextclose.errors import UnreadableFileError
from nextclose.sources.files.reader import read_file
from tests.prices import MARKETS, walk


def read(frame, name, stated=None):
    return read_file(frame.to_csv().encode(), name, MARKETS, stated and MARKETS[stated])


def abroad(exchange, days, end):
    """Prices on the calendar of a market that nextclose does not know."""
    frame = walk("USD/KRW", days=days, end=end, start_price=40)
    closed = holidays.financial_holidays(exchange, years=range(2020, 2026))
    return frame[[day not in closed for day in frame.index.date]]


CHEAP = {"start_price": 150}


@pytest.mark.parametrize(
    ("frame", "name", "code", "market", "currency"),
    [
        (walk(), "fdr_005930.csv", "005930", "KRX", "KRW"),
        (walk(days=22, end="2025-07-31"), "005930.csv", "005930", "KRX", "KRW"),
        (walk(), "kt.csv", "KT", "KRX", "KRW"),
        (walk(), "KT.csv", "KT", "KRX", "KRW"),
        (walk(**CHEAP), "000660.csv", "000660", "KRX", "KRW"),
        (walk(), "20250630_005930.csv", "005930", "KRX", "KRW"),
        (walk("AAPL"), "AAPL_250630.csv", "AAPL_250630", "US", "USD"),
        (walk("AAPL"), "AAPL_20250117_153045.csv", "AAPL", "US", "USD"),
        (walk("AAPL"), "aapl_20250117_153045.csv", "AAPL_153045", "US", "USD"),
        (walk("AAPL", days=21, end="2025-03-31"), "AAPL_2024Q4 (1).csv", "AAPL", "US", "USD"),
        (walk("AAPL", days=21, end="2025-03-31"), "prices.csv", "PRICES", "OTHER", None),
        (walk("600519.SS"), "600519.csv", "600519", "CHINA", "CNY"),
        (walk("600519.SS", days=21, end="2025-07-31", **CHEAP), "600519.csv", "600519", "CHINA", "CNY"),
        (walk("USD/KRW"), "AAPL.csv", "AAPL", "US", "USD"),
        (walk("7203.T"), "toyota.csv", "TOYOTA", "JPX", "JPY"),
        (walk("BTC/USD"), "coin prices.csv", "COIN PRICES", "CRYPTO", None),
        (walk("USD/KRW"), "USD_KRW 과거 데이터.csv", "USD/KRW", "FX", "KRW"),
        (walk("USD/KRW"), "weekdays.csv", "WEEKDAYS", "OTHER", None),
        (walk("AAPL").asfreq("D", method="ffill"), "filled in.csv", "FILLED IN", "US", "USD"),
        (abroad("BVMF", 25, "2024-05-10"), "VALE3.csv", "VALE3", "OTHER", None),
        (abroad("BVMF", 40, "2025-05-20"), "VALE3.csv", "VALE3", "OTHER", None),
        (abroad("BVMF", 300, "2025-05-20"), "VALE.csv", "VALE", "OTHER", None),
        (abroad("XSWX", 700, "2025-05-20"), "nestle.csv", "NESTLE", "OTHER", None),
        (abroad("XBOM", 22, "2025-07-31"), "532540.csv", "532540", "OTHER", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_name_is_a_hint_and_a_calendar_needs_evidence(frame, name, code, market, currency):
    ticker = read(frame, name).ticker
    assert (ticker.code, ticker.market.name, ticker.currency) == (code, market, currency)


def test_a_stated_market_comes_first():
    ticker = read(walk(), "my_005930.csv", "US").ticker
    assert (ticker.code, ticker.market.name) == ("005930", "US")


@pytest.mark.parametrize("name", ["2222.SR.csv", "prices.csv", "TEVA.csv"])
def test_an_unknown_market_keeps_the_files_weekdays(name):
    market = read(abroad("XBOM", 300, "2025-06-27").shift(-1, freq="D"), name).ticker.market
    assert (market.name, market.currency, market.weekmask) == ("OTHER", None, "1111001")


@pytest.mark.parametrize(
    ("code", "name", "zone", "hours", "written_in"),
    [
        ("005930", "prices.csv", "Asia/Seoul", 0, "UTC"),
        ("005930", "005930.csv", "Asia/Seoul", 9, "America/New_York"),
        ("AAPL", "AAPL.csv", "America/New_York", 16, "Asia/Seoul"),
        ("AAPL", "prices.csv", "America/New_York", 9.5, "UTC"),
        ("AAPL", "AAPL.csv", "UTC", 0, "UTC"),
        ("BHP.AX", "BHP.AX.csv", "Australia/Sydney", 10, "UTC"),
        ("USD/KRW", "USDKRW.csv", "Europe/London", 0, "UTC"),
        ("USD/KRW", "USDKRW.csv", "America/New_York", -7, "UTC"),
        ("USD/KRW", "USDKRW.csv", "America/New_York", 17, "UTC"),
        ("USD/KRW", "BBCA.JK.csv", "Asia/Jakarta", 0, "UTC"),
        ("BTC/USD", "BTC-USD.csv", "UTC", 23.99, "Asia/Seoul"),
    ],
)
def test_times_with_a_zone_mean_the_exchanges_day(code, name, zone, hours, written_in):
    frame = walk(code)
    moments = (frame.index + pd.Timedelta(hours=hours)).tz_localize(zone).tz_convert(written_in)
    np.testing.assert_array_equal(read(frame.set_axis(moments), name).dates, frame.index)


@pytest.mark.parametrize("name", ["005930.csv", "prices.csv"])
def test_dates_shifted_by_a_zone_that_was_left_off_are_refused(name):
    with pytest.raises(UnreadableFileError, match="weekends, when KRX"):
        read(walk().shift(-9, freq="h"), name)
