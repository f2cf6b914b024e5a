"""Joint paths and touch chances."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

from nextclose import Engine, NextcloseWarning
from nextclose.bands import LEVELS
from nextclose.errors import InvalidRequestError, TooLargeError
from nextclose.models.distribution import Distribution, root_steps
from nextclose.simulation.joint import JointPaths
from nextclose.simulation.marginal import Marginal, Outlook
from nextclose.simulation.ranking import ranked_paths
from nextclose.simulation.touch import Reach
from tests.prices import MARKETS, bars_of, moving_together, walk

PRICES = ["Open", "High", "Low", "Close"]


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with Engine(tmp_path_factory.mktemp("home")) as opened:
        yield opened


def normal_walk(deviation=0.02, steps=10):
    knots = deviation * root_steps(steps)[:, None] * ndtri(LEVELS)
    distribution = Distribution(LEVELS, knots, None, np.full(steps, -12.0), np.full(steps, 12.0))
    return Outlook(distribution, distribution.daily_deviations())


def marginal(code, returns, market="KRX", end="2025-06-20"):
    days = np.busday_offset(end, np.arange(1 - len(returns), 1), busdaycal=MARKETS[market].calendar)
    return Marginal(code, MARKETS[market], days, returns, date.fromisoformat(end), normal_walk())


def touches(outlook, recent, prices):
    return list(map(Reach(outlook, recent).touch, prices))


def drawn(*marginals):
    return dict(JointPaths(marginals, 8192, 0).of([each.code for each in marginals]))


def correlation(paths, first, second, step=1):
    return np.corrcoef(paths[first][step - 1], paths[second][step - 1])[0, 1]


def pair(together, days=750, seed=0):
    common, *own = np.random.default_rng(seed).normal(0, 0.02, (3, days))
    return np.sign(together) ** np.arange(2)[:, None] * abs(together) ** 0.5 * common + (
        1 - abs(together)
    ) ** 0.5 * np.array(own)


@pytest.mark.parametrize("model", [None, "naive"])
def test_paths_have_the_forecasts_quantiles_at_every_step(engine, model):
    frames = moving_together(3)
    paths = engine.simulate(frames, paths=4000, horizon=20, model=model)
    for code, made in engine.forecast(frames, horizon=20, model=model).items():
        for level in (0.01, 0.1, 0.5, 0.975):
            assert (paths[code] <= made.quantile(level)).mean(axis=0) == pytest.approx(level, abs=0.001)


def test_no_day_of_a_wild_stock_passes_the_limit_and_its_quantiles_still_hold(engine):
    frame = walk()
    frame.loc[frame.index[-12:], PRICES] *= np.cumprod([1.25, 1.25, 0.75] * 4)[:, None]
    paths = engine.simulate({"005930": frame}, paths=20_000)
    made = paths.forecasts["005930"]
    moves = paths["005930"] / np.insert(paths["005930"][:, :-1], 0, made.last_close, axis=1) - 1
    assert 0.299 < np.abs(moves).max() <= 0.3
    for level in (0.025, 0.5, 0.9):
        assert (paths["005930"] <= made.quantile(level))[:, 1:].mean(axis=0) == pytest.approx(level, abs=0.006)


def test_a_path_moves_from_day_to_day_like_a_price(engine):
    moves = np.diff(np.log(engine.simulate({"005930": walk()}, paths=8000)["005930"]))
    assert abs(np.corrcoef(moves[:, 3], moves[:, 4])[0, 1]) < 0.06
    assert np.corrcoef(np.abs(moves[:, 3]), np.abs(moves[:, 4]))[0, 1] > 0.04
    assert 0.6 < moves[:, -1].std() / moves[:, 0].std() < 1.5


def test_the_same_request_gives_the_same_paths_in_any_order_and_another_seed_gives_others(engine):
    frames = moving_together(4) | {"AAPL": walk("AAPL"), "123450": walk(days=25)}
    forward, backward = (engine.simulate(dict(items)) for items in (frames.items(), reversed(frames.items())))
    assert list(backward) == list(reversed(frames))
    assert all(np.array_equal(forward[code], backward[code]) for code in frames)
    assert np.array_equal(forward.to_numpy(), engine.simulate(frames).to_numpy())
    assert not np.allclose(forward["AAPL"], engine.simulate(frames, seed=1)["AAPL"])
    assert [notice.values["tickers"] for notice in forward.notices] == [["123450"]]


def test_later_prices_cannot_change_the_paths(engine):
    frames = moving_together(3)
    cut = {code: frame[:"2025-03-14"] for code, frame in frames.items()}
    assert np.array_equal(engine.simulate(frames, as_of="2025-03-14").to_numpy(), engine.simulate(cut).to_numpy())


def test_paths_as_a_table_and_a_plot(engine):
    paths = engine.simulate({"005930": walk(), "AAPL": walk("AAPL")}, paths=3, horizon=5)
    table = paths.to_frame().set_index(["ticker", "path", "step"])
    assert table.loc[("AAPL", 2, 4)].tolist() == [pd.Timestamp("2025-07-07"), paths["aapl"][2, 3]]
    assert len(table) == 30
    assert [len(axes.lines) for axes in paths.plot().axes] == [5, 5]


def test_a_series_that_ended_long_before_the_others_is_left_out_by_name(engine):
    with pytest.warns(NextcloseWarning, match="000020 end on 2025-05-30"):
        assert list(engine.simulate({"000010": walk(), "000020": walk(end="2025-05-30")})) == ["000010"]


@pytest.mark.parametrize(
    ("asked", "error"),
    [({"paths": 0}, InvalidRequestError), ({"seed": -1}, InvalidRequestError), ({"paths": 10**9}, TooLargeError)],
)
def test_impossible_simulations_are_refused(engine, asked, error):
    with pytest.raises(error, match=next(iter(asked))):
        engine.simulate({"005930": walk()}, **asked)


@pytest.mark.parametrize("together", [-0.9, 0.0001, 0.5, 0.99])
def test_series_move_together_as_they_did(together):
    found = [correlation(drawn(*map(marginal, "ab", pair(together, seed=seed))), "a", "b") for seed in range(5)]
    assert np.mean(found) == pytest.approx(together, abs=0.12 * (1 - together**2) + 0.01)


def test_stocks_move_together_more_after_their_market_has_fallen():
    def after(move):
        returns = pair(0.4)
        returns[:, -3:] = move
        return correlation(drawn(*map(marginal, "ab", returns)), "a", "b")

    assert after(-0.04) > after(0.04) + 0.2


def test_seoul_follows_new_yorks_day_before():
    new_york = marginal("SPY", np.random.default_rng(0).normal(0, 0.02, 750), "US")
    seoul = marginal("KS", np.zeros(750))
    before = np.append(0, new_york.returns.cumsum())[np.searchsorted(new_york.days, seoul.days)]
    seoul = replace(seoul, returns=np.diff(before, prepend=0) + np.random.default_rng(1).normal(0, 0.02, 750))
    paths = drawn(new_york, seoul)
    assert abs(correlation(paths, "SPY", "KS")) < 0.1
    assert correlation(paths, "SPY", "KS", step=10) > 0.5
    # In Seoul's evening, New York's next close comes before Seoul's.
    a_day_behind = replace(new_york, days=new_york.days[:-1], returns=new_york.returns[:-1], origin=date(2025, 6, 18))
    assert correlation(drawn(a_day_behind, seoul), "SPY", "KS") > 0.55


def test_a_young_listing_is_partly_taken_for_an_ordinary_stock_unless_it_is_a_twin():
    old, other = pair(0.0001)
    apart = other[-20:] - old[-20:] * (other[-20:] @ old[-20:]) / (old[-20:] @ old[-20:])
    paths = drawn(marginal("old", old), marginal("apart", apart), marginal("twin", 2 * old[-20:] + other[:20] / 20))
    assert 0.05 < correlation(paths, "old", "apart") < 0.35
    assert correlation(paths, "old", "twin") > 0.97


@pytest.mark.parametrize("paths", [1000, 100_000])
def test_each_path_takes_the_quantile_of_its_moves_rank(paths):
    moves = np.random.default_rng(0).standard_t(4, (1, paths)).astype(np.float32)
    ((dealt,),) = ranked_paths([normal_walk(1, steps=1)], lambda step: moves, paths)
    quantiles, ranks = ndtri((np.arange(paths) + 0.5) / paths), moves[0].argsort().argsort()
    assert np.sort(dealt) == pytest.approx(quantiles, abs=1e-5)
    assert np.abs(dealt - quantiles[ranks]).mean() < 0.003


def test_frozen_quotes_give_numbers():
    paths = drawn(marginal("a", np.zeros(100)), marginal("b", np.zeros(30), "US"), marginal("c", pair(0.5)[0]))
    assert all(np.isfinite(each).all() for each in paths.values())


def test_touch_chances_are_those_of_a_random_walk():
    recent = bars_of(walk("AAPL")[["Close"]], "AAPL")
    moves = np.array([-0.1, -0.05, 0.05, 0.1])
    found = touches(normal_walk(), recent, recent.close[-1] * np.exp(moves))
    distance = np.abs(moves) / 0.02
    # The reflection principle, and Broadie, Glasserman and Kou's correction for looking only at closes.
    assert [each.prob_intraday for each in found] == pytest.approx(2 * ndtr(-distance / 10**0.5), abs=0.035)
    assert [each.prob_close for each in found] == pytest.approx(2 * ndtr(-(distance + 0.5826) / 10**0.5), abs=0.02)


def test_touch_agrees_with_the_quantiles_and_the_paths(engine):
    frames = {"005930": walk()}
    tomorrow, made = (engine.forecast(frames, horizon=horizon)["005930"] for horizon in (1, 10))
    assert tomorrow.prob_touch(tomorrow.quantile(0.1)[0]) == pytest.approx(0.1, abs=0.001)
    assert tomorrow.prob_touch(tomorrow.quantile(0.9)[0]) == pytest.approx(0.1, abs=0.001)
    stop, paths = made.quantile(0.1)[-1], engine.simulate(frames, paths=20_000, seed=3)["005930"]
    assert made.prob_touch(stop) == pytest.approx((paths <= stop).any(axis=1).mean(), abs=0.01)
    assert 0.13 < made.prob_touch(stop) < made.prob_touch(stop, intraday=True) < 0.25
    at_the_close, just_above = made.touch([made.last_close, made.last_close * 1.000001])
    assert at_the_close.prob_close == pytest.approx(just_above.prob_close, abs=0.001)
    assert at_the_close.prob_intraday == pytest.approx(just_above.prob_intraday, abs=0.001)
    assert tomorrow.prob_touch(0.69 * made.last_close, intraday=True) == 0  # past the daily limit
    for price in (0, -1, float("nan"), "42000"):
        with pytest.raises(InvalidRequestError, match="not a price"):
            made.prob_touch(price)


def test_a_night_is_a_jump_that_passes_no_prices_on_its_way():
    frame = walk()
    only_gaps = frame.assign(Open=frame["Close"], High=frame["Close"], Low=frame["Close"])
    (touch,) = touches(normal_walk(steps=1), bars_of(only_gaps), [0.99 * frame["Close"].iloc[-1]])
    assert touch.prob_intraday == pytest.approx(touch.prob_close, abs=0.05)  # a walk's would be twice that


def test_a_stock_with_long_wicks_is_more_easily_stopped_out():
    frame = walk()
    stop = [0.95 * frame["Close"].iloc[-1]]
    (usual,), (spiky,) = (
        touches(normal_walk(), bars_of(each), stop) for each in (frame, frame.assign(Low=0.98 * frame["Low"]))
    )
    assert spiky.prob_close == usual.prob_close
    assert spiky.prob_intraday > usual.prob_intraday + 0.05
