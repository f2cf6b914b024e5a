"""The arithmetic of training and scoring, done again the slow way."""

from dataclasses import dataclass

import keras
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nextclose.bands import LEVELS
from nextclose.models import networks
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Card
from nextclose.models.config import configure
from nextclose.models.inputs import input_names
from nextclose.models.model import Origins
from nextclose.training.augmentation import augmented_copies
from nextclose.training.backtest.screening import screening
from nextclose.training.batches import Batches
from nextclose.training.dataset import Dataset
from nextclose.training.metrics import Metrics
from nextclose.training.significance import standard_error
from tests.prices import history

NAMES = input_names(history())
SCORES = stats.norm.ppf(LEVELS)


@pytest.fixture(scope="module")
def dataset():
    series = [history(f"{seed:05d}0", seed=seed, days=150) for seed in range(25)]
    return Dataset.of([*series, history("AAPL", days=150, seed=77)], NAMES, configure())


def test_a_shuffled_target_swaps_its_days_market_move_for_another_days(dataset):
    rows = dataset.training[dataset.markets[dataset.training] == 0]
    reach = 4 * np.sqrt(np.arange(1, 11))
    moves = pd.DataFrame(np.clip(dataset.targets[rows], -reach, reach)).groupby(dataset.dates[rows]).mean()
    own_move = moves.loc[dataset.dates[rows]].to_numpy()
    for share in (0.0, 0.4, 1.0):
        batches = Batches(dataset, dataset.training, configure(market_shuffle=share), np.random.default_rng(0))
        without_own = batches._targets(rows[:, None])[:, 0] - dataset.targets[rows] + own_move
        distances = np.abs(without_own[:, None] - moves.to_numpy()).max(axis=2)
        assert distances.min(axis=1).max() < 1e-4  # what is left is the whole move of one day
        is_another = moves.index[distances.argmin(axis=1)] != dataset.dates[rows]
        assert is_another.mean() == pytest.approx(share, abs=0.03)
    alone = dataset.training[dataset.markets[dataset.training] == 1]  # too few stocks to have a market
    np.testing.assert_array_equal(batches._targets(alone[:, None])[:, 0], dataset.targets[alone])


def test_rows_weigh_by_their_scale_and_markets_by_the_root_of_their_size(dataset):
    rows = dataset.training
    weights, is_us = dataset.sample_weights(rows), dataset.markets[rows] == 1
    assert weights.sum() == pytest.approx(1)
    assert weights[is_us].sum() / weights[~is_us].sum() == pytest.approx(np.sqrt(is_us.sum() / (~is_us).sum()))
    scales = dataset.inputs.scales[rows][is_us]
    np.testing.assert_allclose(weights[is_us] / weights[is_us].sum(), scales / scales.sum())
    drawn = next(Batches(dataset, rows, configure(market_shuffle=0), np.random.default_rng(0)).drawn(20_000))
    from_us = np.isin(drawn.targets[:, 0, 0], dataset.targets[rows[is_us], 0]).mean()
    assert from_us == pytest.approx(weights[is_us].sum(), abs=0.01)


def test_augmented_copies_are_what_they_claim_and_change_no_original():
    original = history(days=1000)
    before = original.bars.values.copy()
    copies = augmented_copies([original] * 2000, np.random.default_rng(0))
    np.testing.assert_array_equal(original.bars.values, before)
    snippets = [each for each in copies if len(each) == 90]
    currencies = [each for each in copies if not each.ticker.is_stock]
    closes_only = [each for each in copies if np.isnan(each.bars.high).all()]
    no_volume = [each for each in copies if np.isnan(each.bars.volume).all()]
    shares = [len(kind) / 2000 for kind in (snippets, currencies, closes_only, no_volume)]
    assert shares == pytest.approx([1, 0.05, 0.06, 0.05 + 0.06 + 0.2], abs=0.025)
    np.testing.assert_allclose(currencies[0].returns[1:], original.returns[1:] / 3)
    for each in (snippets[0], currencies[0], closes_only[0]):
        np.testing.assert_allclose(each.returns, np.diff(np.log(each.bars.close), prepend=np.nan), atol=1e-12)


