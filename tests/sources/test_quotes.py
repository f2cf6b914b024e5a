"""The providers' quotes, through the API and the stand-in."""

import pandas as pd
import pytest

from nextclose.operations.schedule import Schedule
from nextclose.sources.providers.pool import Limits
from tests.prices import market_of, shared, walk

CODE, LAST = "005930", walk().round()["Close"].iloc[-1]
QUOTE = {"time": "2025-07-01T11:00:00+09:00", "price": LAST + 500, "open": LAST, "high": LAST + 700, "low": LAST}


@pytest.fixture
def client(provider, open_client, clock):
    clock.set("2025-07-01 02:00:05")
    provider.prices |= {CODE: walk().round(), "AAPL": walk("AAPL", start_price=200)}
    provider.quotes[CODE] = QUOTE
    return open_client(watchlist=CODE, limits=Limits(seconds=30, patience=30))


def ask(client, ticker=CODE, **options):
    reply = client.get("/v1/forecast", params={"ticker": ticker, "live": True, "overnight": False} | options)
    assert reply.is_success, reply.text
    return reply.json()


def said(made):
    return {each["code"]: each["values"].get("reason") for each in made["notices"]}


def band(made):
    return made["forecast"][0]["hi_80"] - made["forecast"][0]["lo_80"]


def test_a_quote_is_kept_for_seconds_and_never_stored(client, provider, clock):
    made = ask(client)
    assert made["live"] == QUOTE | {"volume": 1000, "change": round(500 / LAST, 6)}
    assert (made["as_of"], made["notices"]) == ("2025-06-30", [])
    provider.quotes[CODE] = QUOTE | {"price": LAST + 600}
    clock.advance(seconds=5)
    assert (ask(client), provider.routes["naver-quotes"]) == (made, 1)
    clock.advance(seconds=10)
    assert ask(client)["live"]["price"] == LAST + 600
    assert client.get("/v1/prices", params={"ticker": CODE}).json()["prices"][-1]["date"] == "2025-06-30"
    Schedule(client.app.state.context.workspace).tick()
    (row, *_) = client.get("/v1/track-record", params={"ticker": CODE}).json()["rows"]
    assert row["hi_80"] - row["lo_80"] > 1.2 * band(made)


def test_a_forecast_without_one_says_so_from_the_open_until_the_close_is_final(client, clock):
    def notices(moment, **options):
        clock.set(moment)
        return said(ask(client, **{"live": False} | options))

    assert notices("2025-06-30 23:59") == {}
    assert notices("2025-07-01 00:01") == notices("2025-07-01 06:40") == {"session_not_included": None}
    assert notices("2025-07-01 02:00", as_of="2025-06-30") == {}


def test_a_closed_market_costs_no_request(client, provider, clock):
    assert said(ask(client, "AAPL")) == {"no_quote": "closed"}
    assert not provider.requests["quotes"]
    clock.set("2025-07-01 15:00")
    provider.quotes["AAPL"] = {"time": "2025-07-01T10:59:58-04:00", "price": provider.prices["AAPL"]["Close"].iloc[-1]}
    assert ask(client, "AAPL")["live"]["change"] == 0


def test_many_quotes_travel_in_one_request(client, provider):
    provider.prices |= (frames := {code: frame.round() for code, frame in market_of(12).items()})
    provider.quotes |= {code: {"time": QUOTE["time"], "price": each["Close"].iloc[-1]} for code, each in frames.items()}
    asked = {"tickers": list(frames), "overnight": False}
    client.post("/v1/forecasts", json=asked)
    made = client.post("/v1/forecasts", json=asked | {"live": True}).json()["forecasts"]
    assert [each["live"]["change"] for each in made] == [0] * 12
    assert provider.routes["naver-quotes"] <= 2


@pytest.mark.parametrize("fault", ["503", "reshaped"])
def test_with_naver_down_yahoos_late_quote_gives_a_wider_band(client, provider, clock, fault):
    prompt = ask(client)
    clock.advance(seconds=20)
    provider.faults["naver-quotes"] = fault
    provider.at["yahoo-quotes", CODE] = QUOTE | {"time": "2025-07-01T10:40:00+09:00"}
    assert band(ask(client)) > 1.02 * band(prompt)
    clock.advance(seconds=20)
    provider.faults["yahoo-quotes"] = fault
    assert said(ask(client)) == {"no_quote": "failed", "session_not_included": None}


def test_a_quote_that_cannot_be_used_leaves_the_forecast_without(client, provider, clock):
    plain = ask(client, live=False)["forecast"]
    for reason, changed in (
        ("halted", {"halted": True}),
        ("no_trade", {"volume": 0}),
        ("other_day", {"time": "2025-06-30T15:00:00+09:00"}),
        ("future", {"time": "2025-07-01T14:00:00+09:00"}),
        ("bad_quote", {"price": -5}),
        ("bad_quote", {"high": round(0.95 * LAST)}),
        ("other_scale", {"previous": round(0.9 * LAST)}),  # a bonus issue, which the daily limit would allow
    ):
        clock.advance(seconds=11)
        provider.quotes[CODE] = QUOTE | changed
        made = ask(client)
        assert (said(made)["no_quote"], made["live"], made["forecast"]) == (reason, None, plain)


def test_after_the_bell_today_is_nearly_certain(client, provider, clock):
    plain = ask(client, live=False)
    clock.set("2025-07-01 06:40")
    provider.quotes[CODE] = QUOTE | {"time": "2025-07-01T15:39:00+09:00"}
    assert band(ask(client)) < 0.03 * band(plain)


def test_a_live_risk_in_seouls_day(client, provider):
    provider.prices["KRW=X"] = walk("USD/KRW", start_price=1300)
    positions = [{"ticker": CODE, "shares": 100}, {"ticker": "AAPL", "shares": 1}]
    made = client.post("/v1/risk", json={"positions": positions, "live": True, "overnight": False}).json()
    assert (made["live"]["gain"], made["positions"][1]["live"]) == (pytest.approx(50_000), None)


def test_the_providers_real_replies(client, provider, clock):
    clock.set("2025-10-28 16:49")
    apple = walk("AAPL", end="2025-10-27")
    provider.prices["AAPL"] = apple * 268.81 / apple["Close"].iloc[-1]
    provider.quotes["AAPL"] = shared("providers/yahoo_chart_AAPL_in_session_2025-10-28.json").read_bytes()
    used = ask(client, "AAPL")["live"]
    assert (used["time"][:16], used["low"] < used["open"] < used["high"]) == ("2025-10-28T12:48", True)

    clock.set("2026-11-09 08:25")
    provider.prices[CODE] = walk(end="2026-11-06").round()
    provider.quotes[CODE] = shared("providers/naver_polling_005930_2026-11-09T1724.json").read_bytes()
    provider.at["yahoo-quotes", CODE] = None
    made = ask(client)  # its price is the after-market's
    assert (made["live"], "no_quote" in said(made)) == (None, True)


def test_the_command_is_live(cli, provider):
    now = pd.Timestamp.now("UTC")
    provider.prices["BTC-USD"] = walk("BTC/USD", end=f"{now - pd.Timedelta(days=1):%F}")
    last = provider.prices["BTC-USD"]["Close"].iloc[-1]
    provider.quotes["BTC-USD"] = {"time": now.isoformat(timespec="seconds"), "price": 1.02 * last}
    provider.zones["BTC-USD"] = "UTC"
    if now.hour < 3 or now.time() > pd.Timestamp("23:58").time():
        pytest.skip("yesterday's close of a coin is not final yet")
    assert "(+2.00%)" in cli("forecast", "BTC/USD", "--live").out
