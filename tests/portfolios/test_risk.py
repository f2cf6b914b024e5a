"""The risk of a portfolio, from Python, over HTTP and from the command line."""

import json

import numpy as np
import pandas as pd
import pytest

from nextclose import Engine, NextcloseWarning
from nextclose.app.api import portfolio_schemas, schemas
from nextclose.errors import InvalidRequestError, NotTradingError, TooLargeError, UnknownTickerError
from tests.prices import cash_fund, long_table, moving_together, walk

PRICES = ["Open", "High", "Low", "Close"]
A, B, C, HALTED = "000010", "000020", "000030", "000990"


@pytest.fixture(scope="module")
def frames():
    halted = walk(seed=9)
    halted.iloc[-3:] = [0, 0, 0, halted["Close"].iloc[-4], 0]
    dollar = walk("USD/KRW", seed=8, start_price=1300.0)[["Close"]]
    return moving_together(3) | {HALTED: halted, "AAPL": walk("AAPL", seed=7, start_price=200.0), "USD/KRW": dollar}


@pytest.fixture(scope="module")
def source(frames, tmp_path_factory):
    named = {code: frame.assign(Name={A: "가나전자"}.get(code)) for code, frame in frames.items()}
    return long_table(tmp_path_factory.mktemp("source") / "all.parquet", named)


@pytest.fixture(scope="module")
def engine(source, tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("home"), source) as opened:
        yield opened


@pytest.mark.parametrize("model", [None, "garch", "naive"])
def test_one_stock_agrees_with_its_quantiles_long_and_short(engine, model):
    made = engine.forecast(A, model=model)[A]
    long, short = (engine.risk({A: value}, model=model) for value in (1e6, -1e6))
    for level in (0.95, 0.99):
        assert long.var(level) == pytest.approx(1e6 * (1 - made.quantile(1 - level) / made.last_close), rel=1e-3)
        assert short.var(level) == pytest.approx(1e6 * (made.quantile(level) / made.last_close - 1), rel=1e-3)
    in_the_tail = made.distribution.quantiles(np.linspace(0, 0.05, 4001)[1::2])
    assert long.es(0.95) == pytest.approx(-1e6 * np.expm1(in_the_tail).mean(axis=1), rel=5e-3)
    assert (long.model.version, long.value, short.value, short.gross) == (made.model.version, 1e6, -1e6, 1e6)


def test_the_figures_are_those_of_the_simulated_paths(engine):
    values = {A: 5e6, B: 3e6, C: -1e6}
    risk, paths = engine.risk(values), engine.simulate(list(values), paths=16_384)
    losses = np.array([value * (1 - paths[code] / paths.forecasts[code].last_close) for code, value in values.items()])
    total = losses.sum(axis=0)
    assert risk.var(0.99) == pytest.approx(np.quantile(total, 0.99, axis=0, method="hazen"), rel=1e-4)
    worst = total[:, -1] > np.quantile(total[:, -1], 0.95)
    assert risk.es(0.95)[-1] == pytest.approx(total[worst, -1].mean(), rel=1e-3)
    shares = losses[:, worst, -1].mean(axis=1) / total[worst, -1].mean()
    assert risk.positions["share_of_es"].tolist() == pytest.approx(shares, abs=1e-3)
    assert shares[2] < 0


def test_stocks_that_move_together_diversify_in_part_and_hedge_each_other(engine):
    alone = [engine.risk({code: 1e6}).var(0.99)[-1] for code in (A, B)]
    assert np.hypot(*alone) * 1.1 < engine.risk({A: 1e6, B: 1e6}).var(0.99)[-1] < sum(alone) * 0.98
    assert engine.risk({A: 1e6, B: -1e6}).var(0.99)[-1] < 0.85 * np.hypot(*alone)


def test_order_spelling_and_splitting_a_position_change_nothing(engine, frames):
    close = frames[A]["Close"].iloc[-1]
    whole = engine.risk({A: 100 * close, "AAPL": 4e6, B: 1e6})
    parts = [
        {"ticker": B, "value": 1e6},
        {"ticker": "가나전자", "shares": 130},
        {"ticker": "aapl", "value": 4e6},
        {"ticker": f"{A}.KS", "value": -30 * close},
    ]
    split = engine.risk(parts)
    pd.testing.assert_frame_equal(split.to_frame(), whole.to_frame(), rtol=1e-3)
    assert engine.risk(parts[::-1]).rows() == split.rows()
    assert split.positions["ticker"].tolist() == [B, A, "AAPL"]
    assert split.positions["shares"][1] == pytest.approx(100)
    netted = engine.risk([{"ticker": A, "shares": 5}, {"ticker": A, "shares": -5}])
    assert not netted.es(0.99).any()


