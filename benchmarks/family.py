"""Every architecture, strategy and baseline on the KRX benchmark, with one small budget for all."""

import time
from datetime import date
from itertools import repeat

import numpy as np

from benchmarks import harness
from benchmarks.trial import Trial
from nextclose.models import networks
from nextclose.models.architectures import ARCHITECTURES
from nextclose.models.baselines import BASELINES
from nextclose.models.config import configure
from nextclose.models.targets import QUANTILES
from nextclose.training import loop

BATCHES = 1000
FAMILY = {
    **{arch: {"arch": arch} for arch in ARCHITECTURES},
    **{f"lstm, {strategy}": {"strategy": strategy} for strategy in ("seq2seq", "recursive")},
    "lstm, truncate 20": {"truncate": 20},
}


def cpu_seconds(changes, spec, timed=40):
    """Of BATCHES batches, from a few on random numbers. Unlike the clock, it ignores other work."""
    config, random, ticks = configure(members=1, **changes), loop.seeded(0), []
    every_day, days = config.strategy == "seq2seq", config.truncate or config.window
    lanes = 4 * config.batch_size // days if config.truncate else None
    shape = lanes or config.batch_size, days if every_day else 1
    windows = random.normal(size=(shape[0], days, len(spec.learned))).astype(np.float16)
    batch = loop.Minibatch(windows, random.normal(size=(*shape, config.steps)), np.ones(shape), np.ones(shape[0], bool))
    core = networks.core(config, QUANTILES, len(spec.learned), spec.daily, every_day=every_day, lanes=lanes)
    loop.fit(core, QUANTILES, config, repeat(batch), timed + 5, 1, advance=lambda *_: ticks.append(time.process_time()))
    return (ticks[-1] - ticks[4]) * BATCHES / timed


def main():
    series = harness.panel()
    benchmark = harness.Benchmark("krx", series)
    trial = Trial(series, date(2022, 12, 31), benchmark.origins)
    runs = {
        name: trial.run(configure(members=1, epochs=trial.epochs(BATCHES), **changes))
        for name, changes in FAMILY.items()
    }
    runs |= {name: (harness.quantiles(baseline, benchmark.origins), 0) for name, baseline in BASELINES.items()}
    rows = []
    for name, (quantiles, parameters) in runs.items():
        figures = benchmark.figures(quantiles)
        shown = {key: figures[key] for key in ("vs_garch", "se", "cover80")}
        seconds = cpu_seconds(FAMILY[name], trial.spec) if name in FAMILY else 0
        rows.append({"model": name, **shown, "parameters": parameters, "seconds": round(seconds)})
    harness.show(sorted(rows, key=lambda row: -row["vs_garch"]))


if __name__ == "__main__":
    main()
