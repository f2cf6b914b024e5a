from datetime import date

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import select

from nextclose import Engine
from nextclose.app.api import schemas
from nextclose.market.overnight import FUNDS, us_days_after
from nextclose.operations.schedule import Schedule
from nextclose.records import tables
from tests.prices import MARKETS, figures_of, long_table, walk
from tests.servers import eventually

END = "2025-11-14"
SPY = walk("SPY", days=700, end=END, seed=7, start_price=500)
US = dict.fromkeys(FUNDS, SPY)


def follower(beta, noise, seed=0):
    """A KRX series that opens by so many times New York's night."""
    frame = walk(days=600, end=END, seed=seed)
    us_close_before = SPY["Close"].reindex(frame.index - pd.Timedelta(days=1), method="ffill").to_numpy()
    prices = 50_000 * (frame.loc[:, "Open":"Close"] / 50_000) ** noise
    return prices.mul((us_close_before / 500) ** beta, axis=0).assign(Volume=frame["Volume"])


KRX = {"005930": follower(0.3, 1), "133690": follower(1, 0.3, 1), "114800": follower(-1, 0.3, 2)}


def moved(day, factor):
    """The funds, with every price from that day on changed."""
    frame = SPY.copy()
    frame.loc[day:, "Open":"Close"] *= factor
    return dict.fromkeys(FUNDS, frame)


def until(day, frames):
    return {code: frame[:day] for code, frame in frames.items()}


@pytest.fixture
def morning(tmp_path, home):
    def made(day, funds=US, tickers=tuple(KRX), **options):
        with Engine(home, long_table(tmp_path / "prices.parquet", KRX | funds)) as engine:
            return engine.forecast(tickers, as_of=day, **{"overnight": True} | options)

    return made


@pytest.mark.parametrize(
    ("day", "us_days"),
    [
        ("2025-06-24", ["2025-06-24"]),
        ("2025-06-27", ["2025-06-27"]),  # a Friday
        ("2025-07-04", []),  # only New York is closed
        ("2025-06-05", ["2025-06-05", "2025-06-06"]),  # only Seoul is, the next day
        ("2025-10-02", ["2025-10-02", "2025-10-03", "2025-10-06", "2025-10-07", "2025-10-08", "2025-10-09"]),
    ],
)
def test_the_us_days_between_a_close_and_the_next_open(day, us_days):
    assert list(map(str, us_days_after(date.fromisoformat(day), MARKETS["KRX"], MARKETS["US"]))) == us_days


@pytest.mark.parametrize(
    ("day", "last_used", "first_unseen"),
    [
        ("2025-06-24", "2025-06-24", "2025-06-25"),
        ("2025-10-02", "2025-10-09", "2025-10-10"),
        ("2025-03-07", "2025-03-07", "2025-03-10"),  # the clocks go forward
        ("2025-10-31", "2025-10-31", "2025-11-03"),  # and back
    ],
)
def test_no_us_close_after_seouls_next_open_changes_anything(morning, day, last_used, first_unseen):
    usual = morning(day)
    night = SPY["Close"][last_used] / SPY["Close"][: pd.Timestamp(day) - pd.Timedelta(days=1)].iloc[-1] - 1
    assert (str(usual["005930"].overnight.date), usual["005930"].overnight.move) == (last_used, round(night, 6))
    for funds in (moved(first_unseen, 1.07), until(last_used, US)):
        pd.testing.assert_frame_equal(morning(day, funds).to_frame(), usual.to_frame(), check_exact=True)
    assert (morning(day, moved(last_used, 1.02))["005930"].quantile(0.5) > usual["005930"].quantile(0.5)).all()


def test_each_series_follows_by_its_own_beta_and_a_fall_widens(morning):
    day = "2025-06-24"
    still = SPY["Close"]["2025-06-23"] / SPY["Close"][day]
    calm, up, down = (morning(day, moved(day, still * factor)) for factor in (1, 1.02, 0.97))
    betas = [np.log(up[code].quantile(0.5) / calm[code].quantile(0.5))[0] / np.log(1.02) for code in KRX]
    assert betas == pytest.approx([0.3, 1, -1], abs=0.2)

    def width(made, code):
        return np.log(made[code].quantile(0.9) / made[code].quantile(0.1))[0]

    assert width(down, "005930") > 1.1 * width(calm, "005930")
    # What the night has settled is no longer in doubt.
    assert width(calm, "133690") < 0.8 * width(morning(day, overnight=False), "133690")
    alone = morning(day, moved(day, still * 1.02), ["133690"])["133690"]
    np.testing.assert_allclose(figures_of(alone), figures_of(up["133690"]), rtol=2e-5)


@pytest.mark.parametrize(
    ("day", "options", "cause"),
    [
        ("2025-07-04", {}, "No US day has ended"),
        ("2025-06-24", {"funds": until("2025-06-23", US)}, "SPY from 2025-06-23 to 2025-06-24"),
        ("2025-06-24", {"funds": {"SPY": SPY}}, "EWY is not among"),
        ("2025-06-24", {"model": "naive"}, "naive has no"),
        ("2025-06-24", {"tickers": ["SPY"]}, "Only KRX"),
    ],
)
def test_without_a_night_it_is_the_evenings_and_says_why(morning, day, options, cause):
    asked, evening = (next(iter(morning(day, **options, overnight=flag).values())) for flag in (True, None))
    assert (asked.overnight, evening.overnight) == (None, None)
    np.testing.assert_array_equal(figures_of(asked), figures_of(evening))
    assert [cause in notice.message for notice in asked.notices if notice.code == "no_overnight"] == [True]
    assert "no_overnight" not in [notice.code for notice in evening.notices]