def test_a_foreign_stock_is_valued_at_the_rate_and_carries_its_risk(engine, frames):
    close, rate = frames["AAPL"]["Close"].iloc[-1], frames["USD/KRW"]["Close"].iloc[-1]
    in_dollars, in_won = (engine.risk({"AAPL": {"shares": 10}}, currency=each) for each in (None, "krw"))
    assert (in_dollars.currency, in_dollars.rates, in_won.currency) == ("USD", {}, "KRW")
    assert in_won.value == pytest.approx(10 * close * rate)
    dollar = engine.risk({"USD/KRW": in_won.value}).var(0.95)
    assert in_won.var(0.95) == pytest.approx(np.hypot(rate * in_dollars.var(0.95), dollar), rel=0.12)
    hedged = engine.risk({"AAPL": in_won.value, "USD/KRW": -in_won.value})
    assert np.delete(hedged.var(0.95), 3) == pytest.approx(rate * in_dollars.var(0.95)[:-1], rel=0.08)  # July 4
    mixed = engine.risk([{"ticker": A, "value": 1e6}, {"ticker": "AAPL", "value": 1000, "currency": "USD"}])
    assert (mixed.currency, mixed.value) == ("KRW", pytest.approx(1e6 + 1000 * rate))
    turned = engine.risk({A: {"shares": 10}}, currency="USD")
    assert turned.value == pytest.approx(10 * frames[A]["Close"].iloc[-1] / rate)
    assert "small_value" in [notice.code for notice in engine.risk({A: 1e6, "AAPL": 3000}).notices]


def test_a_halted_or_unknown_holding_is_refused_by_name_unless_the_caller_goes_on(engine):
    book = {A: 1e6, HALTED: 1e6, "999990": 1e6}
    with pytest.raises(NotTradingError, match=f"{HALTED}, 999990.*halted.*skip_errors"):
        engine.risk(book)
    with pytest.warns(NextcloseWarning):
        rest = engine.risk(book, skip_errors=True)
    assert (rest.value, list(rest.errors)) == (1e6, [HALTED, "999990"])
    assert rest.notices[0].code == "holdings_left_out"
    with pytest.raises(UnknownTickerError):
        engine.risk({"999990": 1}, skip_errors=True)


def test_own_prices_take_the_rate_of_their_own_day_and_later_ones_change_nothing(engine, frames, tmp_path):
    book, cut = {A: 6e6, "AAPL": {"shares": 10}}, {code: frame[:"2025-03-14"] for code, frame in frames.items()}
    past = engine.risk(book, as_of="2025-03-14")
    for prices in (cut, {code: cut[code] for code in book}):
        pd.testing.assert_frame_equal(engine.risk(book, prices).to_frame(), past.to_frame())
    with pytest.raises(UnknownTickerError, match="AAPL is not among the prices"):
        engine.risk(book, {A: frames[A]})
    with pytest.raises(NotTradingError, match="give 2025-03-14 as as_of"):
        engine.risk(book, {A: frames[A], "AAPL": cut["AAPL"]})
    with Engine(tmp_path, tmp_path) as bare, pytest.raises(UnknownTickerError, match="needs the rate USD/KRW"):
        bare.risk(book, {code: frames[code] for code in book}, model="naive")


def test_a_name_that_is_also_a_us_symbol_is_the_korean_company(frames, tmp_path):
    tables = {
        C: frames[C].assign(Name="KT"),
        "KT": frames["AAPL"],
        "AAPL": frames["AAPL"],
        "USD/KRW": frames["USD/KRW"],
    }
    with Engine(tmp_path, long_table(tmp_path / "all.parquet", tables)) as engine:
        for heading, held in (("종목명", [C, "AAPL"]), ("Symbol", ["KT", "AAPL"])):
            risk = engine.risk(pd.DataFrame({heading: ["KT", "AAPL"], "수량": [1, 1]}), model="naive")
            assert risk.positions["ticker"].tolist() == held


