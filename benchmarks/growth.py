"""Processor time and peak memory at one and at ten times the data. Training is a twentieth of an epoch."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import harness, load
from nextclose.market.calendars import Markets
from tests.servers import NEXTCLOSE, environment, serving

HISTORY = "import sys, warnings, nextclose; warnings.simplefilter('ignore'); nextclose.history(sys.argv[1:])"


def since_2021():
    return pd.read_parquet(harness.TABLES[0]).query("Date >= '2021'")


def multiplied(table, times, path):
    """The table again and again, under new codes. Returns them."""
    numbers, codes = pd.factorize(table["Ticker"])
    names = [[f"{copy * len(codes) + number:05d}0" for number in range(len(codes))] for copy in range(times)]
    copies = (table.assign(Ticker=pd.Index(own)[numbers]) for own in names)
    pq.write_table(pa.concat_tables(pa.Table.from_pandas(copy, preserve_index=False) for copy in copies), path)
    return [code for own in names for code in own]


def serving_cost(work, request, **settings):
    """Processor time for one request, or for the start where there is none."""
    with serving(**settings) as client:
        server = psutil.Process(client.process.pid)
        before = sum(server.cpu_times()[:2]) if request else 0
        if request:
            request(client)
        return {
            "work": work,
            "seconds": sum(server.cpu_times()[:2]) - before,
            "peak MB": load.megabytes(client.process)[1],
        }


def process_cost(work, command, **settings):
    with subprocess.Popen(command, env=environment(**settings), stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {"work": work, "seconds": usage.ru_utime + usage.ru_stime, "peak MB": usage.ru_maxrss * 1024 / 1e6}


def forecasts(scratch):
    for times in (1, 10):
        tickers = multiplied(pd.read_parquet(load.MARKET), times, path := scratch / "prices.parquet")
        request = partial(load.whole_market, tickers=tickers)
        yield serving_cost(f"forecasts of {len(tickers):,} tickers", request, home=scratch, source=path)


def risk(scratch):
    tickers = multiplied(pd.read_parquet(load.MARKET), 2, path := scratch / "prices.parquet")
    for count in (300, 3000):
        body = {"positions": [{"ticker": code, "value": 1e6} for code in tickers[:count]], "skip_errors": True}

        def request(client, body=body):
            client.post("/v1/risk", json=body).raise_for_status()

        yield serving_cost(f"risk of {count:,} positions", request, home=scratch, source=path)


def history(scratch):
    tickers = multiplied(since_2021(), 4, path := scratch / "prices.parquet")
    for count in (200, 2000):
        command = [sys.executable, "-c", HISTORY, *tickers[:count]]
        yield process_cost(f"a year's history of {count:,} tickers", command, home=scratch, source=path)


def daily_tables(scratch):
    """The market's days are repeated into the past."""
    days = [rows.drop(columns="Date") for _, rows in pd.read_parquet(load.MARKET).groupby("Date")]
    dates = np.busday_offset("2024-12-30", -np.arange(1000), busdaycal=Markets()["KRX"].calendar)
    (folder := scratch / "daily").mkdir()
    for count in (100, 1000):
        for rows, day in zip(cycle(days[::-1] + days), dates[:count]):
            rows.assign(Date=day).to_csv(folder / f"market_{day}.csv", index=False)
        yield serving_cost(f"starting on {count:,} daily tables", None, home=scratch, source=folder)


def training(scratch):
    table = pd.read_parquet(harness.TABLES[0])
    for times in (1, 10):
        multiplied(table, times, path := scratch / "prices.parquet")
        command = [NEXTCLOSE, "train", "--epochs", "0.05"]
        yield process_cost(f"training on {times * len(table):,} rows", command, home=scratch, source=path)


if __name__ == "__main__":
    for part in (forecasts, risk, history, daily_tables, training):
        with tempfile.TemporaryDirectory() as scratch:
            harness.show(part(Path(scratch)), 1)
