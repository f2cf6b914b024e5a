"""Every architecture, strategy and baseline on the KRX benchmark, with one small budget for all."""

from datetime import date

from benchmarks import data
from benchmarks.trial import Trial
from nextclose.models.architectures import ARCHITECTURES
from nextclose.models.baselines import BASELINES
from nextclose.models.config import configure

BATCHES = 1000
FAMILY = {
    **{arch: {"arch": arch} for arch in ARCHITECTURES},
    **{f"lstm, {strategy}": {"strategy": strategy} for strategy in ("seq2seq", "recursive")},
    "lstm, truncate 20": {"truncate": 20},
}


def main():
    series = data.histories()
    benchmark = data.Benchmark("krx", series)
    trial = Trial(series, date(2022, 12, 31), benchmark.origins)
    runs = {
        name: trial.run(configure(members=1, epochs=trial.epochs(BATCHES), **changes))
        for name, changes in FAMILY.items()
    }
    runs |= {name: (baseline.quantiles(benchmark.origins), 0, 0) for name, baseline in BASELINES.items()}
    rows = []
    for name, (quantiles, parameters, seconds) in runs.items():
        figures = benchmark.figures(quantiles)
        shown = {key: figures[key] for key in ("vs_garch", "se", "cover80")}
        rows.append({"model": name, **shown, "parameters": parameters, "seconds": round(seconds)})
    data.show(sorted(rows, key=lambda row: -row["vs_garch"]))


if __name__ == "__main__":
    main()