def test_a_series_of_no_known_currency_is_not_added_to_others(engine, frames):
    unknown = frames[B].set_axis(pd.bdate_range(end="2025-06-30", periods=400))
    assert engine.risk({"my fund": 5}, {"my fund": unknown}).currency is None
    prices = {"my fund": unknown, "other fund": unknown, A: frames[A]}
    for book, currency in (
        ({"my fund": 5, A: 5}, None),
        ({"my fund": 5}, "KRW"),
        ({"my fund": {"shares": 5}, "other fund": {"shares": 5}}, None),
    ):
        with pytest.raises(InvalidRequestError, match="my fund: Its currency is unknown"):
            engine.risk(book, prices, currency=currency)
    stated = engine.risk({"my fund": {"shares": 5, "currency": "USD"}}, prices, currency="KRW")
    assert stated.value == pytest.approx(5 * unknown["Close"].iloc[-1] * stated.rates["USD/KRW"])


def test_pence_are_not_pounds(open_client, tmp_path):
    frame = walk("VOD.L", start_price=70)
    frame.to_csv(tmp_path / "VOD.L.csv")
    client = open_client(source=tmp_path)

    def risk(**position):
        asked = {"positions": [{"ticker": "VOD.L", **position}], "currency": "GBP", "model": "naive"}
        return client.post("/v1/risk", json=asked).json()

    assert "GBX for pence" in risk(shares=1000)["detail"]
    for pence in ("GBp", "GBX"):
        assert risk(shares=1000, currency=pence)["value"] == pytest.approx(10 * frame["Close"].iloc[-1])
        assert risk(value=5000, currency=pence)["value"] == 50


@pytest.mark.parametrize(
    ("held", "dust", "as_of", "first_days"),
    [
        ("AAPL", A, "2025-01-24", ["01-27", "01-28", "01-29", "01-30", "01-31"]),  # Seollal
        (A, "AAPL", "2025-01-24", ["01-27", "01-28", "01-29", "01-30", "01-31"]),
        ("AAPL", "BTC/USD", "2025-06-06", ["06-07", "06-08", "06-09", "06-10", "06-11"]),
        ("BTC/USD", "AAPL", "2025-06-06", ["06-07", "06-08", "06-09", "06-10", "06-11"]),
    ],
)
def test_a_rows_date_is_a_date_for_every_holding(engine, frames, held, dust, as_of, first_days):
    prices = frames | {"BTC/USD": walk("BTC/USD", seed=5)}
    alone, mixed = (
        engine.risk(book, prices, 0.95, as_of=as_of, currency="KRW").to_frame().set_index("date")["var"]
        for book in ({held: 1e8}, {held: 1e8, dust: 1})
    )
    assert mixed.index[:5].strftime("%m-%d").tolist() == first_days
    both = alone.index.intersection(mixed.index)
    assert len(both) >= 5
    assert mixed[both].tolist() == pytest.approx(alone[both].tolist(), rel=0.05)


def test_a_market_that_has_not_closed_yet_keeps_its_own_last_close(engine, frames):
    prices = {A: frames[A], "AAPL": frames["AAPL"][:-1], "USD/KRW": frames["USD/KRW"]}
    alone = engine.risk({"AAPL": 1e4}, prices, horizon=20).var(0.99)
    mixed = engine.risk({"AAPL": 1e4, A: 1e-6}, prices, horizon=20, currency="USD")
    assert mixed.positions["as_of"].astype(str).tolist() == ["2025-06-27", "2025-06-30"]
    assert (str(mixed.dates[0]), mixed.var(0.99)[0]) == ("2025-07-01", pytest.approx(alone[1], rel=1e-3))
    assert mixed.var(0.99)[-1] >= alone[-1] * 0.999


def fund_on(index, times, noise=2e-4):
    """It follows so many times each day's move, and its close is a little off."""
    worth = 100 * (1 + times * index["Close"].pct_change().fillna(0)).cumprod()
    return (worth * np.exp(np.random.default_rng(0).normal(0, noise, len(worth)))).to_frame("Close")


def test_holdings_of_one_market_start_from_a_day_that_all_have(frames, tmp_path, open_client):
    prices = {"SPY": frames["AAPL"], "VOO": fund_on(frames["AAPL"], 1)[:-1]}
    client = open_client(source=long_table(tmp_path / "two.parquet", prices))
    book = {"positions": [{"ticker": "SPY", "value": 5e4}, {"ticker": "VOO", "value": -5e4}]}
    late, level = (client.post("/v1/risk", json=book | more).json() for more in ({}, {"as_of": "2025-06-27"}))
    assert (late["as_of"], late["risk"]) == ("2025-06-27", level["risk"])
    assert "shared_day" in [notice["code"] for notice in late["notices"]]
    with Engine(tmp_path) as own:
        paths = own.simulate(prices, model="naive")
    assert {str(made.as_of) for made in paths.forecasts.values()} == {"2025-06-27"}


