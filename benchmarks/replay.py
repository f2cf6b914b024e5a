"""The schedule through 2022, with an injected clock. Usage: python -m benchmarks.replay MODEL

MODEL, trained to an earlier year, stands in for the starter. A challenger that was trained on
shuffled inputs is slipped in at the start of each of the first three quarters.
"""

import shutil
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.gate import on_shuffled_inputs
from nextclose.evaluation import corpus
from nextclose.evaluation.scores import Scores
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.models import bundle
from nextclose.operations.schedule import Schedule
from nextclose.records import decisions
from nextclose.records.track_record import RowFilter, TrackRecord
from tests.stored import copy_model

WATCHED = 12


def main(name, scratch):
    (base, folder), series = harness.stored(name), harness.panel()
    starter = scratch / "models/starter" / copy_model(folder, scratch, "starter")
    shuffled = on_shuffled_inputs(corpus.until(harness.every(10, series), base.card.trained_until), base.card)
    bundle.save(scratch / "shuffled", shuffled.network, shuffled.card)
    # A third of the stocks, from 2016, keep a year's trainings within a quarter of an hour.
    series = harness.every(3, series)
    kept = [each.code for each in series.tickers]
    prices = pd.concat([pd.read_parquet(table, filters=[("Ticker", "in", kept)]) for table in harness.TABLES])
    prices[prices["Date"] >= "2016"].to_parquet(scratch / "prices.parquet")
    unbroken = np.flatnonzero(np.bincount(harness.between(series, "2022-01-01", "2022-12-31").series) >= 246)
    watched = series.select(unbroken[:: len(unbroken) // WATCHED])

    home, now, planted, sizes = scratch / "home", datetime(2022, 1, 3, 23, tzinfo=UTC), set(), []
    settings = Settings(
        home=home, source=str(scratch / "prices.parquet"), watchlist=[each.code for each in watched.tickers]
    )
    with Workspace(settings, lambda: now, starter=starter.parent) as workspace:
        schedule, versions = Schedule(workspace), {}
        while now.year == 2022:
            assert schedule.tick() == []
            if now.day == 4 and now.month in (1, 4, 7) and now.hour > 12:
                planted.add(copy_model(scratch / "shuffled", home, "scheduled", tickers=500, trained_until=now.date()))
            serving = workspace.registry.choose()
            if serving.version not in versions:  # kept, because the schedule prunes
                versions[serving.version] = shutil.copytree(
                    workspace.registry.catalogue.folder(serving), scratch / serving.version
                )
            sizes.append(sum(path.stat().st_size for path in (home / "models").rglob("*")))
            now += timedelta(hours=13 if now.hour > 12 else 11)  # after each market's close

        judged = decisions.history(workspace.database)
        harness.show(
            [
                {
                    "day": each.decided_at.date(),
                    "version": each.version,
                    "shuffled": each.version in planted,
                    "promoted": each.promoted,
                    "reason": each.reason,
                }
                for each in judged
            ]
        )
        print(
            f"Models on disk: at most {max(sizes) / 1e6:.1f} MB. "
            f"Database: {(home / 'nextclose.db').stat().st_size / 1e6:.1f} MB for {len(watched)} tickers."
        )
        assert planted <= {each.version for each in judged if not each.promoted}
        assert any(each.promoted for each in judged)
        _compare_with_a_backtest(TrackRecord(workspace.database), watched, versions)


def _compare_with_a_backtest(record, watched, versions):
    rows = pd.DataFrame(record.rows(RowFilter(), 0, 1_000_000)[0])
    rows = rows[(rows["status"] == "settled").groupby([rows["ticker"], rows["as_of"]]).transform("sum") == 10]
    scores = [
        Scores.of(bundle.load(versions[version]), harness.listed_origins(watched, made), harness.STEPS)
        for version, made in rows[rows["step"] == 1].sort_values(["ticker", "as_of"]).groupby("model")
    ]
    figures = Scores.total(scores).metrics(["step"]).mean()
    recorded = {
        "origins": len(rows) / 10,
        "cover80": 100 * rows["actual"].between(rows["lo_80"], rows["hi_80"]).mean(),
        "mape": 100 * (rows["close"] / rows["actual"] - 1).abs().mean(),
    }
    harness.show([{"": "track record", **recorded}, {"": "backtest", **figures[list(recorded)]}], 3)
    assert all(abs(value - figures[name]) < 0.02 for name, value in recorded.items())


if __name__ == "__main__":
    main(sys.argv[1], harness.scratch())
