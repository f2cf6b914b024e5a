"""KRX's official close, from providers that differ, lag and fail. All of it goes through the API."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from nextclose.operations.recording import refresh
from nextclose.operations.schedule import Schedule
from nextclose.records.track_record import RowFilter, TrackRecord
from nextclose.sources.providers.pool import Limits
from tests.prices import PRICES, ROOT, cash_fund, shared, walk
from tests.servers import eventually

CODE = "005930"
TRUE = walk(days=300, end="2026-12-30").round()


@pytest.fixture(autouse=True)
def market(provider, clock):
    provider.prices[CODE], provider.clock = TRUE, clock
    provider.listing = [(CODE, "삼성전자", "KOSPI", 9), ("247540", "에코프로비엠", "KOSDAQ", 3)]
    clock.set("2026-11-13 12:00")


@pytest.fixture
def client(open_client):
    return open_client(limits=Limits(seconds=30, patience=30))


def at_seoul(clock, moment):
    clock.set(str(pd.Timestamp(moment) - pd.Timedelta(hours=9)))


def forecast(client, ticker=CODE, **more):
    return client.get("/v1/forecast", params={"ticker": ticker, "model": "naive", **more}).json()


def state(made):
    return made["as_of"], made["last_close"], made["data"]["stale"]


def official(day, stale=False, prices=TRUE):
    return day, prices["Close"][day], stale


def served(client, ticker=CODE):
    rows = pd.DataFrame(client.get("/v1/prices", params={"ticker": ticker}).json()["prices"])
    return rows.set_index(pd.DatetimeIndex(rows["date"])).rename(columns=str.title)[PRICES].astype(float)


def assert_official(client, expected=TRUE, ticker=CODE, **tolerance):
    found = served(client, ticker)
    assert found.index.equals(expected[: found.index[-1]].index)
    np.testing.assert_allclose(found, expected[PRICES].loc[found.index], **tolerance)


def price_requests(provider):
    return sum(count for name, count in provider.routes.items() if name != "listings")


def test_the_real_replies_give_the_exchanges_closes(provider, client, clock):
    files = {
        "naver": "naver_fchart_005930_2026-11-18.xml",
        "daum": "daum_days_005930_2026-11-18.json",
        "yahoo": "yahoo_chart_005930.KS_null_close_2026-11-18.json",
    }
    replies = {name: shared(f"providers/{file}").read_bytes() for name, file in files.items()}
    provider.at = {(name, CODE): reply for name, reply in replies.items()}
    provider.at["naver", CODE] = replies["naver"].decode().encode("euc-kr")
    at_seoul(clock, "2026-11-19 02:15")
    found = served(client)
    assert found["Close"]["2026-11-11":].tolist() == [206000, 208000, 206000, 196800, 190300, 194700]
    assert (found["High"]["2026-11-11"], found["Low"]["2026-11-17"]) == (206500, 190100)


def test_the_real_bars_give_the_closing_auction_and_daums_older_shape_a_real_fall(provider, client, clock):
    provider.at["naver-bars", CODE] = shared("providers/naver_minute5_005930_2026-11-02_cut.json").read_bytes()
    provider.at["daum", "005030"] = shared("providers/daum_days_005030_2026-09-30.json").read_bytes()
    provider.prices[CODE] = (TRUE * 229_000 / TRUE["Close"]["2026-11-02"]).round()["2026-10-27":]
    provider.faults = {"yahoo": "503"}
    provider.at["daum", CODE] = b'{"code": 200, "data": []}'
    at_seoul(clock, "2026-09-30 21:00")
    prices = client.get("/v1/prices?ticker=005030").json()
    assert ([row["close"] for row in prices["prices"]][-2:], prices["data"]["source"]) == ([37, 44], "daum")
    assert "level_shift" not in [notice["code"] for notice in prices["notices"]]
    at_seoul(clock, "2026-11-02 16:10")
    assert served(client)["Close"].iloc[-1] == 229_000


def test_three_requests_serve_all_callers_until_the_next_close(provider, client, clock):
    with ThreadPoolExecutor(8) as callers:
        made = list(callers.map(lambda _: forecast(client), range(8)))
    assert {state(each) for each in made} == {official("2026-11-13")}
    assert (made[0]["notices"], made[0]["data"]["source"]) == ([], "yahoo")
    at_seoul(clock, "2026-11-16 15:59")
    assert_official(client)
    assert price_requests(provider) == 3
    at_seoul(clock, "2026-11-16 16:00")
    assert (state(forecast(client)), price_requests(provider)) == (official("2026-11-16"), 6)


@pytest.mark.parametrize("fault", ["503", "hang", "reshaped", "after-market"])
@pytest.mark.parametrize("failing", ["naver", "yahoo", "daum"])
def test_a_new_home_does_without_any_one_provider(provider, open_client, failing, fault):
    provider.faults = (
        dict.fromkeys([failing, f"{failing}-bars"], fault) if fault != "after-market" else {failing: fault}
    )
    client = open_client(limits=Limits(seconds=30, patience=2 if fault == "hang" else 30))
    made = forecast(client)
    assert state(made) == official("2026-11-13")
    assert made["data"]["source"] != failing
    found = served(client)
    np.testing.assert_array_equal(found["Close"], TRUE["Close"][:"2026-11-13"])


@pytest.mark.parametrize("left", ["yahoo", "daum", "naver"])
def test_one_official_source_is_enough(provider, client, clock, left):
    provider.faults = {name: "503" for name in ("yahoo", "daum", "naver", "naver-bars") if not name.startswith(left)}
    at_seoul(clock, "2026-11-13 16:30")
    made = forecast(client)
    assert (state(made), made["data"]["source"]) == (official("2026-11-13"), left)
    # Naver's bars reach back a few days. For those before, it has only the after-market's close.
    assert [notice["code"] for notice in made["notices"]] == ["unofficial_close"] * (left == "naver")
    assert forecast(client, as_of="2026-10-15")["data"]["stale"] == (left == "naver")


def test_navers_daily_close_alone_is_refused(provider, client):
    provider.faults = dict.fromkeys(["yahoo", "daum", "naver-bars"], "503")
    refused = forecast(client)
    assert (refused["code"], refused["values"]["reason"]) == ("source_unavailable", "no_official_close")


def test_a_disputed_day_is_late_until_a_third_or_the_next_base_price_decides(provider, client, clock):
    provider.at["yahoo", CODE] = TRUE.copy()
    provider.at["yahoo", CODE].loc["2026-11-13", "Close"] -= 100
    provider.faults["naver-bars"] = "503"
    assert state(forecast(client)) == official("2026-11-12", stale=True)
    asked = []
    for _ in range(24):
        clock.advance(minutes=10)
        before = provider.routes["daum"]
        forecast(client)
        asked.append(provider.routes["daum"] - before)
    assert asked == [1, 1, 1, 1, 0, 1, 0, 0, 0, 1, *[0] * 7, 1, *[0] * 6]
    at_seoul(clock, "2026-11-16 10:00")
    assert state(forecast(client)) == official("2026-11-13")


@pytest.mark.parametrize(("day", "bell"), [("2026-11-13", "15:30"), ("2026-11-19", "16:30")], ids=["usual", "test day"])
def test_the_forecast_comes_once_the_close_is_shown_final(provider, client, clock, day, bell):
    def after(minutes):
        at_seoul(clock, pd.Timestamp(f"{day} {bell}") + pd.Timedelta(minutes=minutes))
        return state(forecast(client))

    def next_change():
        (krx,) = (each for each in client.get("/v1/status").json()["markets"] if each["market"] == "KRX")
        return (pd.Timestamp(krx["next_change"]) - pd.Timestamp(clock())).total_seconds() / 60

    before = f"{TRUE[:day].index[-2]:%F}"
    provider.lags = dict.fromkeys(["yahoo", "daum", "naver-bars"], pd.Timedelta(minutes=70))
    assert (after(-10), next_change()) == (official(before), 40)
    assert (after(60), next_change()) == (official(before, stale=True), 10)  # all agree, on a price of the session
    assert "max-age=600" in client.get(f"/v1/prices?ticker={CODE}").headers["cache-control"]
    assert after(70) == official(day)


@pytest.mark.parametrize("failing", [None, "naver"])
def test_providers_that_adjust_a_split_differently_are_joined_on_one_scale(provider, client, clock, failing):
    forecast(client)
    adjusted = TRUE.assign(**(TRUE[PRICES] / 5).round())
    provider.prices[CODE] = adjusted
    provider.at["daum", CODE] = pd.concat([TRUE[:"2026-11-16"], adjusted["2026-11-17":]])
    provider.faults[failing] = "503"
    at_seoul(clock, "2026-11-20 17:00")
    assert state(forecast(client)) == official("2026-11-20", prices=adjusted)
    assert_official(client, adjusted, atol=1.5)


def test_a_series_on_no_shared_scale_is_not_joined(provider, client, clock):
    forecast(client)
    provider.at["yahoo", CODE] = walk(days=300, end="2026-12-30", seed=1).round()
    provider.faults = dict.fromkeys(["naver", "daum", "naver-bars"], "503")
    at_seoul(clock, "2026-11-17 17:00")
    assert state(forecast(client)) == official("2026-11-13", stale=True)


@pytest.mark.parametrize("has_listing", [True, False])
def test_every_kind_of_krx_series_has_its_official_close(provider, client, clock, has_listing):
    provider.listing += [("111110", "작은회사", "KONEX", 1), ("069500", "KODEX 200", "ETF", 1)]
    provider.faults["listing"] = None if has_listing else "503"
    halted = TRUE.copy()
    halted.loc["2026-11-12":] = [0, 0, 0, TRUE["Close"]["2026-11-11"], 0]
    provider.prices |= dict.fromkeys(["247540", "111110", "069500", "KOSPI"], TRUE) | {"222220": halted}
    client.get("/v1/tickers?q=x")
    at_seoul(clock, "2026-11-13 16:30")
    for code in ("247540", "111110", "069500", "KS11"):
        assert state(forecast(client, code)) == official("2026-11-13"), code
        assert_official(client, ticker=code)
    assert provider.requests["247540"] == (3 if has_listing else 4)
    assert forecast(client, "222220")["code"] == "not_trading"
    assert forecast(client, "999990")["code"] == "unknown_ticker"
    provider.faults["naver"] = "503"
    at_seoul(clock, "2026-11-16 16:30")
    assert state(forecast(client, "KS11")) == official("2026-11-16")


@pytest.mark.parametrize(
    ("file", "moment", "last"),
    [
        ("dividends_2025-10-29", "2025-10-29 23:00", ("2025-10-29", 269.7, False)),
        ("in_session_2025-10-28", "2025-10-28 23:00", ("2025-10-27", 268.81, True)),
    ],
)
def test_yahoos_null_close_is_read_from_its_last_trade_once_the_session_is_over(
    provider, client, clock, file, moment, last
):
    reply = json.loads(shared(f"providers/yahoo_chart_AAPL_{file}.json").read_bytes())
    reply["chart"]["result"][0]["indicators"]["quote"][0]["close"][-1] = None
    provider.prices["AAPL"] = json.dumps(reply).encode()
    clock.set(moment)
    assert state(forecast(client, "AAPL")) == last


def test_real_dividends_replace_those_guessed_from_prices(provider, client, clock):
    def drop(ticker, **more):
        notices = client.get("/v1/forecast", params={"ticker": ticker, "overnight": False, **more}).json()["notices"]
        return next(
            ((each["values"]["day"], each["values"]["drop"]) for each in notices if each["code"] == "ex_dividend"), None
        )

    wild, cash = walk("TLT", start_price=100), cash_fund(pays_out=True).assign(Volume=1e6)
    provider.prices |= {"TLT": wild, "BIL": cash, "PG": wild}
    provider.dividends = {
        "TLT": dict.fromkeys(["2025-05-01", "2025-06-02"], 0.004 * wild["Close"]["2025-06-02"]),
        "BIL": {"2025-03-20": 0.1},
        "PG": {"2025-07-03": 0.01 * wild["Close"].iloc[-1]},
    }
    clock.set("2025-06-30 22:00")
    assert (drop("TLT"), drop("BIL"), drop("PG")) == (("2025-07-01", 0.004), None, ("2025-07-03", 0.01))
    assert drop("PG", as_of="2025-06-27") is None  # nothing shows that it was declared by then

    provider.prices["000010"] = TRUE
    amount = 0.04 * TRUE["Close"]["2026-11-27"]
    provider.dividends = {CODE: {"2025-12-29": amount}, "000010": {"2026-02-26": amount}}
    at_seoul(clock, "2026-12-21 17:00")
    assert (drop(CODE), drop("000010")) == (("2026-12-29", pytest.approx(0.03, abs=0.005)), None)


@pytest.mark.parametrize("fault", ["blank", "absent"])
def test_a_new_home_has_names_and_sizes_from_an_earlier_days_listing(provider, client, fault):
    provider.faults["listing"] = fault
    made = client.post("/v1/forecasts", json={"tickers": ["KOSPI:1"], "model": "naive"}).json()
    assert [each["ticker"] for each in made["forecasts"]] == [CODE]
    assert forecast(client, "삼성전자")["ticker"] == CODE


def test_a_whole_market_downloads_by_itself(provider, open_client):
    codes = [f"{number:05d}0" for number in range(1, 101)]
    provider.listing = [(code, f"회사{code}", "KOSPI", 1) for code in [*codes, "999990"]]
    provider.prices |= dict.fromkeys(codes, TRUE[-60:])
    client = open_client(limits=Limits(seconds=30, patience=30, queued=80), wait_seconds=1, downloads_per_minute=6000)
    client.get("/v1/tickers?q=x")

    def ask():
        return client.post("/v1/forecasts", json={"tickers": ["KOSPI"], "model": "naive"}).json()

    assert eventually(lambda: len(ask()["errors"]) > 1, 30)
    done = [{"universe": "KOSPI", "total": 101, "done": 101, "failed": 1}]
    assert eventually(lambda: client.get("/v1/status").json()["downloads"] == done, 120)
    assert max(provider.requests[code] for code in codes) == 3
    assert len(ask()["forecasts"]) == 100


def test_the_doctor_says_what_works_and_who_disagrees(provider, cli, home):
    today = f"{pd.Timestamp.now() + pd.Timedelta(days=3):%F}"
    provider.clock = None
    provider.prices |= {
        name: walk(code, end=today).round()
        for name, code in [(CODE, CODE), ("KOSPI", CODE), ("AAPL",) * 2, ("KRW=X", "USD/KRW")]
    }
    provider.listing += [("069500", "KODEX 200", "ETF", 1), ("AAPL", "Apple", "US", 0)]
    provider.quotes = {code: {"time": f"{today}T10:00:00+09:00", "price": 100} for code in (CODE, "AAPL")}
    well = cli("doctor")
    assert (well.code, "Every route works" in well.out, len(well.out.splitlines()) < 30) == (0, True, True), well.out
    provider.faults = {"naver": "503", "yahoo": "after-market"}
    ill = cli("doctor")
    assert (ill.code, "disagree" in ill.out, ill.out.count("FAILS  HTTP 503")) == (1, True, 2), ill.out
    assert not (home / "prices").exists()


def test_a_released_homes_after_market_closes_are_kept_until_the_official_ones_replace_them(
    provider, open_client, home, clock
):
    def record():
        return pd.DataFrame(client.get("/v1/track-record", params={"ticker": CODE}).json()["rows"])

    shutil.copytree(ROOT / "tests/homes/format3", home)
    provider.faults["*"] = "503"
    client = open_client(watchlist=CODE, limits=Limits(seconds=30, patience=30))
    workspace, before = client.app.state.context.workspace, record()
    made = forecast(client)
    assert (made["as_of"], made["data"]["stale"], made["notices"][0]["code"]) == (
        "2026-11-13",
        True,
        "unofficial_close",
    )
    assert served(client).index.equals(TRUE[:"2026-11-13"].index)
    provider.faults = dict.fromkeys(["yahoo", "daum", "naver-bars"], "503")
    clock.advance(minutes=10)
    refresh(workspace)
    assert served(client).index.equals(TRUE[:"2026-11-13"].index)
    pd.testing.assert_frame_equal(record(), before)

    provider.faults.clear()
    clock.advance(minutes=10)
    refresh(workspace)
    assert (state(forecast(client)), forecast(client)["notices"]) == (official("2026-11-13"), [])
    assert_official(client)
    after, outcome = record(), ["actual", "superseded"]
    pd.testing.assert_frame_equal(after.drop(columns=outcome), before.drop(columns=outcome))
    settled = after[after["status"] == "settled"]
    assert settled["actual"].tolist() == TRUE["Close"][settled["date"]].tolist()
    assert settled["superseded"].map(len).sum() == (before["actual"] != after["actual"])[settled.index].sum() > 5


def test_the_schedule_asks_again_soon_for_a_close_that_is_not_final_and_fails_no_run(provider, open_workspace, clock):
    workspace = open_workspace(watchlist=CODE, limits=Limits(seconds=30, patience=30))
    schedule = Schedule(workspace)
    provider.lags = dict.fromkeys(["yahoo", "daum", "naver-bars"], pd.Timedelta(minutes=45))
    for minute in range(0, 31, 5):
        at_seoul(clock, f"2026-11-13 16:{minute:02}")
        assert not [failure for failure in schedule.tick() if failure.startswith("forecasts")]
    (newest, *_), _ = TrackRecord(workspace.database).rows(RowFilter(step=1), 0, 1)
    assert (str(newest["as_of"]), f"{newest['recorded_at']:%H:%M}") == ("2026-11-13", "07:20")
