"""Forecasts and risks from the caller's own quotes."""

import json

import numpy as np
import pandas as pd
import pytest

import nextclose
from nextclose.app.api import schemas
from nextclose.errors import InvalidRequestError
from nextclose.models.baselines import BASELINES
from tests.prices import PRICES, figures_of, walk

EVENING, DAY = "2025-06-27", "2025-06-30"
FRAMES = {
    "005930": walk(days=700, end="2025-11-28"),
    "030200": walk(days=700, end="2025-11-28", seed=1),
    "AAPL": walk("AAPL", days=700, end="2025-11-28", seed=2, start_price=200),
    "USD/KRW": walk("USD/KRW", days=700, end="2025-11-28", seed=3, start_price=1300),
}


def quote(clock="11:00", move=0.0, code="005930", day=DAY, **others):
    """Each of `others` is a move from the last close, too."""
    last = FRAMES[code]["Close"][: pd.Timestamp(day) - pd.Timedelta(days=1)].iloc[-1]
    moment = pd.Timestamp(f"{day} {clock}", tz="America/New_York" if code == "AAPL" else "Asia/Seoul")
    return {"time": moment.isoformat()} | {name: last * (1 + each) for name, each in ({"price": move} | others).items()}


@pytest.fixture
def live(engine):
    def made(given, code="005930", as_of=EVENING, **options):
        return engine.forecast(code, as_of=as_of, quote=given, **options)[code]

    return made


def widths(made):
    return np.log(made.quantile(0.9) / made.quantile(0.1))


@pytest.mark.parametrize("model", ["starter", *BASELINES])
def test_any_models_bands_move_to_the_quote_and_narrow_through_the_day(live, model):
    evening = live(None, model=model)
    day = [live(quote(clock, -0.02, open=0), model=model) for clock in ("09:30", "12:00", "15:00", "15:45")]
    for made in day:
        assert (made.as_of, made.last_close, made.dates) == (evening.as_of, evening.last_close, evening.dates)
        assert made.live.change == pytest.approx(-0.02)
        assert made.quantile(0.25)[0] < made.live.price < made.quantile(0.75)[0]
        assert made.quantile(0.5)[-1] < 0.995 * evening.quantile(0.5)[-1]
    assert np.all(np.diff([widths(each)[0] for each in day]) < 0)
    assert widths(day[-1])[0] < 0.03 * widths(evening)[0]
    assert widths(day[-1])[1] == pytest.approx(widths(evening)[0], rel=0.5)
    assert day[-1].rows()[0]["prob_up"] < 0.01


def test_a_wild_day_so_far_widens_what_is_left_of_it_and_tomorrow(live):
    calm = live(quote("13:00", open=0, high=0.002, low=-0.002))
    wild = live(quote("13:00", open=0.06, high=0.12, low=-0.08))
    assert np.all(widths(wild)[:2] > 1.2 * widths(calm)[:2])


def test_the_limit_stays_on_yesterdays_base(live):
    made = live(quote("09:10", 0.29, open=0.2))
    assert made.quantile(0.99)[0] == pytest.approx(1.3 * made.last_close, rel=1e-5)
    assert made.prob_touch(1.32 * made.last_close, intraday=True) > 0.2  # on a later day
    assert live(quote("09:10", 0.29, open=0.2), horizon=1).prob_touch(1.32 * made.last_close, intraday=True) == 0


def test_half_days_and_late_openings(live):
    def left(code, as_of, day, clock):
        made = live(quote(clock, code=code, day=day), code, as_of)
        return widths(made)[0] / widths(live(None, code, as_of))[0]

    assert left("AAPL", "2025-11-26", "2025-11-28", "13:05") < 0.03
    assert left("AAPL", "2025-11-25", "2025-11-26", "13:05") > 0.3
    # The day of the college entrance exam runs from ten to half past four.
    assert left("005930", "2025-11-12", "2025-11-13", "15:45") > 0.15
    assert left("005930", "2025-11-11", "2025-11-12", "15:45") < 0.03
    assert left("005930", "2025-11-12", "2025-11-13", "10:00") > 1.2 * left(
        "005930", "2025-11-11", "2025-11-12", "10:00"
    )


