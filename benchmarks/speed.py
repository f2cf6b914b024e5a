"""`make bench`: each kind of work beside its reference, in one run. Needs wrk, and a quiet machine.

Usage: python -m benchmarks.speed [serving] [live] [processes] [training]
"""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
from arch import arch_model

from benchmarks import growth, harness, load
from tests.servers import NEXTCLOSE, environment, serving
from tests.standin import StandIn

HERE = Path(__file__).parent
_WARM_FRAME = """
import statistics, sys, timeit, warnings, pandas, nextclose
warnings.simplefilter("ignore")
frame = pandas.read_parquet(sys.argv[1])
print(statistics.median(timeit.repeat(lambda: nextclose.forecast(frame).to_frame(), number=1, repeat=6)[1:]))
"""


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


def history_row(client, tickers):
    """A new server's first, with its summary beside GARCH."""
    started = time.perf_counter()
    client.get("/v1/forecast/history", params={"ticker": tickers[0]}).raise_for_status()
    history, groups = time.perf_counter() - started, [tickers[start : start + 300] for start in range(0, 2100, 300)]
    forecasts = np.median([timed(client, "/v1/forecasts", tickers=each, horizon=11) for each in groups])
    return row("a year of history, against 300 forecasts, s", history, forecasts, history / forecasts, "at most 1")


def process_rows(scratch):
    """The library and the command, each in a process of its own."""
    table = scratch / "closes.parquet"
    closes = pd.read_parquet(load.MARKET, columns=["Ticker", "Date", "Close"])
    closes.set_axis(["unique_id", "ds", "y"], axis=1).astype({"unique_id": str, "y": float}).to_parquet(table)

    def run(*command, source=load.MARKET):
        started, variables = time.perf_counter(), environment(home=scratch / "library", source=source)
        printed = subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout
        return time.perf_counter() - started, printed.splitlines()[-1:]

    commands = (sys.executable, "-c", _WARM_FRAME), (HERE.parent / ".venv-peer/bin/python", "-P", HERE / "peer.py")
    runs = [[float(word) for each in commands for word in run(*each, table)[1][0].split()] for _ in range(5)]
    ours, lstm, nhits = np.median(runs, axis=0)
    yield row("a frame of 2,800 stocks, against neuralforecast's LSTM, s", ours, lstm, ours / lstm, "at most 0.35")
    yield row("the same, against its NHITS, s", ours, nhits, ours / nhits, "under 1")
    commands = (NEXTCLOSE, "forecast", "005930"), (sys.executable, "-c", "import tensorflow")
    command, bare = np.median([[run(*each)[0] for each in commands] for _ in range(5)], axis=0)
    yield row("nextclose forecast, against import tensorflow, s", command, bare, command / bare, "at most 0.4")
    tickers = growth.multiplied(growth.since_2021(), 4, long_table := scratch / "long.parquet")[:2000]
    history = run(sys.executable, "-c", growth.HISTORY, *tickers, source=long_table)[0]
    yield row(
        "a year of history for 2,000 stocks, against the LSTM's frame, s", history, lstm, history / lstm, "at most 20"
    )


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
    yield row("not yet computed, a second", computed, tutorial, computed / tutorial, "at least 150")

    provider = StandIn(scratch)
    provider.faults["*"] = "hang"
    os.environ |= provider.environment
    load.fill_cache(scratch / "cached")
    with serving(home=scratch / "cached", log=scratch / "log") as client:
        from_cache, good = load.whole_market(client, tickers)
        history = history_row(client, good)
        waiting = paths(good, range(1, 7))
        idle = percentile_99(client, waiting, lambda count: count == 500)
        during = {
            "whole-market requests": lambda other: [
                other.post("/v1/forecasts", json={"tickers": tickers, "horizon": horizon}) for horizon in (7, 8, 9)
            ],
            "a hung download": lambda other: other.get("/v1/forecast?ticker=999990"),
        }
        busy = {name: beside(client, waiting, work) for name, work in during.items()}
        for card in client.get("/v1/models").json()["models"]:
            if card["name"] == "starter":
                timed(client, "/v1/forecast", ticker=good[0], model=card["version"])
        peak = load.megabytes(client.process)[1]
        risk = list(risk_rows(client, good))
        busy["risks of 1,000 positions"] = beside(
            client, waiting, lambda other: [ask_risk(other, good[:1000]) for _ in range(3)]
        )
    garch = garch_seconds(table) * len(tickers)
    for source, seconds in (("a table", from_table), ("the download cache", from_cache)):
        yield row(
            f"whole market from {source}, s",
            seconds,
            len(tickers) / empty,
            seconds * empty / len(tickers),
            "at most 1.3",
        )
        yield row("the same, against arch", seconds, garch, garch / seconds, "at least 50")
    for name, milliseconds in busy.items():
        yield row(f"99th percentile during {name}, ms", milliseconds, idle, milliseconds / idle, "at most 5, or 50 ms")
    yield from (*risk, history)
    yield row("a worker's peak memory, MB", peak, 1200, peak / 1200, "under 1")
    for name, settings in (
        ("a table", {"home": scratch / "local", "source": load.MARKET}),
        ("the download cache", {"home": scratch / "cached"}),
    ):
        with serving(runtime="lite", **settings) as client:
            load.whole_market(client, tickers)
            held = load.megabytes(client.process)[0]
        yield row(f"a lite worker with the whole market from {name}, MB", held, 400, held / 400, "at most 1")


def live_rows(scratch):
    """Each pair has its own horizon, so that no forecast is a remembered one."""
    tickers = list(pd.read_parquet(load.MARKET)["Ticker"].unique())
    with serving(home=scratch / "live", source=load.MARKET) as client:
        made = client.post("/v1/forecasts", json={"tickers": tickers, "horizon": 1}).json()["forecasts"]
        quotes = {
            each["ticker"]: {"time": f"{each['forecast'][0]['date']}T11:00:00+09:00", "volume": 1000}
            | dict.fromkeys(("price", "open", "high", "low"), each["last_close"])
            for each in made
        }
        pairs = [
            [
                timed(client, "/v1/forecasts", tickers=tickers, horizon=horizon, **own)
                for own in ({"quotes": quotes}, {})
            ]
            for horizon in range(7, 14)
        ]
    live, plain = np.median(pairs, axis=0)
    yield row("2,800 live forecasts from given quotes, against plain ones, s", live, plain, live / plain, "at most 1.5")


def training_rows():
    from benchmarks.training_speed import medians  # which loads TensorFlow

    rates, losses = medians()
    yield row("training, windows a second", *rates, "at least 8")
    yield row("validation loss after equal time", *losses, "at most 1")


if __name__ == "__main__":
    scratch = harness.scratch()
    parts = {
        "serving": serving_rows(scratch),
        "live": live_rows(scratch),
        "processes": process_rows(scratch),
        "training": training_rows(),
    }
    for part in sys.argv[1:] or parts:
        harness.show(parts[part], 3)
