"""The GARCH baseline beside `arch`, which is the field's reference."""

import numpy as np
import pytest
from arch import arch_model
from arch.data import nasdaq, sp500, wti

from nextclose.bands import LEVELS
from nextclose.market.origins import Origins
from nextclose.models.baselines import BASELINES
from nextclose.models.baselines.garch import fitted
from tests.prices import walked

LONG = walked(days=1500)


def fits(prices, days):
    returns = np.diff(np.log(prices.dropna().to_numpy()))
    for start in range(0, 4000, 1000):
        sample = returns[start : start + days] / np.sqrt(np.mean(returns[start : start + days] ** 2))
        yield arch_model(sample, mean="zero", dist="t", rescale=False), fitted(sample.tobytes())


@pytest.mark.parametrize("index", [sp500, nasdaq])
def test_on_years_of_an_index_the_fit_is_archs(index):
    for model, found in fits(index.load()["Close"], 1000):
        theirs = model.fit(disp="off").params
        np.testing.assert_allclose(found[:3], theirs[:3], atol=1e-3)
        assert 1 / found.freedom == pytest.approx(1 / theirs["nu"], abs=3e-3)


@pytest.mark.parametrize("days", [150, 1000])
def test_where_the_likelihood_has_several_peaks_arch_cannot_climb_from_the_one_found(days):
    for model, found in fits(wti.load()["DCOILWTICO"], days):
        inside = np.array(found) * [1, 1, 1 - 1e-9, 1]  # rounding may put a fit past the constraint that arch checks
        assert model.fit(starting_values=inside, disp="off").loglikelihood < model.fix(found).loglikelihood + 0.01


def test_garch_agrees_with_archs_own_simulation():
    year = int(np.searchsorted(LONG.dates, np.datetime64("2025-01-01")))
    percents = 100 * LONG.returns[year - 1000 :]
    model = arch_model(percents, mean="Zero", dist="t")
    model.distribution = type(model.distribution)(seed=1)
    paths = (
        model.fit(last_obs=1000, disp="off")
        .forecast(horizon=10, method="simulation", simulations=40_000, start=len(percents) - 1)
        .simulations.values[-1]
    )
    expected = np.quantile(paths.cumsum(axis=1) / 100, LEVELS, axis=0).T
    found = BASELINES["garch"].quantiles(Origins.latest(LONG), 10)[0]
    np.testing.assert_allclose(np.delete(found, 3, axis=1), np.delete(expected, 3, axis=1), rtol=0.08)