@pytest.mark.parametrize(
    ("given", "code", "reason"),
    [
        (quote(day="2025-07-01"), "005930", "other_day"),
        (quote(day=EVENING), "005930", "other_day"),
        (quote(move=-0.8), "005930", "other_scale"),
        (quote(move=-0.751, code="AAPL"), "AAPL", "other_scale"),
        (quote(move=99, code="AAPL"), "AAPL", "other_scale"),
        (quote(move=0.05, high=0.01), "005930", "bad_quote"),
        (quote() | {"time": f"{DAY}T11:00:00"}, "005930", None),
        (quote() | {"price": float("nan")}, "005930", None),
        (quote() | {"last": 1}, "005930", None),
    ],
)
def test_a_quote_that_cannot_be_used_is_that_tickers_error(engine, given, code, reason):
    with pytest.warns(nextclose.NextcloseWarning, match="quote"):
        made = engine.forecast([code, "030200"], as_of=EVENING, quotes={code: given})
    assert (list(made), made.errors[code].values.get("reason")) == (["030200"], reason)


def test_a_real_crash_is_no_split_and_a_misspelt_ticker_is_refused(engine, live):
    assert live(quote(move=-0.42, code="AAPL"), "AAPL").live.change == pytest.approx(-0.42)
    with pytest.raises(InvalidRequestError, match="005931 has a quote"):
        engine.forecast(["005930"], as_of=EVENING, quotes={"005931": quote()})


def test_a_stock_alone_equals_that_stock_in_a_batch_and_no_later_price_counts(engine, live):
    quotes = {"005930": quote(move=0.01, open=-0.01), "AAPL": quote(code="AAPL")}
    batch = engine.forecast(["030200", "005930", "AAPL"], as_of=EVENING, quotes=quotes)
    assert batch["030200"].live is None
    for code, given in quotes.items():
        cut = engine.forecast({code: FRAMES[code][:EVENING]}, as_of=EVENING, quote=given)[code]
        np.testing.assert_allclose(figures_of(cut), figures_of(batch[code]), rtol=2e-5)
        assert figures_of(live(batch[code].live, code)) == pytest.approx(figures_of(cut), rel=2e-5)


def test_the_bands_hold_from_the_open_of_generated_days(engine):
    frames = {f"{seed:05d}0": walk(seed=seed) for seed in range(1, 301)}
    quotes = {
        code: {"time": f"{DAY}T09:00:00+09:00"} | dict.fromkeys(("price", "open"), frame["Open"].iloc[-1])
        for code, frame in frames.items()
    }
    rows = engine.forecast(frames, 1, EVENING, quotes=quotes).to_frame()
    closes = pd.Series([frame["Close"].iloc[-1] for frame in frames.values()])
    assert closes.between(rows["lo_80"], rows["hi_80"]).mean() == pytest.approx(0.8, abs=0.08)


def test_touch_counts_from_the_quote_and_says_what_the_day_has_reached(engine, live):
    made = live(given := quote("14:00", -0.01, open=-0.05, low=-0.06, high=-0.01), horizon=1)
    passed, beyond, above = made.touch(made.last_close * np.array([0.96, 0.9, 1.01]))
    assert [each.reached_today for each in (passed, beyond, above)] == [True, False, False]
    assert beyond.prob_intraday < passed.prob_intraday < 0.3
    assert made.prob_touch(made.quantile(0.1)[0]) == pytest.approx(0.1, abs=0.002)
    assert made.prob_touch(made.price * 0.99999, intraday=True) > 0.98
    assert live(None).touch([made.price])[0].reached_today is None
    paths = engine.simulate("005930", horizon=1, as_of=EVENING, quotes={"005930": given})["005930"]
    assert np.median(paths) == pytest.approx(made.quantile(0.5)[0], rel=0.001)


