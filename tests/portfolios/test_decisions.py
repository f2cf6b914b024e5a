"""Stops, sizes, scenarios and covariances, which must agree with the forecasts and the risk that they are read from."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from nextclose.app.api import portfolio_schemas, schemas
from nextclose.errors import InvalidRequestError
from tests.prices import PRICES, moving_together, walk

DAY = "2025-06-30"
STOCKS = moving_together(6, days=800)
FIRST, SECOND, *_ = STOCKS
INDEX = walk(seed=7, start_price=1000.0, days=800)  # the common part of those
FRAMES = STOCKS | {
    "KS11": INDEX,
    "114800": (5e6 / INDEX[PRICES]).rename(columns={"High": "Low", "Low": "High"}).assign(Volume=INDEX["Volume"]),
    "AAPL": walk("AAPL", days=800, seed=20, start_price=200),
    "USD/KRW": walk("USD/KRW", days=800, seed=21, start_price=1300),
}
BOOK = dict.fromkeys(STOCKS, 1e7)


@pytest.fixture
def client(open_client, clock, table):
    clock.set("2100-01-01")
    return open_client(source=table)


def test_a_percentage_is_of_the_quote_or_else_the_last_close(engine):
    evening = engine.forecast(FIRST, as_of=DAY)[FIRST]
    quote = {"time": "2025-07-01T11:00:00+09:00", "price": 0.97 * evening.last_close}
    for made in (evening, engine.forecast(FIRST, as_of=DAY, quote=quote)[FIRST]):
        assert made.prob_touch("-5%") == made.prob_touch(0.95 * made.price)
        assert made.prob_touch(" 5.0 %") == made.prob_touch("+5%") == made.prob_touch(1.05 * made.price)
    for wrong in ("-100%", "5", "%", "1e3%", -0.05):
        with pytest.raises(InvalidRequestError, match="not a price"):
            evening.prob_touch(wrong)


@pytest.mark.parametrize(("last", "tick"), [(1500, 1), (3500, 5), (15_000, 10), (70_000, 100), (900_000, 1000)])
def test_a_stop_is_on_a_tick_and_is_touched_with_its_chance(engine, last, tick):
    frame = walk()
    frame[PRICES] *= last / frame["Close"].iloc[-1]
    made = engine.forecast({"005930": frame}, as_of=DAY)["005930"]
    for chance in (0.05, 0.1, 0.25):
        below, above = made.stop(chance), made.stop(chance, short=True)
        assert (below % tick, above % tick, below < last < above) == (0, 0, True)
        assert [made.prob_touch(each, intraday=True) for each in (below, above)] == pytest.approx(
            [chance] * 2, abs=0.012
        )


def test_ticks_round_every_price_and_a_funds_are_finer(client):
    def ask(last_closes, **options):
        frame = walk(days=60)
        closes = [*(frame["Close"] * last_closes[-1] / frame["Close"].iloc[-1])[:-3], *last_closes]
        bars = [{"date": f"{day:%F}", "close": close} for day, close in zip(frame.index, closes, strict=True)]
        asked = {"ticker": "005930", "bars": bars, "touch": ["-5%", 52_030], "quantiles": [0.01]}
        made = client.post("/v1/forecast", json=asked | options).json()
        prices = [
            [row[name] for name in ("lo_80", "close", "hi_80")] + [row["quantiles"]["0.01"]] for row in made["forecast"]
        ]
        return np.array(prices), [each["price"] for each in made["touch"]], made["last_change"]

    stock, fund = [49_500, 49_000, 49_950], [49_505, 49_015, 49_950]
    (exact, *_), (rounded, touched, change) = ask(stock), ask(stock, ticks=True)
    tick = np.where(exact < 50_000, 50, 100)
    assert set(tick.ravel()) == {50, 100}
    assert (rounded == np.rint(exact / tick) * tick).all()
    assert (touched, change) == ([47_450, 52_100], round(49_950 / 49_000 - 1, 6))
    assert (ask(fund, ticks=True)[0] == np.rint(ask(fund)[0] / 5) * 5).all()


def test_stops_in_cents_at_the_limit_and_with_no_room(engine):
    below = engine.forecast("AAPL", as_of=DAY)["AAPL"].stop(0.1)
    assert below == round(below, 2) != round(below)
    last = STOCKS[FIRST]["Close"].iloc[-1]
    quote = {"time": "2025-07-01T15:40:00+09:00", "price": 100 * round(last / 100)}
    late = engine.forecast(FIRST, 1, DAY, quote=quote)[FIRST]
    assert 0.99 * late.price < late.stop(0.9) < late.price < late.stop(0.9, short=True)
    for wrong in (0, 1, 10, "10%"):
        with pytest.raises(InvalidRequestError, match="chance"):
            late.stop(wrong)


@pytest.mark.parametrize(
    ("ticker", "loss", "held", "options"),
    [
        (FIRST, 500_000, [], {}),
        (FIRST, 500_000, [], {"short": True}),
        (FIRST, 5e6, [{"ticker": FIRST, "value": 1e7}, {"ticker": SECOND, "value": 1e7}], {}),
        (FIRST, 3000, [{"ticker": "AAPL", "value": 10_000}], {}),  # in dollars, as the position is
        ("114800", 2.2e6, [{"ticker": code, "value": 1e7} for code in STOCKS], {}),  # a hedge, from past the limit
    ],
)
def test_a_size_is_the_most_shares_whose_risk_is_within_the_loss(engine, ticker, loss, held, options):
    found = engine.size(ticker, loss, positions=held or None, as_of=DAY, **options)

    def var(shares):
        positions = [*held, {"ticker": ticker, "shares": shares}]
        return engine.risk(positions, as_of=DAY, confidence=0.95, currency=found.currency).var(0.95)[-1]

    assert isinstance(found.shares, int)
    assert (found.shares < 0, found.currency) == ("short" in options, "USD" if loss == 3000 else "KRW")
    assert var(found.shares) == pytest.approx(found.var, rel=1e-5)
    assert found.var <= loss <= var(found.shares + np.sign(found.shares))
    assert (found.var_before > loss) == (ticker == "114800")


def test_a_size_says_when_it_is_none_or_cannot_be_traded(engine):
    def said(*arguments, **options):
        found = engine.size(FIRST, *arguments, as_of=DAY, **options)
        return bool(found.shares), [each.code for each in found.notices]

    assert said(1e6) == (True, [])
    assert said(1e11) == (True, ["large_size"])
    assert said(10) == said(1e5, positions=BOOK) == (False, ["no_room"])
    for loss in (0, -5, "much", float("nan")):
        with pytest.raises(InvalidRequestError, match="loss is"):
            said(loss)


def test_a_scenario_follows_the_beta_and_leaves_the_risk_as_it_was(engine):
    plain = engine.risk(BOOK, as_of=DAY)
    for horizon, move in ((10, -0.05), (1, -0.06), (1, 0.01)):
        risk = engine.risk(BOOK, as_of=DAY, horizon=horizon, given={"KS11": move})
        found = risk.scenario
        assert found.lo_80 < found.median < found.hi_80
        assert found.median == pytest.approx(move * risk.value, rel=0.4)  # each has a beta of one
        assert sum(each.median for each in found.positions) == pytest.approx(found.median, rel=1e-4)
        assert risk.var(0.99)[0] == pytest.approx(plain.var(0.99)[0], rel=0.02 * (horizon == 1))
    assert plain.scenario is None
    assert "If KS11 moves +1.0%" in repr(risk)


def test_a_scenario_of_what_is_held_or_tracks_it_is_certain(engine):
    own = engine.risk({FIRST: 1e7}, as_of=DAY, given={FIRST: "-8%"}).scenario
    assert [own.lo_80, own.median, own.hi_80] == pytest.approx([-8e5] * 3, rel=1e-4)
    inverse = engine.risk({"114800": 1e7}, as_of=DAY, horizon=1, given={"KS11": -0.04}).scenario
    assert inverse.median == pytest.approx(1e7 * (1 / 0.96 - 1), rel=0.03)
    both = engine.risk({"AAPL": 1e7}, as_of=DAY, currency="KRW", given={"AAPL": -0.1, "USD/KRW": 0.05}).scenario
    assert both.median == pytest.approx(1e7 * (0.9 * 1.05 - 1), rel=1e-3)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"KS11": -0.5}, "further out"),
        ({"KS11": 5}, "written -0.05"),
        ({FIRST: -0.35}, "daily limit"),
        ({"KS11": -0.03, "114800": -0.03}, "together with"),
        ({"KS11": -5}, "no move"),
        ({"KS11": -0.01, "^KS11": -0.02}, "twice"),
        ([-0.05], "given has"),
    ],
)
def test_a_move_too_far_out_is_refused(engine, given, words):
    with pytest.raises(InvalidRequestError, match=words):
        engine.risk(BOOK, as_of=DAY, horizon=1, given=given)


def test_a_covariance_has_the_forecasts_variances_and_is_positive_definite(engine):
    codes = [*STOCKS, "114800", "AAPL"]
    for horizon in (1, 10):
        found, rows = engine.covariance(codes, horizon, DAY), engine.forecast(codes, horizon, DAY).to_frame()
        assert list(found.index) == list(found.columns) == codes
        assert np.sqrt(np.diag(found)) == pytest.approx(
            rows[rows["step"] == horizon]["volatility"].to_numpy(), rel=1e-3
        )
        correlations = found / np.sqrt(np.outer(np.diag(found), np.diag(found)))
        assert correlations.loc[FIRST, [SECOND, "114800", "AAPL"]].tolist() == pytest.approx([0.5, -0.7, 0], abs=0.2)
    twins = engine.covariance(dict.fromkeys(("A", "B", "C"), INDEX), as_of=DAY, market="KRX")
    for each in (found, twins):
        assert each.equals(each.T)
        assert np.linalg.eigvalsh(each).min() > 1e-4 * np.diag(each).min()


def test_the_api_gives_what_the_library_does(engine, client):
    made, asked = engine.forecast(FIRST, as_of=DAY)[FIRST], {"ticker": FIRST, "as_of": DAY}
    for reply in (
        client.post("/v1/forecast", json=asked | {"touch": ["-5%"], "stop_chance": [0.1]}),
        client.get("/v1/forecast", params=asked | {"touch": "-5%", "stop_chance": 0.1}),
    ):
        found = schemas.Forecast.model_validate(reply.json())
        assert [vars(each) for each in found.stops] == [vars(each) for each in made.stops([0.1])]
        assert (found.touch[0].price, found.touch[0].prob_close) == pytest.approx(
            (0.95 * made.price, made.prob_touch("-5%"))
        )
    rows = pd.read_csv(io.StringIO(client.get(reply.url.copy_add_param("format", "csv")).text))
    assert (rows["stop0.1_below"][0], rows["touch-5%"][0]) == (made.stop(0.1), made.prob_touch("-5%"))
    assert client.get("/v1/forecast", params=asked | {"touch": "-105%"}).status_code == 422

    positions = [{"ticker": SECOND, "value": 1e7}]
    size = client.post("/v1/size", json=asked | {"loss": 2e6, "positions": positions}).json()
    assert (
        portfolio_schemas.Size.model_validate(size).shares
        == engine.size(FIRST, 2e6, positions=positions, as_of=DAY).shares
    )
    assert client.post("/v1/size", json={"ticker": "999990", "loss": 1}).status_code == 404
    risk = client.post("/v1/risk", json={"positions": positions, "as_of": DAY, "given": {"KS11": -0.05}}).json()
    expected = engine.risk(positions, as_of=DAY, given={"KS11": -0.05}).scenario
    assert portfolio_schemas.Risk.model_validate(risk).scenario.median == pytest.approx(expected.median, rel=0.01)


def test_the_commands(engine, cli, table, tmp_path):
    (book := tmp_path / "book.csv").write_text(f"ticker,value\n{SECOND},10000000\n")
    made, when = engine.forecast(FIRST, as_of=DAY)[FIRST], ("--as-of", DAY)
    printed = cli("forecast", FIRST, *when, "--touch", "-5%", "--touch", 1000, "--stop-chance", 0.1, source=table).out
    assert f"a low reaches {made.stop(0.1):,}" in printed
    assert f"reaching {0.95 * made.price:,.0f}" in printed
    size = json.loads(cli("size", FIRST, "--loss", 2e6, "--positions", book, *when, "--format", "json").out)
    assert f"With {size['shares']:,} more shares" in cli("size", FIRST, "--loss", 2e6, "--positions", book, *when).out
    assert "If KS11 moves -5.0%" in cli("risk", book, *when, "--given", "KS11=-5%").out
    matrix = pd.read_csv(io.StringIO(cli("covariance", FIRST, "AAPL", *when).out), index_col=0)
    np.testing.assert_allclose(matrix, engine.covariance([FIRST, "AAPL"], as_of=DAY))
