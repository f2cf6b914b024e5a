"""Two replicas of two workers on one database and one folder. Set NEXTCLOSE_DATABASE_URL to an empty PostgreSQL."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date, timedelta

import numpy as np
import pandas as pd
import psutil

from benchmarks import alerting, harness
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.market.overnight import FUNDS
from nextclose.operations.recording import refresh
from tests.prices import market_of, walk
from tests.servers import NEXTCLOSE, environment, eventually, running, serving
from tests.standin import StandIn
from tests.stored import NEWEST_STARTER, copy_model


def agree(replies):
    """Whether each ticker's forecasts are the same, give or take the last digit."""
    firsts = {}
    for ticker, text in replies:
        body = json.loads(text)
        rows = pd.DataFrame(body.pop("forecast")).set_index("date")
        first, first_rows = firsts.setdefault(ticker, (body, rows))
        if body != first or not np.allclose(rows, first_rows, rtol=1.1e-5, atol=0.0011):
            return False
    return True


def main(home):
    provider = StandIn(home)
    stocks = market_of(5, end=(end := str(date.today() + timedelta(days=5))))
    provider.prices = stocks | {code: walk(code, end=end) for code in FUNDS}  # which a morning forecast reads
    os.environ |= provider.environment
    settings = {"home": home, "database_url": os.environ["NEXTCLOSE_DATABASE_URL"]}

    def replies(clients, path):
        """For each ticker, the different bodies that twenty fresh connections get."""
        asked = [(clients[turn % len(clients)], ticker) for ticker in stocks for turn in range(20)]

        def ask(pair):
            reply = pair[0].get(path, params={"ticker": pair[1]}, headers={"Connection": "close"})
            return pair[1], reply.raise_for_status().text

        with ThreadPoolExecutor(20) as pool:
            return set(pool.map(ask, asked))

    with serving("--workers", "2", **settings) as first, serving("--workers", "2", **settings) as second:
        assert agree(replies([first, second], "/v1/forecast"))
        assert {provider.requests[code] for code in stocks} == {3}, provider.requests  # one a provider
        print("100 requests for 5 cold tickers: 5 downloads, and one answer for each ticker.")

        version = copy_model(NEWEST_STARTER, home, "next")
        subprocess.run([NEXTCLOSE, "models", "promote", "next", "--force"], env=environment(**settings), check=True)
        eventually(lambda: all(version in body for _, body in replies([first, second], "/v1/forecast")))
        with Workspace(Settings(watchlist=list(stocks), **settings)) as workspace:
            print(refresh(workspace).summary)
        before = [replies([first, second], path) for path in ("/v1/forecast", "/v1/track-record")]

        for process in [(doomed := psutil.Process(first.process.pid)), *doomed.children(recursive=True)]:
            process.kill()
        assert agree(replies([second], "/v1/forecast") | before[0])
        assert replies([second], "/v1/track-record") == before[1]
        assert {provider.requests[code] for code in stocks} == {3}, provider.requests  # one a provider
        print("With one replica killed, the other gives the same forecasts, model and track record.")
        alerts(provider, home, settings, second)


def alerts(provider, home, settings, client):
    variables = environment(**settings, **alerting.open_market(provider, home), watchlist=alerting.COINS[0])
    with ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(running([NEXTCLOSE, "schedule"], variables))
        assert eventually(
            lambda: client.get("/v1/forecast", params={"ticker": alerting.COINS[0], "live": True}).json()["live"]
        )
        eventually(lambda: len(alerting.alerts_received(provider)) == alerting.MESSAGES)
        time.sleep(70)  # for each to look again
    assert set(alerting.alerts_received(provider).values()) == {1}
    print(f"Three schedules sent each of {alerting.MESSAGES} alerts once.")


if __name__ == "__main__":
    main(harness.scratch())
