"""Seconds for each feature through each interface, for one stock and for many, on a new server or in a new process.

The prices are the whole Korean market. Each cell has the first call, and then the median of three with other stocks.
Usage: python -m benchmarks.interfaces [http] [mcp] [library] [command] [page]
"""

import json
import os
import shutil
import subprocess
import sys
import time
import warnings
from itertools import count, cycle, islice
from statistics import median

import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks import harness, load
from nextclose import Engine
from tests.servers import NEXTCLOSE, environment, serving

SCRATCH = harness.scratch()
SETTINGS = {
    "home": SCRATCH,
    "source": os.pathsep.join([str(load.MARKET), str(harness.SHARED / "data/krx_listing.csv")]),
}
_closes = pd.read_parquet(load.MARKET).query("Volume > 0").groupby("Ticker", observed=True).size()
TICKERS, TURNS = list(_closes.index[_closes == _closes.max()]), count()


def held(tickers):
    return [{"ticker": each, "shares": 10} for each in tickers]


def file_of(tickers):
    pd.DataFrame(held(tickers)).to_csv(path := SCRATCH / "holdings.csv", index=False)
    return path


def timed(interface, features):
    """Each feature is (name, sizes, a function of so many tickers)."""
    for feature, sizes, call in features:
        for size in sizes:
            seconds = []
            for _ in range(4):
                start = next(TURNS) * 37 % (len(TICKERS) - size + 1)
                started = time.perf_counter()
                call(TICKERS[start : start + size])
                seconds.append(time.perf_counter() - started)
            yield {
                "through": interface,
                "feature": feature,
                "stocks": size,
                "first": seconds[0],
                "later": median(seconds[1:]),
            }


def http():
    with serving(**SETTINGS) as client:

        def get(path, **query):
            client.get(f"/v1/{path}", params=query).raise_for_status()

        def post(path, **body):
            client.post(f"/v1/{path}", json=body).raise_for_status()

        yield from timed(
            "HTTP",
            [
                ("search", [1], lambda own: get("tickers", q="삼성" + own[0][-2])),
                ("forecast", [1, 2000], lambda own: post("forecasts", tickers=own)),
                ("explained", [1, 2000], lambda own: post("forecasts", tickers=own, explain=True, ticks=True)),
                ("spreadsheet", [10, 500], lambda own: get("forecasts", tickers=",".join(own), format="csv")),
                ("stop", [1, 100], lambda own: post("forecasts", tickers=own, stop_chance=0.1)),
                ("replay", [1], lambda own: get("forecast/history", ticker=own[0], step=10)),
                ("size", [1, 100], lambda own: post("size", ticker=own[0], loss=1e9, positions=held(own[1:]))),
                ("risk", [10, 1000], lambda own: post("risk", positions=held(own))),
                ("what-if", [10, 1000], lambda own: post("risk", positions=held(own), given={own[0]: -0.05})),
                ("past risk", [10, 100], lambda own: post("risk/history", positions=held(own))),
            ],
        )


def mcp():
    with serving(**SETTINGS) as client:

        def tool(name, **arguments):
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
            reply = client.post("/mcp", json=body, headers={"Accept": "application/json, text/event-stream"})
            assert not reply.json()["result"].get("isError"), reply.text

        yield from timed(
            "MCP",
            [
                *(
                    (name, [1], lambda own, name=name: tool(name, ticker=own[0]))
                    for name in ("forecast", "stop", "record")
                ),
                ("size", [1], lambda own: tool("size", ticker=own[0], loss=1e6)),
                ("risk", [10, 200], lambda own: tool("risk", positions=held(own))),
            ],
        )


def library():
    warnings.simplefilter("ignore")
    with Engine(**SETTINGS) as engine:
        yield from timed(
            "library",
            [
                ("forecast", [1, 2000], lambda own: engine.forecast(own).to_frame()),
                ("stop", [1, 100], lambda own: [each.stop(0.1) for each in engine.forecast(own).values()]),
                ("history", [1, 200], engine.history),
                ("risk", [10, 1000], lambda own: engine.risk(held(own))),
                ("past risk", [10, 100], lambda own: engine.risk_history(held(own))),
                ("covariance", [10, 1000], engine.covariance),
                ("simulate", [10, 1000], engine.simulate),
                ("backtest", [1, 100], lambda own: engine.backtest(own, start="2024-06-03")),
            ],
        )
    # The market's table has 300 days of each stock, and GARCH is fitted anew each month for one so young.
    with Engine(SCRATCH, harness.TABLES[0]) as engine:
        old = cycle(pd.read_parquet(harness.TABLES[0]).query("Date.dt.year == 2019")["Ticker"].unique())

        def backtest(own):
            engine.backtest(list(islice(old, len(own))), start="2024-06-03")

        yield from timed("library", [("backtest, with years of prices", [1, 100], backtest)])


def command():
    def run(*arguments):
        subprocess.run([NEXTCLOSE, *arguments], env=environment(**SETTINGS), check=True, capture_output=True)

    yield from timed(
        "command",
        [
            ("--help", [1], lambda own: run("--help")),
            ("forecast", [1, 2000], lambda own: run("forecast", *own)),
            ("risk", [10, 1000], lambda own: run("risk", file_of(own))),
            ("brief", [10, 1000], lambda own: run("brief", file_of(own))),
            ("history", [1, 200], lambda own: run("history", *own)),
        ],
    )


def page():
    with serving(**SETTINGS) as client, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def visit(address, shown, tickers=()):
            stocks = [{"ticker": each, "name": each, "lots": [{"shares": 10}]} for each in tickers]
            tab = browser.new_page()
            tab.add_init_script(f"localStorage['nextclose.list'] = '{json.dumps({'stocks': stocks, 'edits': []})}'")
            tab.goto(f"{client.base_url}/?{address}")
            tab.wait_for_selector(shown)
            tab.close()

        yield from timed(
            "page",
            [
                ("stock", [1], lambda own: visit(f"ticker={own[0]}", "#hits")),
                ("my stocks", [10, 1000], lambda own: visit("view=watchlist", "#risk", own)),
                ("screener", [2000], lambda own: visit("view=screener&universe=mine", "#results table", own)),
            ],
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("http", "mcp", "library", "command", "page"):
        harness.show(globals()[part]())
