"""The shipped default on series and days that are not ordinary."""

from datetime import date

import numpy as np
import pytest

from nextclose import Engine
from nextclose.evaluation.outcomes import known_steps
from nextclose.features.inputs import Inputs
from nextclose.market.calendars import as_days
from nextclose.market.dividends import likely_dividends
from nextclose.market.origins import Origins
from nextclose.market.panel import Panel
from nextclose.models import networks
from nextclose.models.config import Config
from nextclose.models.network import spec_of
from nextclose.models.targets import QUANTILES
from nextclose.training.targets import Targets
from tests.prices import bars_of, calmer, cash_fund, panel_of, walk, walked
from tests.stored import as_read

PRICES = ["Open", "High", "Low", "Close"]
EX_DAYS = ["2019-12-27", "2020-12-29", "2021-12-29", "2022-12-28", "2023-12-27", "2024-12-27"]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("home")) as opened:
        yield opened


@pytest.fixture
def forecast(engine):
    return lambda frame, **options: engine.forecast({"005930": frame}, **options)["005930"]


def returns(made, level):
    return np.log(made.quantile(level) / made.last_close)


def payer(days=EX_DAYS):
    frame = calmer(walk(days=1700), 0.4)
    for day in days:
        frame.loc[day:, PRICES] *= 0.95
    return frame


@pytest.mark.parametrize("columns", [[*PRICES, "Volume"], ["Close"]])
def test_a_steady_payer_drops_from_the_years_ex_dividend_day_on(forecast, columns):
    made = forecast(payer()[columns], as_of="2022-12-23")
    assert made.dates[2] == date(2022, 12, 28)
    assert returns(made, 0.5) == pytest.approx([0, 0, *[-0.05] * 8], abs=0.013)
    assert ["2022-12-28" in notice.message for notice in made.notices if notice.code == "ex_dividend"] == [True]


def test_since_companies_may_move_the_day_the_band_reaches_to_no_drop(forecast):
    fixed, movable = (returns(forecast(payer(), as_of=day), 0.9)[0] for day in ("2022-12-27", "2024-12-26"))
    assert fixed < -0.02
    assert movable > -0.01


@pytest.mark.parametrize("days", [[], EX_DAYS[:-2]], ids=["never paid", "moved its day"])
def test_other_stocks_expect_no_dividend(days):
    evenings = np.arange("2024-11-01", "2024-12-27", dtype="datetime64[D]")
    assert not likely_dividends(panel_of(bars_of(payer(days))), np.zeros(len(evenings), int), evenings).drop.any()


@pytest.mark.parametrize(
    ("frame", "code", "day"), [(payer(), "005930", "2022-12-27"), (cash_fund(True), "BIL", "2025-05-20")]
)
def test_a_dividend_is_foreseen_from_earlier_days_alone(frame, code, day):
    whole, cut = panel_of(bars_of(frame, code)), panel_of(bars_of(frame[:day], code))
    spec = spec_of(Config()).with_newest_names(whole)
    trained = Inputs.of(Origins.at(whole, np.arange(len(whole.dates))), spec).windows(np.array([len(cut.dates) - 1]))
    assert trained[0, -1, spec.names.index("dividend.drop")] > 1
    served = Inputs.of(Origins.latest(cut), spec).windows(slice(None))
    np.testing.assert_allclose(as_read(trained, spec), as_read(served, spec), atol=2e-3)


@pytest.mark.parametrize("pays_out", [True, False])
def test_a_cash_funds_band_is_narrow_and_holds(engine, pays_out):
    rows = engine.history({"BIL": cash_fund(pays_out)}, "2025-01-02").dropna(subset="actual")
    assert rows["actual"].between(rows["lo_80"], rows["hi_80"]).mean() > 0.8
    assert (rows["hi_80"] / rows["lo_80"]).max() < 1.005
    # Each month's payout is 0.4%.
    assert (rows["close"] / rows["actual"] - 1).abs().max() < 0.002


def test_a_calm_stock_that_returns_from_a_halt_at_the_limit_is_calm_no_more(forecast):
    frame = calmer(walk(days=400), 0.2)
    frame.iloc[-31:-1] = [0, 0, 0, last := frame["Close"].iloc[-32], 0]
    frame.iloc[-1] = [1.2 * last, 1.299 * last, 1.1 * last, 1.299 * last, 1e8]
    made = forecast(frame)
    assert (returns(made, 0.9) - returns(made, 0.1))[0] > 0.15


