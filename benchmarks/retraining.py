"""Does retraining earn its place? The schedule's trainer and gate from 2017 to 2024, from the 2016 starter.

A challenger is trained twice a year. Each origin is answered by the version that was serving on its day, and
by the 2016 starter left frozen. It takes about half an hour.
"""

import os
import shutil
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd

from benchmarks import harness
from nextclose.bands import LEVELS
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.models import bundle
from nextclose.models.distribution import pinball
from nextclose.operations import gate
from nextclose.operations.challengers import judge_challengers, train_challenger

MOMENTS = [datetime(year, month, 1, 12, tzinfo=UTC) for year in range(2017, 2025) for month in (6, 12)][:-1]


def replay(scratch, starter):
    """The folder of each version that served, by its first day."""
    serving = {date.min: shutil.copytree(starter, scratch / "starter" / starter.name)}
    settings = Settings(home=scratch / "home", source=os.pathsep.join(map(str, harness.ALL_TABLES)), watchlist=["KS11"])
    for now in MOMENTS:
        with Workspace(settings, lambda now=now: now, starter=scratch / "starter") as workspace:
            train_challenger(workspace, gate.RULES)
            print(now.date(), judge_challengers(workspace, gate.RULES).detail, flush=True)
            workspace.follow_promotions()
            card = workspace.registry.choose()
            if card.version not in {folder.name for folder in serving.values()}:  # kept, because the schedule prunes
                serving[now.date()] = shutil.copytree(workspace.registry.catalogue.folder(card), scratch / card.version)
    return serving


def kinds():
    """Each kind's origins, and how many of their steps are scored."""
    stocks = harness.between(harness.panel(), "2017-01-01", every=7)
    for market in ("KRX", "US"):
        yield f"{market} stocks", stocks[stocks.calendars.are(market)], harness.STEPS
    others = harness.panel(harness.ALL_TABLES[2:])
    listed = pd.read_csv(harness.SHARED / "benchmark/kinds_origins.csv", dtype={"ticker": str})
    for kind, rows in listed[listed["ticker"].isin([each.code for each in others.tickers])].groupby("kind"):
        origins, steps = harness.listed_origins(others, rows.sort_values(["ticker", "as_of"])), rows["steps"].iloc[0]
        yield kind, origins[origins.rows + steps < others.stops[origins.series]], steps


def losses(model, origins, steps):
    """Of each origin, against closes as they were quoted."""
    actual = np.log(origins.panel.close[origins.rows[:, None] + np.arange(1, steps + 1)] / origins.closes[:, None])
    return pinball(harness.quantiles(model, origins)[:, :steps], actual, LEVELS).mean(axis=1)


def main(scratch):
    frozen, folder = harness.stored("2016")
    serving = replay(scratch, folder)
    models, firsts = list(map(bundle.load, serving.values())), np.array(list(serving), "datetime64[D]")
    rows = []
    for kind, origins, steps in kinds():
        days = origins.dates
        reference, served = losses(frozen, origins, steps), np.empty(len(days))
        for place, model in enumerate(models):
            if (turn := np.searchsorted(firsts, days, "right") - 1 == place).any():
                served[turn] = losses(model, origins[turn], steps)
        gain, error = harness.scorer().skill(served, reference, pd.Series(days.astype("datetime64[M]")))
        rows.append({"kind": kind, "origins": len(days), "less loss than frozen, %": gain, "se": error})
    harness.show(rows)


if __name__ == "__main__":
    main(harness.scratch())
