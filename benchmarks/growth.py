"""Time and peak memory at one and at ten times the data. Training is a twentieth of an epoch at both sizes."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import data, load
from tests.servers import NEXTCLOSE, environment, serving


def multiplied(table, times, path):
    """The table again and again, under new codes. Returns them."""
    numbers, codes = pd.factorize(table["Ticker"])
    names = [[f"{copy * len(codes) + number:05d}0" for number in range(len(codes))] for copy in range(times)]
    copies = (table.assign(Ticker=pd.Index(own)[numbers]) for own in names)
    pq.write_table(pa.concat_tables(pa.Table.from_pandas(copy, preserve_index=False) for copy in copies), path)
    return [code for own in names for code in own]


def main(scratch):
    rows, path = [], scratch / "prices.parquet"
    for times in (1, 10):
        tickers = multiplied(pd.read_parquet(load.MARKET), times, path)
        with serving(home=scratch, source=path) as client:
            server = psutil.Process(client.process.pid)
            before = sum(server.cpu_times()[:2])
            load.whole_market(client, tickers)
            seconds = sum(server.cpu_times()[:2]) - before
            rows.append(
                {
                    "work": f"serving {len(tickers):,} tickers",
                    "seconds": seconds,
                    "peak MB": load.megabytes(client.process)[1],
                }
            )
    table = pd.read_parquet(data.TABLES[0])
    for times in (1, 12):
        multiplied(table, times, path)
        started = time.perf_counter()
        with subprocess.Popen(
            [NEXTCLOSE, "train", "--epochs", "0.05"],
            env=environment(home=scratch, source=path),
            stdout=subprocess.DEVNULL,
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        rows.append(
            {
                "work": f"training on {times * len(table):,} rows",
                "seconds": time.perf_counter() - started,
                "peak MB": usage.ru_maxrss * 1024 / 1e6,
            }
        )
    data.show(rows, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