def test_a_live_risk_is_valued_at_the_quotes_while_new_york_is_shut(engine):
    positions = [{"ticker": "005930", "shares": 1000}, {"ticker": "AAPL", "shares": 10}]
    evening = engine.risk(positions, as_of=EVENING)
    now = engine.risk(positions, as_of=EVENING, quotes={"005930": quote("15:00", -0.04)})
    lost = 0.04 * 1000 * FRAMES["005930"]["Close"][EVENING]
    assert (evening.live, now.dates) == (None, evening.dates)
    assert (now.value, now.live.gain, now.live.change) == pytest.approx(
        (evening.value - lost, -lost, -lost / evening.value), rel=1e-4
    )
    assert now.var(0.99)[0] < 0.6 * evening.var(0.99)[0]
    assert now.positions["gain"].tolist() == pytest.approx([-lost, 0])
    # After Seoul's bell, only New York's day is left.
    late = engine.risk(positions, as_of=EVENING, quotes={"005930": quote("15:45", -0.04)})
    alone = engine.risk(positions[1:], as_of=EVENING, currency="KRW")
    assert late.var(0.95)[0] == pytest.approx(alone.var(0.95)[0], rel=0.1)


def test_a_quoted_exchange_rate_moves_a_foreign_holding(engine):
    rate = quote("18:00", 0.01, "USD/KRW")
    now = engine.risk([{"ticker": "AAPL", "shares": 10}], as_of=EVENING, currency="KRW", quotes={"USD/KRW": rate})
    assert now.live.change == pytest.approx(0.01)


def test_explain_names_what_made_the_band_and_its_factors_multiply(engine, live):
    shocked = FRAMES["005930"][:EVENING].copy()
    shocked.loc[EVENING, ["Close", "Low"]] = 0.85 * shocked.loc[EVENING, PRICES].min()
    (after_a_fall,) = engine.forecast({"005930": shocked}, as_of=EVENING, explain=True).values()
    late = live(quote("15:00"), explain=True)
    for made in (after_a_fall, late, live(None, explain=True, model="garch")):
        assert np.prod([each.factor for each in made.width.reasons]) == pytest.approx(made.width.vs_usual, rel=1e-4)
        assert made.width.vs_usual == pytest.approx(made.rows()[0]["volatility"] / made.usual_volatility, rel=2e-3)
    assert after_a_fall.width.vs_usual > 1.3
    assert (late.width.reasons[0].code, late.width.reasons[0].factor < 0.4) == ("time_left", True)
    assert figures_of(late) == pytest.approx(figures_of(live(quote("15:00"))))
    assert "the part of the day that is left" in repr(late)


def test_the_api_gives_what_the_library_does(open_client, clock, table, live):
    clock.set("2026-01-05")
    client, given = open_client(source=table), quote(move=0.01, open=0, high=0.02, low=0)
    asked, made = {"as_of": EVENING, "explain": True, "touch": [given["high"]]}, live(given, explain=True)
    one = client.post("/v1/forecast", json={"ticker": "005930", "quote": given} | asked).json()
    schemas.Forecast.model_validate(one)
    assert one["live"] == given | {"volume": None, "change": 0.01}
    assert [row["lo_80"] for row in one["forecast"]] == made.quantile(0.1).tolist()
    assert (one["width"]["vs_usual"], one["touch"][0]["reached_today"]) == (made.width.vs_usual, True)
    asked |= {"tickers": ["005930", "030200"], "quotes": {"005930": one["live"], "030200": quote(day=EVENING)}}
    batch = client.post("/v1/forecasts", json=asked).json()
    assert (batch["forecasts"], [each["requested"] for each in batch["errors"]]) == ([one], ["030200"])
    assert "live_time,live_price,vs_usual" in client.post("/v1/forecasts", json=asked | {"format": "csv"}).text
    # The quote was that caller's alone.
    assert client.get("/v1/forecast", params={"ticker": "005930", "as_of": EVENING}).json()["live"] is None
    risk = {"positions": [{"ticker": "005930", "shares": 1}], "as_of": EVENING, "quotes": {"005930": given}}
    assert client.post("/v1/risk", json=risk).json()["live"]["change"] == pytest.approx(0.01)


def test_the_command_explains_and_says_that_files_have_no_quotes(cli, table):
    done = cli("forecast", "005930", "--explain", "--live", "--format", "json", source=table)
    (made,) = json.loads(done.out)["forecasts"]
    assert (made["live"], "no_quote" in [each["code"] for each in made["notices"]]) == (None, True)
    assert "times as wide as usual" in cli("forecast", "005930", "--explain").out
