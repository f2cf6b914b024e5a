"""The arithmetic of training and scoring, done again the slow way."""

from dataclasses import dataclass

import keras
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nextclose.bands import LEVELS
from nextclose.evaluation.backtest.screening import screening
from nextclose.evaluation.outcomes import with_outcomes
from nextclose.evaluation.scores import Scores
from nextclose.evaluation.significance import standard_error
from nextclose.features.events import DIVIDEND_INPUTS
from nextclose.market.bars import HIGH, LOW
from nextclose.market.panel import Panel
from nextclose.models import networks
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Card
from nextclose.models.config import configure
from nextclose.models.network import spec_of
from nextclose.training.augmentation import augmented_copies
from nextclose.training.batches import Batches
from nextclose.training.dataset import Dataset
from nextclose.training.market_moves import MarketMoves
from tests.prices import bars_of, panel_of, walk, walked

SCORES = stats.norm.ppf(LEVELS)


def dataset_of(*series):
    return Dataset.of(Panel.join(series), spec_of(configure()).with_newest_names(series[0]), seed=0)


def market_of_followers(code):
    """Five series that are one and the same, and a sixth that does the opposite."""
    frame = walk(code, days=250)
    return dataset_of(*(panel_of(bars_of(each, code)) for each in [frame] * 5 + [1e9 / frame[["Close"]]]))


@pytest.mark.parametrize("share", [0.0, 0.5, 1.0])
def test_a_target_swaps_its_days_market_move_for_another_days_by_its_own_beta(share):
    dataset = market_of_followers("005930")
    market = MarketMoves(dataset, dataset.training, share, np.random.default_rng(0))
    originals = dataset.training[dataset.training < dataset.originals]
    reach = 4 * np.sqrt(np.arange(1, 21))
    clipped = pd.DataFrame(np.clip(dataset.targets.of(originals), -reach, reach))
    moves = clipped.groupby(dataset.dates[originals]).mean()
    for series, sign in ((0, 1), (5, -1)):
        rows = np.tile(originals[dataset.series[originals] == series], 10)
        targets, own = dataset.targets.of(rows), moves.loc[dataset.dates[rows]].to_numpy()
        next_day = np.clip(targets[:, 0], -4, 4)
        beta = (5 + next_day @ own[:, 0] / 10) / (5 + own[:, 0] @ own[:, 0] / 10)
        assert sign * beta > 1.2  # the market's move is two thirds of each series' own
        swapped_in = own + (market.swapped(rows) - targets) / beta
        distances = np.abs(swapped_in[:, None, 9:] - moves.to_numpy()[:, 9:]).max(axis=2)
        assert distances.min(axis=1).max() < 1e-4  # from the tenth step on, it is the whole move of one day
        is_changed = np.abs(swapped_in - own) > 1e-9
        assert is_changed.mean(axis=0)[[0, 2, 19]] == pytest.approx([0, share * np.log10(3), share], abs=0.04)


def test_outside_krx_the_next_days_market_move_is_mirrored_and_a_lone_series_is_left_alone():
    dataset = market_of_followers("AAPL")
    rows = dataset.training[dataset.series[dataset.training] == 0]
    before = dataset.targets.of(rows)[:, 0]
    after = MarketMoves(dataset, dataset.training, 1.0, np.random.default_rng(0)).swapped(rows)[:, 0]
    is_changed = after != before
    assert is_changed.mean() == pytest.approx(0.5, abs=0.1)
    assert np.corrcoef(after[is_changed], before[is_changed])[0, 1] < -0.99
    alone = dataset_of(walked())
    swapped = MarketMoves(alone, alone.training, 1.0, np.random.default_rng(0)).swapped(alone.training)
    np.testing.assert_array_equal(swapped, alone.targets.of(alone.training))


def test_rows_weigh_by_their_scale_and_more_for_extreme_days_and_large_us_stocks():
    wild, small = walk(days=200), walk("AAPL", days=200, seed=1, start_price=10)
    wild.iloc[100:, :4] *= 0.72
    large = walk("AAPL", days=200, seed=2, start_price=1000)
    dataset = dataset_of(panel_of(bars_of(wild)), panel_of(bars_of(small, "AAPL")), panel_of(bars_of(large, "MSFT")))
    rows = dataset.training[dataset.training < dataset.originals]
    expected = np.clip(dataset.inputs.scales[rows], 0.02, 0.1) * np.where((rows == 100) | (rows >= 400), 3, 1)
    np.testing.assert_allclose(dataset.sample_weights(rows), expected / expected.sum(), rtol=1e-6)
    drawn = next(Batches(dataset, rows, configure(market_shuffle=0), np.random.default_rng(0)).drawn(20_000))
    from_large = np.isin(drawn.targets[:, 0, 0], dataset.targets.of(rows[rows >= 400])[:, 0]).mean()
    assert from_large == pytest.approx(expected[rows >= 400].sum() / expected.sum(), abs=0.01)


