from datetime import UTC, date, datetime

import numpy as np
import pytest

from nextclose.errors import InvalidRequestError
from nextclose.market.calendars import Markets
from nextclose.market.tickers import parse
from nextclose.sources.local.source import LocalSource
from nextclose.sources.search import search
from tests.prices import MARKETS, Clock, long_table, walk


@pytest.mark.parametrize(
    ("text", "code", "market", "currency", "symbol"),
    [
        *(
            (text, "030200", "KRX", "KRW", "030200")
            for text in ("030200", " 030200 ", "030200.ks", "A030200", "０３０２００")
        ),
        ("0126z0", "0126Z0", "KRX", "KRW", "0126Z0"),
        ("aapl", "AAPL", "US", "USD", "AAPL"),
        ("BRK.B", "BRK-B", "US", "USD", "BRK-B"),
        ("7203.T", "7203.T", "JPX", "JPY", "7203.T"),
        ("600519.SS", "600519.SS", "CHINA", "CNY", "600519.SS"),
        ("^KS11", "KS11", "KRX", "KRW", "KOSPI"),
        ("KPI200", "KS200", "KRX", "KRW", "KPI200"),
        ("SSEC", "000001.SS", "CHINA", "CNY", "000001.SS"),
        ("FCHI", "^FCHI", "OTHER", None, "^FCHI"),
        ("US10YT", "^TNX", "US", "USD", "^TNX"),
        ("USD/IDR", "USD/IDR", "FX", "IDR", "IDR=X"),
        ("usd-try", "USD/TRY", "FX", "TRY", "TRY=X"),
        ("M&M.NS", "M&M.NS", "OTHER", None, "M&M.NS"),
        ("KRX:005930", "005930", "KRX", "KRW", "005930"),
        ("US:KT", "KT", "US", "USD", "KT"),
        ("KRW=X", "USD/KRW", "FX", "KRW", "KRW=X"),
        ("GBP/JPY", "GBP/JPY", "FX", "JPY", "GBPJPY=X"),
        ("BTC/KRW", "BTC/KRW", "CRYPTO", "KRW", "BTC-KRW"),
        ("PETR4.SA", "PETR4.SA", "OTHER", None, "PETR4.SA"),
    ],
)
def test_spellings_give_the_canonical_ticker(text, code, market, currency, symbol):
    ticker = parse(text, MARKETS)
    assert (ticker.code, ticker.market.name, ticker.currency, ticker.symbol) == (code, market, currency, symbol)


@pytest.mark.parametrize(
    "text",
    [
        "../030200",
        "030200&count=1",
        "030200&x",
        "030200,005930",
        "A?B",
        "A#B",
        "",
        "US:005930",
        "FRED:M2",
        "a\\b",
        "X" * 99,
    ],
)
def test_what_could_change_a_url_or_a_path_is_refused(text):
    with pytest.raises(InvalidRequestError):
        parse(text, MARKETS)


def test_names_are_left_to_be_looked_up():
    assert [parse(text, MARKETS) for text in (" 삼성전자", "kt&g", "KODEX  200")] == ["삼성전자", "KT&G", "KODEX 200"]
    for name in ("TIGER 미국배당+7%프리미엄", "ACE 국채5년/10년(H)"):
        assert parse(name, MARKETS) == name
    assert parse("KRX:KT", MARKETS) == "KT"


@pytest.mark.parametrize(
    ("market", "day", "following"),
    [
        ("KRX", "2024-09-13", "2024-09-19"),
        ("KRX", "2023-09-27", "2023-10-04"),
        ("KRX", "2024-12-30", "2025-01-02"),
        ("US", "2024-11-27", "2024-11-29"),
        ("FX", "2024-12-24", "2024-12-25"),
        ("CRYPTO", "2024-11-22", "2024-11-23"),
    ],
)
def test_the_next_trading_day(market, day, following):
    assert str(MARKETS[market].days_after(np.array(day, "datetime64[D]"), 1)[0]) == following


def test_an_operator_can_close_a_day(monkeypatch, cli):
    assert Markets([("krx", date(2024, 11, 25))])["KRX"].days_between(date(2024, 11, 22), date(2024, 11, 26)) == 1
    printed = cli(
        "forecast", "SAMPLE:SP500", "--model", "naive", "--horizon", 1, closures="US:2019-01-02, KRX:2019-01-03"
    )
    assert "2019-01-03" in printed.out


def test_a_krx_close_is_due_at_four():
    krx, moment = MARKETS["KRX"], datetime(2024, 11, 22, 7, tzinfo=UTC)
    assert krx.last_final_day(moment) == date(2024, 11, 22)
    assert krx.last_final_day(moment.replace(hour=6, minute=59)) == date(2024, 11, 21)
    assert krx.next_final(moment) == moment.replace(day=25)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_search_ranks_matches_by_size_and_follows_a_syllable_being_typed(tmp_path, suffix):
    names = {"001470": ("삼부토건", 1), "028260": ("삼성물산", 2), "005930": ("삼성전자", 9), "123450": ("신삼성", 99)}
    frames = {code: walk().assign(Volume=1000 * size) for code, (_, size) in names.items()} | {"KS11": walk()}
    if suffix == "parquet":
        long_table(tmp_path / "all.parquet", frames)
    for code, frame in frames.items() if suffix == "csv" else ():
        frame.to_csv(tmp_path / f"{code}.csv")
    listing = "".join(f"{code},{name}\n" for code, (name, _) in names.items())
    (tmp_path / "listing.csv").write_text(f"Code,Name\n{listing}", encoding="utf-8")

    def found(typed):
        return [entry.ticker for entry in search(LocalSource([tmp_path], MARKETS, Clock()), typed, 5).tickers]

    for typed in ("삼성", "삼서", "삼ㅅ"):
        assert found(typed) == ["005930", "028260", "123450"]
    assert found("삼") == ["005930", "028260", "001470", "123450"]
    assert (found("코스피"), found("삼송전자"), found("0282")) == (["KS11"], ["005930"], ["028260"])
    assert found("현대차") == found("005931") == []
