"""What each ingredient is worth, on walk-forward folds that end before 2023."""

import sys
from datetime import date

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.trial import Trial
from nextclose.bands import LEVELS
from nextclose.evaluation.outcomes import returns_after
from nextclose.models.baselines import BASELINES
from nextclose.models.config import configure
from nextclose.models.distribution import pinball

FOLDS = [(2017, 2019), (2020, 2022)]
SEEDS = 2
BATCHES = 1000
VARIANTS = {
    "reference": {},
    "no market shuffle": {"market_shuffle": 0},
    **{f"no {group} inputs": {"without": [group]} for group in ("drift", "earnings", "character", "event")},
    "four members": {"members": 4},
}


def fold(series, first, last):
    judged = series.select(np.flatnonzero((np.arange(len(series)) % 2 == 0) | series.calendars.are("US")))
    origins = harness.between(judged, f"{first}-01-01", f"{last}-12-10", every=3)
    actual = returns_after(origins, harness.STEPS)
    markets = harness.markets_of(origins)

    def losses(quantiles):
        return pd.Series(pinball(quantiles, actual, LEVELS).mean(axis=1)).groupby(markets).mean()

    garch, trial = (
        losses(harness.quantiles(BASELINES["garch"], origins)),
        Trial(series, date(first - 1, 12, 31), origins),
    )
    for seed in range(SEEDS):
        for name, changes in VARIANTS.items():
            settings = {"members": 1, "seed": seed, "epochs": trial.epochs(BATCHES)} | changes
            without = settings.pop("without", ())
            skill = 100 * (1 - losses(trial.run(configure(**settings), without)[0]) / garch)
            print(first, seed, name, skill.round(3).to_dict(), file=sys.stderr, flush=True)
            yield {"fold": f"{first}-{last}", "seed": seed, "variant": name, **skill}


def main():
    series = harness.panel()
    runs = pd.DataFrame([row for years in FOLDS for row in fold(series, *years)]).set_index(["variant", "fold", "seed"])
    harness.show(runs.loc["reference"].groupby("fold").mean().reset_index())
    changes = (runs - runs.loc["reference"]).groupby(["variant", "fold"]).mean().groupby("variant").agg(["mean", "sem"])
    harness.show(changes.set_axis([" ".join(pair) for pair in changes.columns], axis=1).reset_index())


if __name__ == "__main__":
    main()
