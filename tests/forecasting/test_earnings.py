import numpy as np
import pandas as pd
import pytest

import nextclose
from nextclose.errors import InvalidRequestError
from tests.prices import PRICES, figures_of, long_table, shared, walk

EVENING, COMING = "2025-06-30", "2025-07-08"  # the fifth trading day after it
PAST = pd.Timestamp(COMING) - pd.to_timedelta(91 * np.arange(1, 9), "D")
CALM = walk("AAPL", days=700, start_price=200)


def jumping(size):
    frame = CALM.copy()
    for number, day in enumerate(PAST):
        frame.loc[day:, PRICES] *= np.exp(size * (-1) ** number)
        frame.loc[day, "Volume"] *= 5
    return frame


@pytest.fixture
def made(home):
    with nextclose.Engine(home) as engine:
        yield lambda earnings, frame=CALM, **options: engine.forecast(
            {"AAPL": frame}, earnings=earnings, **{"as_of": EVENING} | options
        )["AAPL"]


def added(forecast):
    """The variance that each day adds, over that of the median day."""
    daily = np.diff(np.log(forecast.quantile(0.9) / forecast.quantile(0.1)) ** 2, prepend=0)
    return daily / np.median(daily)


def day_of(forecast):
    return next((str(each.values["day"]) for each in forecast.notices if each.code == "earnings"), None)


@pytest.mark.parametrize(
    ("given", "steps", "day"),
    [
        (f"{COMING}T07:00:00-04:00", [5], COMING),
        (f"{COMING}T16:05:00-04:00", [6], "2025-07-09"),
        ("2025-07-09T05:05:00+09:00", [6], "2025-07-09"),
        (COMING, [5, 6], COMING),
        ("2025-07-04", [4], "2025-07-07"),  # a holiday
        ("2025-07-03T13:30:00-04:00", [4], "2025-07-07"),  # after a half day's close
        (f"{EVENING}T16:05:00-04:00", [1], "2025-07-01"),
        (f"{EVENING}T07:00:00-04:00", [], None),
        ("2025-08-01", [], None),
    ],
)
def test_the_band_jumps_at_the_close_that_results_move(made, given, steps, day):
    forecast = made([given])
    assert ((np.flatnonzero(added(forecast) > 1.8) + 1).tolist(), day_of(forecast)) == (steps, day)


def test_the_jump_is_sized_from_the_stocks_own_past_and_from_no_later_price(made):
    days = [f"{day:%F}T07:00:00-04:00" for day in (*PAST, pd.Timestamp(COMING))]
    assert added(made(days, jumping(0.12)))[4] > 2 * added(made(days, jumping(0.02)))[4]
    earlier = {"as_of": f"{PAST[0] - pd.Timedelta(days=4):%F}"}
    whole, cut = (made(days, frame, **earlier) for frame in (jumping(0.12), jumping(0.12)[: earlier["as_of"]]))
    assert figures_of(whole) == pytest.approx(figures_of(cut))


def test_paths_and_explain_know_the_day_and_a_baseline_says_that_it_does_not(made, home):
    tomorrow = ["2025-07-01T07:00:00-04:00"]
    assert made(tomorrow, explain=True).width.reasons[0].code == "earnings"
    with nextclose.Engine(home) as engine:
        paths = engine.simulate({"AAPL": CALM}, as_of=EVENING, earnings={"AAPL": f"{COMING}T07:00:00-04:00"})["AAPL"]
    moves = np.diff(np.log(paths)).std(axis=0)
    assert moves[3] > 1.8 * np.median(moves)
    garch = made(tomorrow, model="garch")
    assert figures_of(garch) == pytest.approx(figures_of(made(None, model="garch")))
    assert "adds no jump" in garch.notices[-1].message


def test_once_the_gap_has_come_no_second_jump_is_expected(made):
    def tomorrow(move):
        price = (1 + move) * CALM["Close"].iloc[-1]
        quote = {"time": "2025-07-01T15:00:00-04:00", "price": price, "open": price}
        return added(made(["2025-07-01"], quote=quote))[1]

    assert tomorrow(0.0) > 2 * tomorrow(0.1)


@pytest.mark.parametrize("given", ["soon", "2025-07-08T16:05:00", "2025-13-01", [COMING] * 201])
def test_what_is_no_day_is_refused(made, given):
    with pytest.raises(InvalidRequestError, match="earnings day"):
        made(given)


@pytest.mark.parametrize(
    "text",
    [
        "Ticker,Date,Time\nAAPL,2025-07-08,16:05\n",
        "\ufeffResults\n\nsymbol;date;time\naapl;2025/07/08;After Market Close\n;;\n",
        "Date\tTicker\n2025-07-08T20:05:00Z\tAAPL\n",
    ],
)
def test_a_local_file_gives_what_the_request_does(open_client, clock, tmp_path, made, text):
    (folder := tmp_path / "prices").mkdir()
    long_table(folder / "us.csv", {"AAPL": CALM})
    (folder / "my_earnings.csv").write_text(text, "utf-8")
    clock.set("2026-01-05")
    client, expected = open_client(source=folder), made([f"{COMING}T16:05:00-04:00"])
    reply = client.get("/v1/forecast", params={"ticker": "AAPL", "as_of": EVENING}).json()
    assert [row["lo_80"] for row in reply["forecast"]] == pytest.approx(expected.quantile(0.1))
    sooner = client.get("/v1/forecast", params={"ticker": "AAPL", "as_of": EVENING, "earnings": "2025-07-02"}).json()
    assert [each["values"]["day"] for each in sooner["notices"]] == ["2025-07-02"]


def test_nasdaqs_calendar_is_fetched_once_kept_and_never_fails_a_forecast(provider, open_client, clock, home):
    def days(client, ticker):
        reply = client.get("/v1/forecast", params={"ticker": ticker})
        assert reply.is_success, reply.text
        return [each["values"]["day"] for each in reply.json()["notices"] if each["code"] == "earnings"]

    provider.prices |= {code: walk("AAPL", end="2026-09-28") for code in ("ACN", "NKE", "BRK-B", "AAPL")}
    provider.earnings = {
        "2026-10-01": shared("providers/nasdaq_earnings_2026-10-01.json").read_bytes(),
        "2026-10-02": shared("providers/nasdaq_earnings_empty_2016-06-29.json").read_bytes(),
        "2026-10-05": {"BRK/B": "time-not-supplied"},
    }
    clock.set("2026-09-29 03:00")
    client = open_client()
    expected = [["2026-10-01"], ["2026-10-02"], ["2026-10-05"], []]
    assert [days(client, code) for code in ("ACN", "NKE", "BRK-B", "AAPL")] == expected
    assert provider.routes["nasdaq"] == 21
    provider.faults["nasdaq"] = "503"
    clock.advance(hours=13)
    assert days(open_client(), "NKE") == ["2026-10-02"]
    assert days(open_client(home=home / "another"), "NKE") == []


def test_own_prices_follow_a_calendar_that_is_edited(home, tmp_path):
    (calendar := tmp_path / "earnings.csv").write_text("Ticker,Date\n")
    with nextclose.Engine(home, calendar) as engine:
        assert day_of(engine.forecast({"AAPL": CALM}, as_of=EVENING)["AAPL"]) is None
        calendar.write_text(f"Ticker,Date\nAAPL,{COMING}\n")
        assert day_of(engine.forecast({"AAPL": CALM}, as_of=EVENING)["AAPL"]) == COMING
