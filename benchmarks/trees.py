"""The rival to beat: LightGBM on the network's own inputs and targets. It takes about 25 minutes of one core."""

from datetime import date

import lightgbm
import numpy as np

from benchmarks import harness
from benchmarks.trial import Trial
from nextclose.bands import LEVELS
from nextclose.market.origins import Origins
from nextclose.models.config import Config
from nextclose.models.distribution import root_steps
from nextclose.models.networks import CLIP
from nextclose.training.batches import Batches

ROWS, TREES = 1_000_000, 200


def main():
    series, random = harness.panel(), np.random.default_rng(0)
    benchmarks = {name: harness.Benchmark(name, series) for name in ("krx", "us")}
    trial = Trial(
        series,
        date(2022, 12, 31),
        Origins.at(series, np.sort(rows := np.concatenate([each.origins.rows for each in benchmarks.values()]))),
    )
    dataset, order = trial.dataset, rows.argsort().argsort()
    batches = Batches(dataset, dataset.everything, Config(), random).drawn(ROWS // 20)
    # One model a level. Each row has one step, drawn at random, and the step is an input.
    steps, rows, targets = random.integers(harness.STEPS, size=(20, ROWS // 20)), [], []
    for chosen, batch in zip(steps, batches, strict=False):
        rows.append(np.column_stack([batch.windows[:, -1], chosen]).astype(np.float32))
        targets.append(batch.targets[np.arange(len(chosen)), 0, chosen] / root_steps(harness.STEPS)[chosen])
    known = np.isfinite(np.concatenate(targets))
    learned = lightgbm.Dataset(
        np.concatenate(rows)[known],
        np.concatenate(targets)[known],
        weight=root_steps(harness.STEPS)[steps.ravel()][known],
        params={"max_bin": 63, "verbose": -1},
    )

    inputs = trial.inputs(1)
    last_days = inputs.windows(slice(None))[:, 0, : len(trial.spec.learned)]
    standardised = (last_days - dataset.statistics.mean) / dataset.statistics.deviation
    days = np.clip(np.nan_to_num(standardised), -CLIP, CLIP)
    asked = np.column_stack([days.repeat(harness.STEPS, axis=0), np.tile(np.arange(harness.STEPS), len(days))])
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
        np.sort(np.transpose(levels).reshape(len(days), harness.STEPS, -1))
        * root_steps(harness.STEPS)[:, None]
        * inputs.scales[:, None, None]
    )
    parts = np.split(quantiles[order], [len(benchmarks["krx"].origins)])
    harness.show(
        [
            {"set": name, **benchmark.figures(part)}
            for (name, benchmark), part in zip(benchmarks.items(), parts, strict=True)
        ]
    )


if __name__ == "__main__":
    main()
