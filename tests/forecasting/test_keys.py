"""What results and holdings are keyed by."""

import pandas as pd

from tests.prices import walk

FRAMES = {"005930": walk()}


def test_a_file_and_the_sources_series_of_one_ticker_are_both_kept(engine, tmp_path):
    (own := walk(seed=5).round()).to_csv(file := tmp_path / "005930.csv")
    made = engine.forecast([str(file), "005930"], horizon=1)
    assert list(made) == [str(file), "005930"]
    assert made[str(file)].last_close == own["Close"].iloc[-1] != made["005930"].last_close


def test_holdings_under_an_index_of_several_levels(engine):
    held = pd.DataFrame({"account": ["a", "b"], "ticker": "005930", "shares": [1, 2]}).set_index(["account", "ticker"])
    assert engine.risk(held, horizon=1).value == engine.risk({"005930": {"shares": 3}}, horizon=1).value
