"""What each ingredient is worth, on walk-forward folds that end before 2023."""

import sys
from datetime import date

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.trial import Trial
from nextclose.bands import LEVELS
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
    judged = [each for place, each in enumerate(series) if place % 2 == 0 or each.ticker.market.name == "US"]
    origins = data.between(judged, f"{first}-01-01", f"{last}-12-10", every=3)
    actual = data.outcomes(origins)
    markets = np.repeat([each.history.ticker.market.name for each in origins], list(map(len, origins)))

    def losses(quantiles):
        return pd.Series(pinball(quantiles, actual, LEVELS).mean(axis=1)).groupby(markets).mean()

    garch, trial = losses(data.quantiles(BASELINES["garch"], origins)), Trial(series, date(first - 1, 12, 31), origins)
    for seed in range(SEEDS):
        for name, changes in VARIANTS.items():
            settings = {"members": 1, "seed": seed, "epochs": trial.epochs(BATCHES)} | changes
            without = settings.pop("without", ())
            skill = 100 * (1 - losses(trial.run(configure(**settings), without)[0]) / garch)
            print(first, seed, name, skill.round(3).to_dict(), file=sys.stderr, flush=True)
            yield {"fold": f"{first}-{last}", "seed": seed, "variant": name, **skill}


def main():
    series = data.histories()
    runs = pd.DataFrame([row for years in FOLDS for row in fold(series, *years)]).set_index(["variant", "fold", "seed"])
    data.show(runs.loc["reference"].groupby("fold").mean().reset_index())
    changes = (runs - runs.loc["reference"]).groupby(["variant", "fold"]).mean().groupby("variant").agg(["mean", "sem"])
    data.show(changes.set_axis([" ".join(pair) for pair in changes.columns], axis=1).reset_index())


if __name__ == "__main__":
    main()
