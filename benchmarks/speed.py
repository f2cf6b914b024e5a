"""`make bench`: each kind of work beside its reference, in one run. Needs wrk, and a quiet machine."""

import os
import tempfile
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
from arch import arch_model

from benchmarks import data, load
from tests.servers import serving
from tests.standin import StandIn


def row(work, ours, reference, ratio, goal):
    return {"work": work, "nextclose": ours, "reference": reference, "ratio": ratio, "goal": goal}


def paths(tickers, horizons):
    return [f"/v1/forecast?ticker={ticker}&horizon={horizon}" for horizon in horizons for ticker in tickers]


def percentile_99(client, waiting, stop):
    """Milliseconds, of forecasts that are not yet computed, one after another."""
    times = []
    while not stop(len(times)):
        started = time.perf_counter()
        client.get(waiting.pop()).raise_for_status()
        times.append(time.perf_counter() - started)
    return 1e3 * np.percentile(times, 99)


def beside(client, waiting, work):
    def run():
        with httpx.Client(base_url=client.base_url, timeout=60, trust_env=False) as other:
            work(other)

    thread = threading.Thread(target=run)
    thread.start()
    return percentile_99(client, waiting, lambda _: not thread.is_alive())


def garch_seconds(table, count=40):
    started = time.perf_counter()
    for _, frame in list(table.groupby("Ticker"))[:count]:
        returns = 100 * np.diff(np.log(frame["Close"].to_numpy()))
        fit = arch_model(returns, mean="Zero", dist="t", rescale=False).fit(disp="off", show_warning=False)
        paths = fit.forecast(horizon=10, method="simulation", simulations=4000).simulations.values[-1]
        np.quantile(paths.cumsum(axis=1), [0.1, 0.5, 0.9], axis=0)
    return (time.perf_counter() - started) / count


def timed(client, path, **body):
    started = time.perf_counter()
    client.post(path, json=body).raise_for_status()
    return time.perf_counter() - started


def ask_risk(client, tickers):
    return timed(client, "/v1/risk", positions=[{"ticker": ticker, "value": 1e6} for ticker in tickers])


def risk_rows(client, tickers):
    """Each pair is of other stocks, and no forecast is a remembered one."""
    groups = [tickers[start : start + 300] for start in range(0, 1500, 300)]
    pairs = [(ask_risk(client, each), timed(client, "/v1/forecasts", tickers=each, model="starter")) for each in groups]
    risk, forecasts = np.median(pairs, axis=0)
    yield row("risk of 300 positions, s", risk, forecasts, risk / forecasts, "at most 6")
    Path(f"/proc/{client.process.pid}/clear_refs").write_text("5")  # forgets the peak so far
    before = load.megabytes(client.process)[0]
    ask_risk(client, tickers[-1000:])
    more = load.megabytes(client.process)[1] - before
    yield row("risk of 1,000 positions, more MB", more, 500, more / 500, "under 1")


def serving_rows(scratch):
    table = pd.read_parquet(load.MARKET)
    tickers = list(table["Ticker"].unique())
    with serving(home=scratch / "local", source=load.MARKET, log=scratch / "log") as client:
        from_table, good = load.whole_market(client, tickers)
        one = paths(good[:1], [10])
        (scratch / "body").write_bytes(client.get(one[0]).content)
        with load.rival("empty", one[0], BODY=str(scratch / "body")) as other:
            repeated, empty = np.median(
                [[load.wrk(each, one, scratch, 3) for each in (client, other)] for _ in range(3)], axis=0
            )
        computed = load.wrk(client, paths(good, range(9, 0, -1)), scratch)
    with load.rival("tutorial", one[0], PRICES=str(load.MARKET)) as other:
        tutorial = load.wrk(other, paths(good, [10]), scratch, 10)
    yield row("repeated GET, a second", repeated, empty, repeated / empty, "at least 0.6")
    yield row("not yet computed, a second", computed, tutorial, computed / tutorial, "at least 50")

    provider = StandIn(scratch)
    provider.faults["*"] = "hang"
    os.environ |= provider.environment
    load.fill_cache(scratch / "cached")
    with serving(home=scratch / "cached", log=scratch / "log") as client:
        from_cache, good = load.whole_market(client, tickers)
        waiting = paths(good, range(1, 7))
        idle = percentile_99(client, waiting, lambda count: count == 500)
        during = {
            "whole-market requests": lambda other: [
                other.post("/v1/forecasts", json={"tickers": tickers, "horizon": horizon}) for horizon in (7, 8, 9)
            ],
            "a hung download": lambda other: other.get("/v1/forecast?ticker=999990"),
        }
        busy = {name: beside(client, waiting, work) for name, work in during.items()}
        peak = load.megabytes(client.process)[1]
        risk = list(risk_rows(client, good))
        busy["risks of 1,000 positions"] = beside(
            client, waiting, lambda other: [ask_risk(other, good[:1000]) for _ in range(3)]
        )
    garch = garch_seconds(table) * len(tickers)
    for source, seconds in (("a table", from_table), ("the download cache", from_cache)):
        yield row(
            f"whole market from {source}, s", seconds, len(tickers) / empty, seconds * empty / len(tickers), "at most 8"
        )
        yield row("the same, against arch", seconds, garch, garch / seconds, "at least 50")
    for name, milliseconds in busy.items():
        yield row(f"99th percentile during {name}, ms", milliseconds, idle, milliseconds / idle, "at most 5, or 50 ms")
    yield from risk
    yield row("a worker's peak memory, MB", peak, 1200, peak / 1200, "under 1")


def training_rows():
    """Both sides get the same time, the same network and the same validation windows."""
    import keras
    import numpy as np

    from nextclose.models import networks
    from nextclose.models.config import Config
    from nextclose.models.features import sequence_inputs
    from nextclose.models.inputs import InputSpec
    from nextclose.models.targets import QUANTILES
    from nextclose.training import loop
    from nextclose.training.batches import Batches
    from nextclose.training.dataset import Dataset

    series, config = data.histories()[::3], Config()
    dataset, random = Dataset.of(series, InputSpec.newest(series[0], config)), loop.seeded(0)
    batches, rows = Batches(dataset, dataset.training, config, random), dataset.validation[::2]
    held_out = loop.Batch(
        dataset.inputs.windows(rows), dataset.outcomes.targets(rows[:, None]), dataset.sample_weights(rows)[:, None]
    )
    read = dataset.spec.learned
    ours, theirs = (
        networks.core(config, QUANTILES, len(read), sequence_inputs(read), every_day=False) for _ in range(2)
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
    yield row("training, windows a second", rate, keras_rate, rate / keras_rate, "at least 8")
    losses = [1e3 * loop.validator(core, QUANTILES, held_out)() for core in (ours, theirs)]
    yield row("validation loss after equal time", *losses, losses[0] / losses[1], "at most 1")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        data.show([*serving_rows(Path(scratch)), *training_rows()], 3)
