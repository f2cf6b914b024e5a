"""The real FinanceDataReader against the stand-in."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import psutil
import pytest

from nextclose.errors import BusyError, NotTradingError, SourceUnavailableError, UnknownTickerError
from nextclose.sources import bulk
from nextclose.sources.providers.pool import Limits
from nextclose.sources.waiting import Pending
from tests.prices import bars_of, shared, status_of, walk
from tests.servers import eventually
from tests.standin import FAULTS

LISTING = [
    ("030200", "KT", "KOSPI", 2),
    ("005930", "삼성전자", "KOSPI", 9),
    ("035420", "NAVER", "KOSPI", 5),
    ("247540", "에코프로비엠", "KOSDAQ GLOBAL", 3),
    ("069500", "KODEX 200", "ETF", 1),
    ("AAPL", "Apple", "US", 0),
    ("BRK.B", "Berkshire", "US", 0),
]


@pytest.fixture(autouse=True)
def market(provider):
    provider.prices |= {code: walk(code, seed=seed) for seed, code in enumerate(["005930", "030200", "AAPL", "MSFT"])}


@pytest.fixture
def source(open_workspace):
    return open_workspace().source


def get(source, text, as_of=None):
    found = source.get(text, as_of, whole=True)
    while isinstance(found, Pending):
        found.future.exception(timeout=60)
        found = found.resume()
    return found


def running():
    return {
        *psutil.Process().children(),
        *(thread for thread in threading.enumerate() if thread.name.startswith("download")),
    }


def test_real_replies_are_forecast(provider, open_client, clock):
    provider.prices["005930"] = shared("formats/naver_fchart_005930.xml").read_bytes()
    provider.prices |= {
        code: shared(f"formats/yahoo_v8_chart_{code}.json").read_bytes() for code in ("AAPL", "GS2C.DE")
    }
    client = open_client()

    def ask(ticker, **more):
        return client.post("/v1/forecast", json={"ticker": ticker, **more}).json()

    clock.set("2025-10-29 23:00")
    assert [ask("AAPL")[field] for field in ("as_of", "last_close", "currency")] == ["2025-10-29", 269.7, "USD"]
    assert ask("GS2C.DE")["code"] == "too_little_history"
    clock.set("2026-02-26 12:00")
    made = ask("A005930")
    assert [made[field] for field in ("ticker", "name", "as_of", "last_close")] == [
        "005930",
        "삼성전자",
        "2026-02-26",
        218000,
    ]
    assert made["data"] == {"source": "naver", "fetched_at": "2026-02-26T12:00:00Z", "stale": False}
    assert ask("005930", as_of="2018-05-02", model="garch")["code"] == "not_trading"


def test_each_kind_of_ticker_reaches_its_provider_with_its_own_dates(provider, source, clock):
    clock.set("2025-07-01 01:00")
    symbols = {"USD/KRW": "KRW=X", "BTC/KRW": "BTC-KRW", "600519.SS": "600519.SS", "BHP.AX": "BHP.AX", "KS11": "KOSPI"}
    symbols |= {"M&M.NS": "M&M.NS", "SSEC": "000001.SS", "US10YT": "^TNX", "USD/IDR": "IDR=X"}
    provider.prices |= {symbol: walk(code) for code, symbol in symbols.items()}
    provider.zones["BHP.AX"] = "Australia/Sydney"
    for code, symbol in symbols.items():
        bars = get(source, code).bars
        np.testing.assert_array_equal(bars.dates, provider.prices[symbol].index)
        np.testing.assert_array_equal(bars.close, provider.prices[symbol]["Close"])


def test_one_download_serves_all_until_the_next_close_is_final(provider, source, open_workspace, clock):
    clock.set("2025-06-30 05:00")  # mid-session in Seoul
    sources = [source, open_workspace().source]  # as two processes are: only the folder is shared
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda turn: get(sources[turn % 2], "030200"), range(20)))
    assert {prices.bars.last_day for prices in answers} == {date(2025, 6, 27)}
    clock.set("2025-06-30 06:59")
    assert get(source, "030200").is_current()
    assert provider.requests == {"030200": 1}
    clock.advance(minutes=1)
    assert not answers[0].is_current()
    assert get(source, "030200").bars.last_day == date(2025, 6, 30)


def test_unknown_tickers_are_checked_against_a_known_one_and_remembered(provider, source, clock):
    for ticker in ("999990", "999990", "ZZZZ.T"):
        with pytest.raises(UnknownTickerError):
            get(source, ticker)
    assert provider.requests == {"999990": 1, "005930": 1, "ZZZZ.T": 1, "AAPL": 1}
    clock.advance(minutes=6)
    provider.faults["*"] = "404"
    for ticker in ("999990", "MSFT"):
        with pytest.raises(SourceUnavailableError, match="no prices even for"):
            get(source, ticker)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_provider_is_an_outage_and_leaves_nothing_behind(provider, open_workspace, home, fault):
    source = open_workspace(Limits(seconds=1 if fault in ("hang", "drip") else 30, idle_seconds=0.1)).source
    before = running()
    provider.faults = {"030200": fault, "MSFT": fault, "005930": fault}
    for pending in [source.get(ticker) for ticker in ("030200", "MSFT")]:
        assert isinstance(pending.future.exception(timeout=60), SourceUnavailableError)
    assert not list(home.rglob("*.parquet"))
    assert eventually(lambda: running() <= before, 10)


def test_an_outage_serves_the_cache_as_stale_for_ten_days_and_backs_off(provider, source, clock, home):
    get(source, "030200")
    stored = (home / "prices/030200.parquet").read_bytes()
    provider.faults["*"] = "429"
    clock.set("2025-07-14 12:00")
    prices = get(source, "030200")
    assert (prices.stale, status_of(prices).day, prices.notices[0].code) == (
        True,
        date(2025, 6, 30),
        "stale_prices",
    )
    with pytest.raises(SourceUnavailableError) as refused:
        get(source, "005930")
    assert (provider.requests["005930"], refused.value.retry_after) == (0, 5)
    clock.advance(days=1)
    with pytest.raises(SourceUnavailableError, match="429") as refused:
        get(source, "030200")
    assert refused.value.retry_after == 10
    assert not get(source, "030200", date(2025, 6, 2)).stale
    assert (home / "prices/030200.parquet").read_bytes() == stored


def test_old_last_rows_are_a_delisting_only_if_the_provider_is_current(provider, source):
    provider.prices["111110"] = walk(end="2025-03-31")
    with pytest.raises(NotTradingError):
        status_of(get(source, "111110"))
    provider.prices |= dict.fromkeys(["AAPL", "MSFT"], walk("AAPL", end="2025-03-31"))
    with pytest.raises(SourceUnavailableError, match="end on 2025-03-31"):
        get(source, "MSFT")


@pytest.mark.parametrize("codes", [["SPY", "QQQ", "DIA", "IWM"], ["030200", "000660", "035420", "005380"]])
def test_a_late_day_is_stale_and_asked_for_again(provider, source, clock, codes):
    provider.prices |= {code: walk(code) for code in codes}
    provider.faults = dict(
        zip(codes, ["null last day", "no last day", "a day missing", "last row times 100"], strict=True)
    )
    found = {code: get(source, code) for code in codes}
    for code, prices in found.items():
        known = status_of(prices)
        assert (prices.stale, known.day.day) == (True, 30 if provider.faults[code] == "a day missing" else 27)
        assert known.panel.close[-1] == provider.prices[code]["Close"][str(known.day)]
        assert "no_trade" not in [notice.code for notice in known.notices]
    provider.faults.clear()
    clock.advance(minutes=10)
    for code, prices in found.items():
        assert not prices.is_current()
        mended = get(source, code, date(2025, 6, 30))
        assert not mended.stale
        np.testing.assert_array_equal(mended.bars.close, provider.prices[code]["Close"])


def test_days_late_are_no_halt_but_a_thin_stock_may_not_have_traded(provider, source):
    thin = walk("AAPL").assign(Volume=300.0)
    thin = thin.drop(thin.index[-50::7][:5])
    provider.prices |= {"SPY": walk("SPY")[:-4], "THIN": thin[:-1], "NULLS": thin}
    provider.faults["NULLS"] = "null last day"
    found = {code: get(source, code) for code in ("SPY", "THIN", "NULLS")}
    assert {code: (prices.stale, status_of(prices).day.day) for code, prices in found.items()} == {
        "SPY": (True, 24),
        "THIN": (False, 30),
        "NULLS": (True, 27),
    }


def test_no_download_loses_a_cached_day(provider, source, clock):
    full = walk(days=500, end="2025-07-31")
    split = full / [50, 50, 50, 50, 1]
    corrected = split.copy()
    corrected.loc["2025-07-03", "Open":"Close"] *= 1.05
    replies = [
        (full, full),
        (full["2025-06-25":], full),
        (split[200:].drop("2025-05-07"), split),
        (corrected["2025-07-03":], corrected),
        (split["2025-07-03":], split),  # one shared day that differs is a correction, and rescales nothing
        (split["2025-07-07":], split),  # none shared
    ]
    for reply, expected in replies:
        provider.prices["005930"] = reply
        bars = get(source, "005930").bars
        np.testing.assert_allclose(bars.values, bars_of(expected[: str(clock().date())]).values, rtol=1e-9)
        clock.advance(days=3 if clock().weekday() == 4 else 1)
    provider.prices["005930"] = full[:-60]
    prices = get(source, "005930")
    assert (prices.stale, prices.bars.last_day) == (True, date(2025, 7, 7))


def test_a_short_first_reply_is_asked_for_again(provider, source, clock):
    provider.faults["MSFT"] = "five rows"
    assert len(get(source, "MSFT").bars) == 5
    provider.faults.clear()
    clock.advance(minutes=10)
    assert len(get(source, "MSFT").bars) == 400


def test_a_currency_whose_closes_are_opens_gets_the_real_ones(provider, source, clock):
    rates = walk("USD/KRW", end="2025-07-01", start_price=1300).assign(Volume=0.0)
    rates["Open"] = rates["Close"].shift().bfill()
    rates["High"], rates["Low"] = rates[["Open", "High"]].max(axis=1), rates[["Open", "Low"]].min(axis=1)
    provider.prices |= {"KRW=X": rates, "JPY=X": rates[:-1], "EUR=X": rates}
    provider.faults = dict.fromkeys(["KRW=X", "JPY=X"], "close is open")
    clock.set("2025-07-01 03:00")
    for code, last_day, notices in (
        ("USD/KRW", "2025-06-30", ["close_is_open"]),
        ("USD/JPY", "2025-06-27", ["close_is_open", "stale_prices"]),  # no open has followed the last day
        ("USD/EUR", "2025-06-30", []),
    ):
        known = status_of(get(source, code))
        assert [notice.code for notice in known.notices] == notices
        np.testing.assert_array_equal(known.panel.close[-300:], rates["Close"][:last_day][-300:])


def test_yahoos_closes_are_adjusted_so_a_halving_is_real(provider, source):
    provider.prices["MSFT"].iloc[-2:, :4] /= 2
    assert np.expm1(status_of(get(source, "MSFT")).panel.returns[-2]) == pytest.approx(-0.5, abs=0.03)


def test_an_unknown_market_keeps_its_own_weekdays(provider, source, clock):
    provider.prices["2222.SR"] = walk("USD/KRW", end="2025-06-27").shift(-1, freq="D")
    clock.set("2025-06-28 12:00")
    prices = get(source, "2222.SR")
    assert (prices.stale, prices.bars.ticker.market.on_or_before(date(2025, 6, 26), 1)) == (False, date(2025, 6, 29))


def test_limits_follow_the_board_and_the_funds_name_on_a_fresh_home(provider, source):
    provider.listing = [*LISTING, ("111110", "작은회사", "KONEX", 1)]
    provider.names["122630"] = "KODEX 레버리지"
    for code, factor in (("111110", 0.8), ("122630", 0.65), ("030200", 0.8)):
        provider.prices[code] = walk()
        provider.prices[code].iloc[-2:, :4] *= factor
        assert len(status_of(get(source, code)).panel.shift_rows) == (code == "111110")


def test_a_worse_listing_never_replaces_a_good_one(provider, source, clock):
    def largest():
        clock.advance(days=2)
        source.listing_under_way()
        eventually(lambda: all(each.attempt.done() for each in source._listings._listings.values()))
        return bulk.expand(source, ["KOSPI:2"])

    provider.listing, provider.faults["listing"] = LISTING, "all blank"
    with pytest.raises(SourceUnavailableError, match="no market values"):
        largest()
    provider.faults.clear()
    assert largest() == ["005930", "035420"]
    for provider.listing, provider.faults["listing"] in ((LISTING, "all blank"), (LISTING[:1], None), (LISTING, "404")):
        assert largest() == ["005930", "035420"]
    assert set(provider.requests) == {"listing"}


def test_a_name_that_is_also_a_us_symbol_on_a_fresh_home(provider, source):
    provider.listing, provider.prices["KT"] = LISTING, walk("KT")
    found = [get(source, text) for text in ("KT", "US:KT", "krx:kt")]
    assert [(each.bars.ticker.code, [notice.code for notice in each.notices]) for each in found] == [
        ("KT", ["same_name"]),
        ("KT", []),
        ("030200", []),
    ]
    with pytest.raises(UnknownTickerError):
        get(source, "US:NAVER")
    assert bulk.expand(source, ["KRX:247540", "KRX:1"]) == ["KRX:247540", "005930"]


def test_a_damaged_file_is_fetched_again(provider, source, home):
    good = get(source, "030200").bars
    path = home / "prices/030200.parquet"
    content = path.read_bytes()
    for damaged in (content[:200], content[:3000] + bytes(40) + content[3040:]):
        path.write_bytes(damaged)
        np.testing.assert_array_equal(get(source, "030200").bars.values, good.values)
    assert provider.requests["030200"] == 3


def test_names_universes_and_search(provider, open_client):
    provider.listing = LISTING
    provider.prices |= {"035420": walk(), "069500": walk(), "KT": walk("KT"), "BRK-B": walk("KT").assign(Volume=1e12)}
    client = open_client()
    made = client.post("/v1/forecasts", json={"tickers": ["삼성전자", "kodex 200", "NAVER", "KT", "없는회사"]}).json()
    assert [each["ticker"] for each in made["forecasts"]] == ["005930", "069500", "035420", "KT"]
    assert [each["code"] for each in made["errors"]] == ["unknown_ticker"]
    assert "030200" in made["forecasts"][3]["notices"][0]["message"]
    assert client.get("/v1/tickers?q=삼성").json() == {
        "tickers": [{"ticker": "005930", "name": "삼성전자", "market": "KRX"}],
        **{"sure": None, "unlisted": None, "has_listing": True},
    }
    source = client.app.state.context.workspace.source
    assert bulk.expand(source, ["KOSPI:2", "KOSDAQ", "S&P500:1"]) == ["005930", "035420", "247540", "BRK-B"]


def test_a_failed_listing_stops_names_and_not_codes(source):
    with pytest.raises(SourceUnavailableError, match="give its code"):
        get(source, "삼성전자")
    assert get(source, "005930").bars.last_day == date(2025, 6, 30)


def test_a_full_queue_is_busy_and_a_hung_provider_holds_up_no_other(provider, open_workspace):
    source = open_workspace(Limits(in_flight=1, queued=2, seconds=60)).source
    get(source, "005930")
    provider.faults = {"111110": "hang"}
    waiting = [source.get(code) for code in ("111110", "222220")]
    with pytest.raises(BusyError):
        source.get("333330")
    assert not isinstance(source.get("005930"), Pending)
    assert get(source, "AAPL").source == "yahoo"
    assert not any(pending.future.done() for pending in waiting)


def test_a_dashboards_first_load_of_200_cold_tickers(provider, open_client):
    tickers = [f"{number:05d}0" for number in range(1, 121)] + [f"X{a}{b}" for a in "ABCDEFGH" for b in "ABCDEFGHIJ"]
    rows = {True: walk(days=100), False: walk("AAPL", days=100)}
    provider.prices |= {ticker: rows[ticker.isdigit()] for ticker in tickers}
    provider.delay = 0.03
    client = open_client(wait_seconds=0.5)

    def load():
        return client.post("/v1/forecasts", json={"tickers": tickers}).json()

    first = load()
    assert {(error["code"], error["retry_after"]) for error in first["errors"]} == {("busy", 5)}
    assert len(first["forecasts"]) + len(first["errors"]) == 200
    eventually(lambda: all(provider.requests[ticker] for ticker in tickers))  # with nobody asking
    eventually(lambda: len(load()["forecasts"]) == 200)
    assert {provider.requests[ticker] for ticker in tickers[120:]} == {1}
    assert max(provider.requests[ticker] for ticker in tickers) <= 3  # Yahoo and Daum too, if Naver's queue is slow


def test_a_caller_may_cause_only_so_many_downloads(open_client):
    client = open_client(downloads_per_minute=1)
    replies = [client.get("/v1/forecast", params={"ticker": ticker}) for ticker in ("005930", "AAPL", "005930")]
    assert [reply.status_code for reply in replies] == [200, 429, 200]
    assert 0 < int(replies[1].headers["Retry-After"]) <= 60


def test_bulk_loading_waits_out_a_pause(provider, source, clock):
    def sleep(seconds):
        provider.faults.clear()
        clock.advance(seconds=seconds)

    provider.faults["*"] = "429"
    assert [outcome.source for _, outcome in bulk.load(source, ["005930", "030200"], sleep=sleep)] == ["naver"] * 2


def test_fetch_lists_failures_and_resumes(provider, cli):
    provider.prices |= {code: walk(end=str(date.today() + timedelta(days=5))) for code in ("005930", "030200")}
    first = cli("fetch", "030200", "999990", "../x")
    assert (first.code, first.out) == (1, "1 of 3 tickers are up to date.\n")
    assert sorted(line.split(":")[0] for line in first.err.splitlines()) == ["invalid_request", "unknown_ticker"]
    asked = provider.requests["030200"]
    assert cli("fetch", "030200").code == 0
    assert provider.requests["030200"] == asked


@pytest.mark.parametrize("restarted", [False, True])
def test_what_was_downloaded_while_the_clock_ran_ahead_is_not_fresh(provider, open_client, clock, restarted):
    def ask():
        return client.post("/v1/forecast", json={"ticker": "MSFT", "model": "naive"}).json()

    true = walk("MSFT", end="2025-07-02")
    provider.prices["MSFT"] = true[:"2025-06-30"].copy()
    provider.prices["MSFT"].iloc[-1, 3] = true["Open"]["2025-06-30"]  # the session has only begun
    clock.set("2031-06-30 14:00")
    client = open_client()
    ask()
    provider.faults["*"] = "429"
    client.get("/v1/prices?ticker=SPY")

    clock.set("2025-06-30 22:00")
    client = open_client() if restarted else client
    assert (ask()["as_of"], ask()["data"]["stale"]) == ("2025-06-27", True)
    provider.faults.clear()
    provider.prices["MSFT"] = true
    clock.advance(minutes=1)
    assert (ask()["as_of"], ask()["last_close"]) == ("2025-06-30", true["Close"]["2025-06-30"])
