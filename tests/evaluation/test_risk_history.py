from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nextclose
from nextclose.app.api import portfolio_schemas
from nextclose.errors import LookAheadError, UnknownTickerError
from nextclose.evaluation.breaches import christoffersen, kupiec
from nextclose.evaluation.outcomes import holders_returns_after
from nextclose.market.bars import Covariate
from nextclose.market.origins import Origins
from tests.prices import PRICES, bars_of, moving_together, panel_of, walk

STOCKS = moving_together(2, days=900)
FIRST, SECOND = STOCKS
FRAMES = STOCKS | {
    "AAPL": walk("AAPL", days=900, seed=20, start_price=200),
    "USD/KRW": walk("USD/KRW", days=900, seed=21, start_price=1300),
}
MIXED = [{"ticker": FIRST, "shares": 100}, {"ticker": SECOND, "value": -1e6}, {"ticker": "AAPL", "shares": 10}]


@pytest.mark.parametrize("horizon", [1, 3])
def test_each_day_is_the_risk_of_that_day_beside_the_loss_that_followed(engine, horizon):
    # Both markets have holidays, and the starter's version changes.
    rows = engine.risk_history(MIXED, "2024-12-23", "2025-01-03", horizon=horizon).to_frame()
    assert len(rows) == 8
    closes = pd.DataFrame({code: frame["Close"] for code, frame in FRAMES.items()}).ffill()
    closes["AAPL"] *= closes["USD/KRW"]
    for row in rows.itertuples():
        risk = engine.risk(MIXED, as_of=row.as_of, horizon=horizon)
        assert (row.value, row.var) == pytest.approx((risk.value, risk.var(0.99)[-1]), rel=0.003)
        moves = closes.loc[row.date] / closes.loc[row.as_of] - 1
        assert row.loss == pytest.approx(
            -sum(each.value * moves[each.ticker] for each in risk.positions.itertuples()), rel=1e-4
        )


def test_no_later_price_changes_a_var_and_a_crash_is_a_breach(engine):
    crashed = STOCKS[FIRST].copy()
    crashed.loc["2025-06-20":, PRICES] *= 0.8
    calm, wild = (
        engine.risk_history({FIRST: 1e7}, "2025-06-10", prices={FIRST: each}) for each in (STOCKS[FIRST], crashed)
    )
    before, after = (each.to_frame().set_index("as_of") for each in (calm, wild))
    pd.testing.assert_series_equal(before["var"][:"2025-06-19"], after["var"][:"2025-06-19"])
    assert after["breach"]["2025-06-19"]
    assert after.iloc[-1][["loss", "breach"]].isna().all()
    assert (wild.summary["days"], wild.summary["breaches"]) == (len(after) - 1, after["breach"].sum())
    assert len(wild.plot().axes[0].lines[-1].get_xdata()) == wild.summary["breaches"]


def test_days_on_which_a_holding_was_halted_are_named_or_go_on_without_it(engine):
    halted = STOCKS[SECOND].copy()
    halted.loc["2025-06-16":"2025-06-18"] = [0, 0, 0, halted["Close"]["2025-06-13"], 0]
    asked = {"positions": dict.fromkeys(STOCKS, 1e6), "start": "2025-06-10", "prices": STOCKS | {SECOND: halted}}
    (notice,) = engine.risk_history(**asked).notices
    assert (notice.code, notice.values["count"]) == ("days_left_out", 3)
    with pytest.warns(nextclose.NextcloseWarning, match=SECOND):
        rows = engine.risk_history(**asked, skip_errors=True).to_frame()
    assert (rows["value"] == 1e6).sum() == 3
    with pytest.raises(UnknownTickerError, match="999990"):
        engine.risk_history({FIRST: 1, "999990": 1}, "2025-06-10")
    with pytest.raises(LookAheadError):
        engine.risk_history({FIRST: 1}, "2016-01-04")


def test_a_day_that_the_rate_lacks_is_scored_all_the_same(engine):
    prices = FRAMES | {
        "USD/KRW": FRAMES["USD/KRW"].drop(pd.Timestamp("2025-06-12")),
        FIRST: FRAMES[FIRST][:"2025-06-20"],
    }
    found = engine.risk_history(MIXED, "2025-06-10", prices=prices)
    assert (len(found.rows), found.summary["days"], found.notices) == (9, 8, ())


def test_the_tests_of_breaches():
    def at(*days):
        return np.isin(np.arange(250), days)

    assert kupiec(at(), 0.01) == pytest.approx(0.025, abs=5e-4)  # -2 log 0.99**250 is 5.025
    assert kupiec(at(*range(0, 250, 36)), 0.01) == pytest.approx(0.019, abs=5e-4)  # seven give 5.497
    assert christoffersen(at(10, 11, 12, 13)) < 0.001 < 0.5 < christoffersen(at(10, 80, 150, 220))


def test_the_api_and_the_command(engine, open_client, clock, cli, table, tmp_path):
    expected = engine.risk_history(MIXED, "2025-06-16", confidence=0.6)
    clock.set("2100-01-01")
    client = open_client(source=table)
    reply = client.post("/v1/risk/history", json={"positions": MIXED, "start": "2025-06-16", "confidence": 0.6})
    found = portfolio_schemas.RiskHistory.model_validate(reply.json())
    assert (vars(found.summary), [each.loss for each in found.rows]) == (
        expected.summary,
        [row["loss"] for row in expected.rows],
    )
    assert (
        client.post(
            "/v1/risk/history", json={"positions": [{"ticker": f"{code:06}", "value": 1} for code in range(10, 500)]}
        ).status_code
        == 413
    )
    (book := tmp_path / "book.csv").write_text(f"ticker,shares\n{FIRST},100\n")
    done = cli("risk-history", book, "--from", "2025-06-02", "--plot", tmp_path / "var.png", source=table)
    assert ("Kupiec" in done.out, (tmp_path / "var.png").exists()) == (True, True)


def test_a_holders_return_has_dividends_stands_without_a_trade_and_is_unknown_after_the_end():
    frame = walk("AAPL")
    bars = bars_of(frame.drop(frame.index[-2]), "AAPL")
    panel = panel_of(replace(bars, dividends=Covariate(bars.dates[-2:-1], np.array([0.01]))))
    before, paying, _, last = frame["Close"].iloc[-4:]
    (returns,) = holders_returns_after(Origins.at(panel, panel.stops - 3), 4)
    assert returns == pytest.approx(np.log(np.array([paying, paying, last, np.nan]) / before) + 0.01, nan_ok=True)