def test_the_recursive_strategy_feeds_its_median_back_and_adds_distances_as_squares():
    names, mean, deviation = ("day.return", "day.gap", "day.body", "other"), np.arange(4) / 10, np.full(4, 2.0)
    slopes = np.array([0.5, 0.3, 0.2, 0.1])
    windows = keras.Input((2, 4))
    median = keras.ops.matmul(windows[:, -1:], slopes[:, None].astype("float32"))
    core = keras.Model(windows, keras.ops.reshape(keras.ops.add(median, SCORES.astype("float32")), (-1, 1, 1, 1, 7)))
    served = networks.served(core, configure(strategy="recursive"), networks.Statistics(mean, deviation), names)

    day, total, expected = np.array([1.0, -2.0, 3.0, 4.0]), 0.0, []
    made = np.asarray(served(np.array([[day * 0, day]], "float32")))[0]
    for step in range(1, 11):
        move = slopes @ ((day - mean) / deviation)
        total += move
        expected.append(total + np.sqrt(step) * SCORES)
        day = np.array([np.arcsinh(move), 0, np.arcsinh(move), day[3]])
    np.testing.assert_allclose(made, expected, atol=1e-5)


@dataclass
class Momentum:
    """Its median is half of the last return."""

    card: Card

    def quantiles(self, origins, steps):
        medians = np.concatenate([each.history.returns[each.rows] for each in origins]) / 2
        return medians[:, None, None] + 0.01 * np.sqrt(np.arange(1, steps + 1))[:, None] * SCORES


def test_errors_direction_and_the_screeners_figures():
    series = [history(f"{seed:05d}0", seed=seed, days=100) for seed in range(15)]
    origins = [Origins.with_outcomes(each, 10) for each in series]
    metrics = Metrics.of(Momentum(BASELINES["naive"].card), origins, 10)
    closes = pd.DataFrame({place: each.bars.close for place, each in enumerate(series)})
    said = np.log(closes).diff()[19:-10] / 2
    real = {step: np.log(closes.shift(-step) / closes)[19:-10] for step in range(1, 11)}
    misses = np.array([real[step] - said for step in real])
    percents = [(closes[19:-10] * np.exp(said) / closes.shift(-step)[19:-10] - 1).abs() for step in real]
    expected = {
        "mae": 1e4 * np.abs(misses).mean(),
        "rmse": 1e4 * np.sqrt(np.mean(misses**2)),
        "mape": 100 * np.mean(percents),
        "direction": 100 * np.mean([np.sign(said) == np.sign(real[step]) for step in real]),
        "always_up": 100 * np.mean([real[step] > 0 for step in real]),
    }
    assert metrics.figures(["market"]).loc["KRX", list(expected)].to_dict() == pytest.approx(expected)

    for row in screening(metrics).itertuples():
        days = [(said.loc[day], real[row.step].loc[day]) for day in said.index]
        correlations = np.array([stats.spearmanr(*pair)[0] for pair in days])
        spreads = np.array([100 * (r[s.nlargest(3).index].mean() - r[s.nsmallest(3).index].mean()) for s, r in days])
        assert (row.rank_ic, row.top_minus_bottom) == pytest.approx((correlations.mean(), spreads.mean()))
        assert (row.rank_ic_se, row.top_minus_bottom_se) == pytest.approx(
            tuple(map(standard_error, (correlations, spreads)))
        )
    assert screening(metrics)["step"].tolist() == [1, 10]
    assert screening(Metrics.of(BASELINES["naive"], origins, 10)).empty


def test_the_standard_error_allows_for_overlapping_horizons():
    noise = np.random.default_rng(0).normal(size=(400, 509))
    overlapping = np.lib.stride_tricks.sliding_window_view(noise, 10, axis=1).sum(axis=2)
    errors = [standard_error(daily) for daily in overlapping]
    assert np.mean(errors) == pytest.approx(overlapping.mean(axis=1).std(), rel=0.15)