@pytest.mark.parametrize("times", [1, -1, -2])
def test_a_close_hedge_keeps_its_true_spread(engine, frames, times):
    fund = fund_on(frames["AAPL"], times)
    risk = engine.risk({"SPY": 1e6, "SH": -1e6 / times}, {"SPY": frames["AAPL"], "SH": fund.drop(fund.index[-30])})
    spread = 1e6 / abs(times) * 2e-4 * 2**0.5
    assert risk.var(0.99)[0] == pytest.approx(2.33 * spread, rel=0.35)
    assert risk.var(0.99)[0] < risk.es(0.99)[0] < 4 * spread
    if times == 1:
        assert risk.var(0.99)[-1] < 1.5 * risk.var(0.99)[0]  # a close that is off does not stay so


@pytest.mark.parametrize("value", [1e6, -1e6])
def test_a_dividend_is_no_loss_to_a_holder_and_no_gain_to_a_short(engine, value):
    fund = {"BIL": cash_fund(pays_out=True)}
    assert engine.forecast(fund, as_of="2025-05-30")["BIL"].to_frame()["prob_up"][0] < 0.05
    before, on_the_eve = (engine.risk({"BIL": value}, fund, as_of=day) for day in ("2025-05-29", "2025-05-30"))
    assert on_the_eve.var(0.99)[0] == pytest.approx(before.var(0.99)[0], abs=400)  # the dividend is 4,000
    assert "no loss" in on_the_eve.notices[0].message


@pytest.mark.parametrize(
    ("positions", "asked", "said"),
    [
        ({}, {}, "no positions"),
        ({A: float("nan")}, {}, "amount of 000010"),
        ({A: "5"}, {}, "amount of 000010"),
        ({10: 5}, {}, "not text"),
        ([A, B], {}, "is no position"),
        ({A: {"value": 1, "shares": 1}}, {}, "either a value"),
        ({A: {"shares": 1, "price": 0}}, {}, "above zero"),
        ({A: 1}, {"confidence": 95}, "not a level from 0.5"),
        ({A: 1}, {"currency": "won"}, "not a currency"),
    ],
)
def test_a_malformed_portfolio_is_refused_with_its_cause(engine, positions, asked, said):
    with pytest.raises(InvalidRequestError, match=said):
        engine.risk(positions, **asked)


def test_a_value_in_any_currency_is_converted_and_then_moves_as_its_stock_does(engine, frames):
    in_won = engine.risk({"AAPL": {"value": 1e6, "currency": "KRW"}}, currency="USD")
    in_dollars = engine.risk({"AAPL": 1e6 / frames["USD/KRW"]["Close"].iloc[-1]})
    assert (in_won.currency, in_won.value) == ("USD", pytest.approx(in_dollars.value))
    assert in_won.var(0.99) == pytest.approx(in_dollars.var(0.99))
    with pytest.raises(UnknownTickerError, match="needs the rate EUR/KRW"):
        engine.risk({A: {"value": 1, "currency": "EUR"}, B: 1})


def test_two_currencies_other_than_won_are_added_in_dollars(engine, frames):
    prices = {code: walk(code, seed=seed) for seed, code in enumerate(["SAP.DE", "7203.T", "EUR/USD", "USD/JPY"])}
    assert engine.risk({"SAP.DE": 5}, prices, horizon=1).currency == "EUR"
    assert engine.risk({"SAP.DE": 5, "7203.T": 5}, prices, horizon=1).currency == "USD"


def test_a_price_many_times_the_tickers_own_is_another_listing(engine, frames, source, open_client, clock):
    close = float(frames["AAPL"]["Close"].iloc[-1])
    for price in (0.7 * close, 1.4 * close, 1300 * close):  # Korean brokers show it in won
        assert engine.risk({"AAPL": {"shares": 1, "price": price}}).value == pytest.approx(close)
    clock.set("2025-07-01 03:00")
    content = f"Symbol,Quantity,Price\nAAPL,20,{83 * close:.2f}".encode()
    client = open_client(source=source)
    read = client.post("/v1/holdings/file", files={"file": content}).json()
    for reply in (
        client.post("/v1/risk/file", files={"file": content}),
        client.post("/v1/risk", json={"positions": read["positions"]}),
    ):
        assert (reply.status_code, reply.json()["values"]["cause"]) == (422, "another_listing")


