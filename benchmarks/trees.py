"""The rival to beat: LightGBM on the network's own inputs and targets. It takes about 25 minutes of one core."""

from datetime import date

import lightgbm
import numpy as np

from benchmarks import data
from benchmarks.trial import Trial
from nextclose.bands import LEVELS
from nextclose.models.config import Config
from nextclose.models.distribution import root_steps
from nextclose.models.networks import CLIP
from nextclose.training.batches import Batches

ROWS, TREES = 1_000_000, 200


def main():
    series, random = data.histories(), np.random.default_rng(0)
    benchmarks = {name: data.Benchmark(name, series) for name in ("krx", "us")}
    trial = Trial(series, date(2022, 12, 31), [each for benchmark in benchmarks.values() for each in benchmark.origins])
    dataset = trial.dataset
    batches = Batches(dataset, dataset.everything, Config(), random).drawn(ROWS // 20)
    # One model a level. Each row has one step, drawn at random, and the step is an input.
    steps, rows, targets = random.integers(data.STEPS, size=(20, ROWS // 20)), [], []
    for chosen, batch in zip(steps, batches, strict=False):
        rows.append(np.column_stack([batch.windows[:, -1], chosen]).astype(np.float32))
        targets.append(batch.targets[np.arange(len(chosen)), 0, chosen] / root_steps(data.STEPS)[chosen])
    known = np.isfinite(np.concatenate(targets))
    learned = lightgbm.Dataset(
        np.concatenate(rows)[known],
        np.concatenate(targets)[known],
        weight=root_steps(data.STEPS)[steps.ravel()][known],
        params={"max_bin": 63, "verbose": -1},
    )

    inputs = trial.inputs(1)
    standardised = (inputs.windows(slice(None))[:, 0] - dataset.statistics.mean) / dataset.statistics.deviation
    days = np.clip(np.nan_to_num(standardised), -CLIP, CLIP)
    asked = np.column_stack([days.repeat(data.STEPS, axis=0), np.tile(np.arange(data.STEPS), len(days))])
    settings = {
        "objective": "quantile",
        "learning_rate": 0.06,
        "num_leaves": 63,
        "min_data_in_leaf": 500,
        "feature_fraction": 0.4,
        "max_bin": 63,
        "verbose": -1,
    }
    levels = [lightgbm.train(settings | {"alpha": level}, learned, TREES).predict(asked) for level in LEVELS]
    quantiles = (
        np.sort(np.transpose(levels).reshape(len(days), data.STEPS, -1))
        * root_steps(data.STEPS)[:, None]
        * inputs.scales[:, None, None]
    )
    parts = np.split(quantiles, [sum(map(len, benchmarks["krx"].origins))])
    data.show(
        [
            {"set": name, **benchmark.figures(part)}
            for (name, benchmark), part in zip(benchmarks.items(), parts, strict=True)
        ]
    )


if __name__ == "__main__":
    main()
