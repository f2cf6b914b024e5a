"""Does retraining earn its place? The schedule's trainer and gate from 2017 to 2024, from the 2016 starter.

A challenger is trained twice a year. Each origin is answered by the version that was serving on its day, and
by the 2016 starter left frozen. It takes about half an hour.
"""

import os
import shutil
import tempfile
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import data
from nextclose.bands import LEVELS
from nextclose.engine.promotion import judge_challengers, train_challenger
from nextclose.engine.settings import Settings
from nextclose.engine.workspace import Workspace
from nextclose.models import bundle
from nextclose.models.distribution import pinball
from nextclose.models.model import Origins
from nextclose.training import gate

MOMENTS = [datetime(year, month, 1, 12, tzinfo=UTC) for year in range(2017, 2025) for month in (6, 12)][:-1]


def replay(scratch, starter):
    """The folder of each version that served, by its first day."""
    serving = {date.min: shutil.copytree(starter, scratch / "starter" / starter.name)}
    settings = Settings(home=scratch / "home", source=os.pathsep.join(map(str, data.ALL_TABLES)), watchlist=["KS11"])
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
    stocks = data.between(data.histories(), "2017-01-01", every=7)
    for market in ("KRX", "US"):
        yield f"{market} stocks", [each for each in stocks if each.history.ticker.market.name == market], data.STEPS
    by_code = {each.ticker.code: each for each in data.histories(data.ALL_TABLES[2:])}
    listed = pd.read_csv(data.SHARED / "benchmark/kinds_origins.csv", dtype={"ticker": str})
    for kind, rows in listed[listed["ticker"].isin(by_code)].groupby("kind"):
        days = rows.groupby("ticker")["as_of"]
        origins = [Origins.as_of(by_code[code], np.sort(each.to_numpy("datetime64[D]"))) for code, each in days]
        steps = rows["steps"].iloc[0]
        yield kind, [each.where(each.rows + steps < len(each.history)) for each in origins], steps


def losses(model, origins, steps):
    """Of each origin, against closes as they were quoted."""
    closes = [np.log(each.history.bars.close[each.rows[:, None] + np.arange(steps + 1)]) for each in origins]
    actual = np.concatenate([each[:, 1:] - each[:, :1] for each in closes])
    return pinball(data.quantiles(model, origins)[:, :steps], actual, LEVELS).mean(axis=1)


def main(scratch):
    frozen, folder = data.stored("2016")
    serving = replay(scratch, folder)
    models, firsts = list(map(bundle.load, serving.values())), np.array(list(serving), "datetime64[D]")
    rows = []
    for kind, origins, steps in kinds():
        origins = [each for each in origins if len(each)]
        days = np.concatenate([each.dates for each in origins])
        reference, served = losses(frozen, origins, steps), np.empty(len(days))
        for place, model in enumerate(models):
            turn = [each.where(np.searchsorted(firsts, each.dates, "right") - 1 == place) for each in origins]
            if turn := [each for each in turn if len(each)]:
                served[np.searchsorted(firsts, days, "right") - 1 == place] = losses(model, turn, steps)
        gain, error = data.scorer().skill(served, reference, pd.Series(days.astype("datetime64[M]")))
        rows.append({"kind": kind, "origins": len(days), "less loss than frozen, %": gain, "se": error})
    data.show(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