def serve(provider, day):
    provider.prices |= until(day, KRX | US)


@pytest.mark.parametrize(("day", "dawn"), [("2025-10-30", "21:00"), ("2025-11-04", "22:00")])
def test_replies_and_the_status_change_at_dawn(provider, open_client, clock, day, dawn):
    serve(provider, day)
    clock.set(f"{day} {dawn}")
    clock.advance(minutes=-1)
    client = open_client()
    url = f"/v1/forecast?ticker=005930&model={client.get('/v1/models').json()['default']}"
    evening = client.get(url)
    assert (evening.json()["overnight"], evening.json()["notices"]) == (None, [])
    assert (evening.headers["cache-control"], provider.requests["SPY"]) == ("private, max-age=60", 0)
    assert client.get("/v1/status").json()["markets"][0]["next_change"] == f"{day}T{dawn}:00Z"

    clock.advance(minutes=1)
    morning = client.get(url, headers={"If-None-Match": evening.headers["etag"]}).json()
    assert str(schemas.Forecast.model_validate(morning).overnight.date) == day
    assert morning["forecast"] != evening.json()["forecast"]
    assert client.get(f"{url}&overnight=false").json() == evening.json()
    assert client.get(f"{url}&as_of={day}").json()["overnight"] is None
    assert client.get(f"{url}&as_of={day}&overnight=true").json() == morning
    assert client.get(f"{url}&format=csv").text.splitlines()[1].endswith(f",{day}")
    assert client.get("/v1/status").json()["markets"][0]["next_change"].endswith("T07:00:00Z")
    assert provider.requests["SPY"] == 1


def test_a_hanging_us_provider_is_waited_for_once(provider, open_client, clock):
    serve(provider, "2025-10-30")
    clock.set("2025-10-30 20:00")
    for code in KRX:
        open_client().get(f"/v1/forecast?ticker={code}")  # into the home's cache
    client = open_client(wait_seconds=0.2)
    provider.faults["SPY"] = "hang"
    clock.set("2025-10-30 22:00")
    made = client.post("/v1/forecasts", json={"tickers": list(KRX)}).json()["forecasts"]
    assert [(each["overnight"], each["notices"][-1]["code"]) for each in made] == [(None, "no_overnight")] * 3
    assert client.get("/v1/forecast?ticker=005930").headers["cache-control"] == "private, max-age=0"

    provider.faults.clear()
    provider.released.set()

    def is_morning():
        clock.advance(seconds=20)
        return client.get("/v1/forecast?ticker=005930").json()["overnight"]

    assert eventually(is_morning)["date"] == "2025-10-30"


def test_an_old_file_starts_no_download_unless_asked(provider, open_client, clock):
    serve(provider, END)
    clock.set(f"{END} 23:00")
    client, upload = open_client(), {"file": ("005930.csv", KRX["005930"][:"2025-06-24"].to_csv())}
    made = client.post("/v1/forecast/file", files=upload).json()
    assert (made["overnight"], made["notices"], provider.requests.total()) == (None, [], 0)
    made = client.post("/v1/forecast/file", files=upload, data={"overnight": "true"}).json()
    assert made["overnight"]["date"] == "2025-06-24"


def test_the_command_says_which_forecast_it_gives(cli, tmp_path):
    source = long_table(tmp_path / "prices.parquet", KRX | US)
    assert "Morning forecast, after" in cli("forecast", "005930", source=source).out
    assert "Morning" not in cli("forecast", "005930", "--no-overnight").out


def test_the_schedule_records_both_and_they_are_scored_apart(open_client, tmp_path, tiny_starter, clock, database_url):
    source = long_table(tmp_path / "prices.parquet", KRX | US)
    client = open_client(source=source, watchlist="133690", starter=tiny_starter, database_url=database_url)
    schedule, said = Schedule(workspace := client.app.state.context.workspace), {}
    for moment in pd.date_range("2025-06-04 07:00Z", "2025-06-09 08:00Z", freq="1h"):
        clock.now = moment.to_pydatetime()
        assert schedule.tick() == []
        said[f"{moment:%d %H}"] = client.get("/v1/forecast?ticker=133690").json()["forecast"][0]["close"]
    # Seoul was closed on Friday the 6th, so that morning's forecast waits for New York's second close.
    with workspace.database.begin() as connection:
        times = connection.scalars(select(tables.mornings.c.recorded_at).filter_by(step=1).order_by("as_of"))
        assert [f"{moment:%d %H}" for moment in times] == ["04 20", "06 20"]
    evenings, mornings = (client.get(f"/v1/track-record?step=1{more}").json() for more in ("", "&overnight=true"))
    assert [row["close"] for row in evenings["rows"]] == [said["09 07"], said["05 07"], said["04 07"]]
    assert [row["close"] for row in mornings["rows"]] == [said["06 20"], said["04 20"]]
    assert [row["actual"] for row in mornings["rows"]] == [row["actual"] for row in evenings["rows"][1:]]
    assert mornings["summary"]["garch"] == evenings["summary"]["garch"]
    misses = [abs(row["close"] / row["actual"] - 1) for row in mornings["rows"]]
    assert mornings["summary"]["mape"] == pytest.approx(100 * np.mean(misses), abs=1e-3)


def test_a_price_that_the_open_leaves_behind_is_seldom_touched(morning):
    evening, dawn = (
        morning("2025-06-24", moved("2025-06-24", 0.96), ["133690"], horizon=1, overnight=each)["133690"]
        for each in (False, True)
    )
    just_above = dawn.last_close * 1.001
    assert evening.prob_touch(just_above, intraday=True) > 0.4
    assert dawn.prob_touch(just_above, intraday=True) < 0.1
