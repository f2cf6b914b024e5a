import numpy as np
import pytest

from nextclose.evaluation.outcomes import returns_after, with_outcomes
from nextclose.features.inputs import Inputs
from nextclose.market.origins import MEMORY, Origins
from nextclose.market.panel import Panel
from nextclose.market.prices import Prices
from nextclose.market.rounding import significant
from nextclose.market.trading_status import trading_status
from nextclose.models.baselines import BASELINES
from nextclose.models.config import Config
from nextclose.models.network import spec_of
from tests.prices import bars_of, panel_of, walk, walked
from tests.stored import as_read

LONG = walked(days=1500)
SPEC = spec_of(Config()).with_newest_names(LONG)


@pytest.mark.parametrize("code", ["005930", "BTC/USD"])
@pytest.mark.parametrize("row", [5, 300, 1400])
def test_training_and_serving_see_the_same_window(code, row):
    """Training computes every day at once. Serving has neither the later days nor the distant past."""
    whole = walked(code, days=1500)
    training = Inputs.of(Origins.at(Panel.join([walked(seed=3, days=1500), whole]), np.arange(3000)), SPEC)
    tail = panel_of(whole.bars(0)[max(0, row + 1 - MEMORY - 10) : row + 1])
    serving = Inputs.of(Origins.latest(tail), SPEC)
    windows = training.windows(np.array([1500 + row])), serving.windows(slice(None))
    np.testing.assert_allclose(*(as_read(each, SPEC) for each in windows), atol=2e-4)
    assert training.scales[1500 + row] == pytest.approx(serving.scales[0], rel=1e-5)


def test_the_scale_longhand():
    squares = LONG.returns[::-1][:500] ** 2
    averages = [np.average(squares, weights=(1 - alpha) ** np.arange(500)) for alpha in (0.06, 0.015)]
    assert Inputs.of(Origins.latest(LONG), SPEC).scales[0] == pytest.approx(np.sqrt(np.mean(averages)), rel=1e-5)


def test_a_quarterly_event_is_seen_coming_on_its_day():
    frame = walk("AAPL", days=700)
    for day in np.datetime64("2025-07-03") - 91 * np.arange(1, 9):
        frame.loc[str(day) : str(day), ["High", "Volume"]] *= [1.15, 6]
    day = Inputs.of(Origins.latest(panel_of(bars_of(frame, "AAPL"))), SPEC).windows(slice(None))[0, -1]
    two_days, three_days = (day[SPEC.names.index(f"earnings.quarterly_{step}")] for step in (2, 3))
    assert three_days > 0.5 > 10 * two_days


def test_outcomes_never_span_a_halt_or_a_split():
    frame = walk(days=100)
    frame.iloc[40] = [0, 0, 0, frame["Close"].iloc[39], 0]
    frame.iloc[70:, :4] /= 5
    origins = with_outcomes(panel_of(bars_of(frame)), 10)
    assert origins.rows.tolist() == [*range(19, 30), *range(40, 59), *range(69, 89)]
    assert returns_after(origins, 10)[0] == pytest.approx(
        np.log(frame["Close"].iloc[20:30] / frame["Close"].iloc[19]).tolist()
    )


@pytest.mark.parametrize(("name", "code"), [*((name, "005930") for name in BASELINES), ("garch", "BTC/USD")])
@pytest.mark.parametrize("idle_share", [0, 0.4])
def test_a_baseline_backtests_as_it_serves(name, code, idle_share):
    frame = walk(code, days=2800, end="2024-12-30")
    idle = np.random.default_rng(0).random(len(frame)) < idle_share
    idle[[0, -1]] = False
    frame.loc[idle] = np.nan
    frame = frame.assign(Close=frame["Close"].ffill(), Volume=frame["Volume"].fillna(0))
    whole, model = panel_of(bars := bars_of(frame, code)), BASELINES[name]
    rows = np.array([25, 140, 700, len(whole.dates) - 1])
    served = trading_status([Prices(bars, "file")] * 4, whole.dates[rows].tolist()).origins
    assert served.panel.lengths[-1] < len(whole.dates)
    np.testing.assert_allclose(model.quantiles(Origins.at(whole, rows), 10), model.quantiles(served, 10), atol=1e-7)


def test_six_significant_digits():
    assert significant(np.array([44452.1234, 123456789.0, 0.000012345678])).tolist() == [
        44452.1,
        123457000,
        0.0000123457,
    ]