def test_too_many_positions_are_refused_before_any_is_looked_up(engine):
    with pytest.raises(TooLargeError, match="3,000"):
        engine.risk({f"{code:06d}": 1 for code in range(3001)})


def test_the_routes_and_the_command_give_what_the_library_does(engine, source, open_client, clock, cli, tmp_path):
    clock.set("2025-07-01 03:00")
    client, file = open_client(source=source), tmp_path / "mine.csv"
    file.write_text("종목명,평가금액\n가나전자,6000000\nAAPL,4000000\n현금,5\n", encoding="utf-8")
    expected = engine.risk({A: 6e6, "AAPL": 4e6}, confidence=0.975, horizon=5)
    positions = client.post("/v1/holdings/file", files={"file": file.read_bytes()}).json()["positions"]
    replies = [
        client.post("/v1/risk", json={"positions": positions, "confidence": 0.975, "horizon": 5}).json(),
        client.post(
            "/v1/risk/file", files={"file": file.read_bytes()}, data={"confidence": 0.975, "horizon": 5}
        ).json(),
        json.loads(cli("risk", file, "--confidence", 0.975, "--horizon", 5, "--format", "json", source=source).out),
    ]
    for reply in replies:
        assert portfolio_schemas.Risk.model_validate(reply).model_dump().keys() == {*reply, "scenario"}
        assert [row["es"] for row in reply["risk"]] == pytest.approx(expected.es(0.975), rel=1e-4)
        assert (reply["as_of"], reply["currency"], reply["value"]) == ("2025-06-30", "KRW", 1e7)
    shown = cli("risk", file, "--plot", tmp_path / "risk.png")
    assert "2 holdings worth 10,000,000 KRW" in shown.out
    assert shown.out.index("가나전자") < shown.out.index("VaR")
    assert repr(expected).index("가나전자") < repr(expected).index("VaR")
    assert [(each["ticker"], each["name"], each["currency"]) for each in positions[:1]] == [(A, "가나전자", "KRW")]
    assert "현금" in shown.err
    assert (tmp_path / "risk.png").stat().st_size > 10_000

    book = {"positions": [{"ticker": A, "shares": 1}, {"ticker": HALTED, "value": 1}]}
    refused = client.post("/v1/risk", json=book)
    assert (refused.status_code, refused.json()["code"]) == (409, "not_trading")
    assert client.post("/v1/risk", json=book | {"skip_errors": True}).json()["errors"][0]["requested"] == HALTED
    assert client.post("/v1/risk", json={"positions": book["positions"] * 1501}).status_code == 413
    assert client.post("/v1/risk", json={"positions": [{"ticker": A}]}).status_code == 422


def test_touch_over_http_and_from_the_command(engine, source, open_client, cli):
    client, made = open_client(source=source), engine.forecast(A)[A]
    prices = [round(1.1 * made.last_close), round(0.95 * made.last_close)]
    expected = [vars(each) for each in made.touch(prices)]
    assert "touch" not in client.get(f"/v1/forecast?ticker={A}").json()
    for reply in (
        client.post("/v1/forecast", json={"ticker": A, "touch": prices}).json(),
        client.get("/v1/forecast", params={"ticker": A, "touch": prices}).json(),
        client.post("/v1/forecasts", json={"tickers": [A], "touch": prices}).json()["forecasts"][0],
    ):
        assert schemas.Forecast.model_validate(reply).model_dump()["touch"] == expected
        assert "prices" not in reply
    table = client.post("/v1/forecasts", json={"tickers": [A], "touch": prices[1], "format": "csv"}).text.split()
    assert table[0].endswith(f"touch{prices[1]},touch{prices[1]}_intraday,error")
    assert table[1].endswith(f"{expected[1]['prob_close']},{expected[1]['prob_intraday']},")
    assert client.post("/v1/forecast", json={"ticker": A, "touch": [0]}).status_code == 422
    assert f"{expected[1]['prob_close']:.1%} at a close" in cli("forecast", A, "--touch", prices[1], source=source).out
