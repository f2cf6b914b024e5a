from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from nextclose.bands import LEVELS
from nextclose.forecasting.batch import Batch
from nextclose.market.origins import Origins
from nextclose.models.baselines import BASELINES
from nextclose.models.distribution import Distribution
from tests.prices import bars_of, panel_of, walk, walked

WIDE = np.full((1, 1), 12.0)
GRID = np.array([0.001, 0.005, 0.01, 0.025, 0.06, 0.3, 0.5, 0.81, 0.975, 0.99, 0.995])


def of(law, tail_freedom, bound=WIDE):
    return Distribution(LEVELS, law.ppf(LEVELS)[None, None], tail_freedom, -bound, bound)


def test_a_normal_law_stays_one():
    law = stats.norm(0.005, 0.01)
    made = of(law, None)
    np.testing.assert_allclose(made.quantiles(GRID)[0, 0], law.ppf(GRID))
    assert made.deviation()[0, 0] == pytest.approx(0.01, rel=1e-4)
    assert made.cdf(-0.03)[0, 0] == pytest.approx(law.cdf(-0.03))


def test_the_tails_are_students():
    law, tails = stats.t(3, 0.001, 0.01), [0.005, 0.01, 0.99, 0.995]
    made = of(law, 3)
    np.testing.assert_allclose(made.quantiles(tails)[0, 0], law.ppf(tails))
    assert made.deviation()[0, 0] == pytest.approx(law.std(), rel=0.03)


def test_chances_quantiles_and_the_deviation_agree_up_to_the_limit():
    made = of(stats.skewnorm(4, -0.02, 0.05), 3, bound=np.full((1, 1), 0.2))
    values = made.quantiles(GRID)[0, 0]
    assert (np.diff(values) > 0).all()
    assert [made.cdf(value)[0, 0] for value in values] == pytest.approx(GRID)
    draws = made.quantiles((np.arange(20_000) + 0.5) / 20_000)[0, 0]
    assert (draws.max(), made.cdf(0.2)[0, 0]) == (0.2, 1)
    assert made.deviation()[0, 0] == pytest.approx(draws.std(), rel=0.01)


def test_prob_up_is_the_laws_less_the_unchanged_days():
    def prob_up(panel):
        knots = stats.norm(0.005, 0.01).ppf(LEVELS)[None, None]
        model = replace(BASELINES["naive"], method=lambda origins, steps, levels: knots)
        return Batch.of(model, Origins.latest(panel), 1).table().rows()[0]["prob_up"]

    assert prob_up(walked()) == 0.691
    assert (
        prob_up(panel_of(bars_of(walk().assign(Close=np.resize([100.0, 100, 101, 101], 400))[["Close", "Volume"]])))
        == 0.346
    )