def test_the_last_days_before_a_delisting_have_no_daily_limit(forecast):
    frame = walk(days=400)
    last = frame["Close"].iloc[-2]
    frame.iloc[-1] = [0.8 * last, 0.8 * last, 0.15 * last, 0.2 * last, 1e8]
    assert returns(forecast(frame), 0.01)[0] < np.log(0.7) - 0.01


def test_a_forecast_after_a_break_does_not_depend_on_its_neighbours_length():
    frame = walk(days=45)
    short = panel_of(bars_of(frame.drop(frame.index[-12:-2])))
    spec = spec_of(Config()).with_newest_names(short)
    alone, beside = (Inputs.of(Origins.latest(each), spec) for each in (short, Panel.join([short, walked()])))
    np.testing.assert_allclose(alone.windows(np.array([0])), beside.windows(np.array([0])), atol=1e-5)


def test_the_days_before_a_halt_teach_their_known_steps():
    frame = walk(days=60)
    panel = panel_of(bars_of(frame.drop(frame.index[40])))
    known = known_steps(panel, 20)
    assert known[[18, 19, 37, 39, 40, 58]].tolist() == [0, 20, 2, 0, 18, 0]
    targets = Targets(20, known, np.nancumsum(panel.returns), np.full(59, 0.5), ()).of(np.array([37]))[0]
    assert targets[:2] == pytest.approx(2 * np.log(frame["Close"].iloc[38:40] / frame["Close"].iloc[37]).to_numpy())
    assert np.isnan(targets[2:]).all()


def test_bands_are_widened_after_a_move_that_few_training_days_had():
    spec = spec_of(config := Config()).with_newest_names(walked())
    count, place = len(spec.learned), spec.names.index("event.move")
    blind = networks.Statistics(np.zeros(count), np.full(count, 1e12))  # so that the layers see no input
    served = networks.served(networks.core(config, QUANTILES, count, 12, every_day=False), config, spec, blind)
    windows = np.zeros((4, 10, len(spec.names)), np.float32)
    windows[:, -1, place] = np.arcsinh(np.array([0.15, np.nan, 0.3, -0.9]) / 0.15)
    quantiles = np.asarray(served(windows))
    widths = quantiles[..., 5] - quantiles[..., 1]
    assert widths[:, 0] / widths[0, 0] == pytest.approx([1, 1, 1.13, 1.13], abs=1e-4)
    assert widths[2, 15] / widths[0, 15] == pytest.approx(1 + 0.13 / 4, abs=1e-4)


@pytest.mark.parametrize(("months", "is_expected"), [(3, False), (11, True)])
def test_three_small_falls_at_a_months_start_are_chance_and_a_years_are_a_dividend(engine, months, is_expected):
    frame = calmer(walk("PG", days=500, end="2025-06-30"), 0.3)
    starts = frame.index.to_series().groupby(frame.index.to_period("M")).min()
    for day in starts[starts.dt.month > 1][-months:]:
        frame.loc[day:, PRICES] *= frame["Close"][:day].iloc[-2] / frame["Open"][day] * 0.994
    notices = engine.forecast({"PG": frame})["PG"].notices
    assert ("ex_dividend" in [notice.code for notice in notices]) == is_expected


def test_a_year_end_that_many_have_moved_is_expected_less_and_one_that_was_moved_not_at_all():
    def expected(days, year):
        frame = calmer(walk(days=1700, end="2026-12-30"), 0.4)
        for day in days:
            frame.loc[day:, PRICES] *= 0.95
        return likely_dividends(panel_of(bars_of(frame)), np.array([0]), as_days([date(year, 12, 23)]))

    paid = [*EX_DAYS, "2025-12-29"]
    seldom, often = expected(paid, 2024), expected(paid, 2026)
    assert often.drop < 0.85 * seldom.drop
    assert often.drop - 1.28 * often.if_smaller < 0 < often.drop + 1.28 * often.if_larger - 0.05
    assert expected(EX_DAYS, 2026).drop == 0
