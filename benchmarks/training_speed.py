"""Training, beside Keras `fit` in batches of 32."""

import time

import keras
import numpy as np

from benchmarks import harness
from nextclose.models import networks
from nextclose.models.config import Config
from nextclose.models.network import spec_of
from nextclose.models.targets import QUANTILES
from nextclose.training import loop
from nextclose.training.batches import Batches
from nextclose.training.dataset import Dataset


def medians():
    """Of three runs: windows a second and validation losses, each as ours, theirs and their ratio."""
    series = harness.every(3, harness.panel())
    dataset = Dataset.of(series, spec_of(Config()).with_newest_names(series), seed=0)
    runs = np.array([race(dataset, seed) for seed in range(3)])
    return np.median(np.dstack([runs, runs[..., 0] / runs[..., 1]]), axis=0)


def race(dataset, seed):
    """Both sides get the same time, the same network and the same validation windows."""
    config, random = Config(), loop.seeded(seed)
    batches, rows = Batches(dataset, dataset.training, config, random), dataset.validation[::2]
    held_out = loop.Minibatch(
        dataset.inputs.windows(rows), dataset.targets.of(rows[:, None]), dataset.sample_weights(rows)[:, None]
    )
    ours, theirs = (
        networks.core(config, QUANTILES, len(dataset.spec.learned), dataset.spec.daily, every_day=False)
        for _ in range(2)
    )

    ticks = []
    loop.fit(
        ours, QUANTILES, config, batches.drawn(1024), 1000, 1, advance=lambda *_: ticks.append(time.perf_counter())
    )
    seconds = ticks[-1] - ticks[9]
    rate, ticks = 990 * 1024 / seconds, []

    class Stopwatch(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            ticks.append(time.perf_counter())
            self.model.stop_training = len(ticks) > 10 and ticks[-1] - ticks[9] > seconds

    arrays = next(batches.drawn(300_000))
    theirs.compile("adam", lambda actual, said: keras.ops.mean(QUANTILES.loss(actual[:, :, None, :, None], said)))
    whole = np.isfinite(arrays.targets).all(axis=(1, 2))
    theirs.fit(
        arrays.windows[whole], arrays.targets[whole], batch_size=32, epochs=9, verbose=0, callbacks=[Stopwatch()]
    )
    keras_rate = (len(ticks) - 10) * 32 / (ticks[-1] - ticks[9])
    return (rate, keras_rate), [1e3 * loop.validator(core, QUANTILES, held_out)() for core in (ours, theirs)]