def test_augmented_copies_are_what_they_claim_and_change_no_original():
    original, fund = walked(days=1000), panel_of(bars_of(walk("SPY", days=300).drop(columns="Volume"), "SPY"))
    before = original.values.copy()
    copies = augmented_copies(original.select([0] * 2000), np.random.default_rng(0))
    np.testing.assert_array_equal(original.values, before)
    snippets = [each for each in copies if len(each.dates) == 90]
    currencies = [each for each in copies if not each.ticker.is_stock]
    closes_only = [each for each in copies if np.isnan(each.values[HIGH]).all()]
    cash = [each for each in copies if np.nanstd(each.returns) < 0.001]
    shares = [len(kind) / 700 for kind in (snippets, currencies, closes_only, cash)]
    assert shares == pytest.approx([1, 0.03, 0.14, 0.02], rel=0.4)
    np.testing.assert_allclose(currencies[0].returns[1:], original.returns[1:] / 3)

    of_funds = augmented_copies(fund.select([0] * 40), np.random.default_rng(0))
    inverse = next(each for each in of_funds if np.allclose(each.returns[1:], -2 * fund.returns[1:]))
    assert (inverse.values[HIGH] >= inverse.values[LOW]).all()
    assert any(np.isfinite(each.volume).all() and (each.close == fund.close).all() for each in of_funds)
    for each in (snippets[0], currencies[0], closes_only[0], cash[0], inverse):
        np.testing.assert_allclose(each.returns, np.diff(np.log(each.close), prepend=np.nan), atol=1e-12)


def test_a_dividend_lowers_the_median_from_its_step_and_its_doubt_adds_as_a_square():
    windows = keras.Input((1, 1))
    core = keras.Model(
        windows,
        keras.ops.add(keras.ops.reshape(0 * windows, (-1, 1, 1, 1, 1)), np.tile(SCORES, (3, 1)).astype("float32")),
    )
    spec = spec_of(config := configure(window=1), ("other", *DIVIDEND_INPUTS))
    served = networks.served(core, config, spec, networks.Statistics(np.zeros(1), np.ones(1)))
    made = np.asarray(served(np.array([[[0, 2, 5, 0.75, 2.4]]], "float32")))[0]
    after = -5 + SCORES * np.where(SCORES < 0, 1.25, 2.6)
    np.testing.assert_allclose(made, [SCORES, after, after], atol=1e-5)


def test_the_recursive_strategy_feeds_its_median_back_and_adds_distances_as_squares():
    names, mean, deviation = ("day.return", "day.gap", "day.body", "other"), np.arange(4) / 10, np.full(4, 2.0)
    slopes = np.array([0.5, 0.3, 0.2, 0.1])
    windows = keras.Input((2, 4))
    median = keras.ops.matmul(windows[:, -1:], slopes[:, None].astype("float32"))
    core = keras.Model(windows, keras.ops.reshape(keras.ops.add(median, SCORES.astype("float32")), (-1, 1, 1, 1, 7)))
    served = networks.served(
        core,
        config := configure(strategy="recursive", steps=10),
        spec_of(config, names),
        networks.Statistics(mean, deviation),
    )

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
        medians = origins.panel.returns[origins.rows] / 2
        return medians[:, None, None] + 0.01 * np.sqrt(np.arange(1, steps + 1))[:, None] * SCORES


def test_errors_direction_and_the_screeners_figures():
    series = [walked(f"{seed:05d}0", seed=seed, days=100) for seed in range(15)]
    origins = with_outcomes(Panel.join(series), 10)
    scores = Scores.of(Momentum(BASELINES["naive"].card), origins, 10)
    closes = pd.DataFrame({place: each.close for place, each in enumerate(series)})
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
    assert scores.metrics(["market"]).loc["KRX", list(expected)].to_dict() == pytest.approx(expected)

    for row in screening(scores).itertuples():
        days = [(said.loc[day], real[row.step].loc[day]) for day in said.index]
        correlations = np.array([stats.spearmanr(*pair)[0] for pair in days])
        spreads = np.array([100 * (r[s.nlargest(3).index].mean() - r[s.nsmallest(3).index].mean()) for s, r in days])
        assert (row.rank_ic, row.top_minus_bottom) == pytest.approx((correlations.mean(), spreads.mean()))
        assert (row.rank_ic_se, row.top_minus_bottom_se) == pytest.approx(
            tuple(map(standard_error, (correlations, spreads)))
        )
    assert screening(scores)["step"].tolist() == [1, 10]
    assert screening(Scores.of(BASELINES["naive"], origins, 10)).empty


def test_the_standard_error_allows_for_overlapping_horizons():
    noise = np.random.default_rng(0).normal(size=(400, 509))
    overlapping = np.lib.stride_tricks.sliding_window_view(noise, 10, axis=1).sum(axis=2)
    errors = [standard_error(daily) for daily in overlapping]
    assert np.mean(errors) == pytest.approx(overlapping.mean(axis=1).std(), rel=0.15)
