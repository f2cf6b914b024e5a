"""Twenty minutes of mixed requests, promotions and alerts, then an overload. Run it while Seoul trades."""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pandas as pd

from benchmarks import alerting, harness, load
from nextclose.market.clock import utc_now
from nextclose.records import decisions
from nextclose.records.database import Database
from tests.prices import walk
from tests.servers import NEXTCLOSE, environment, running, serving
from tests.standin import StandIn
from tests.stored import NEWEST_STARTER, copy_model


def main(scratch, minutes):
    os.environ |= (provider := StandIn(scratch)).environment
    load.fill_cache(scratch)
    chance, upload, database = random.Random(0), walk().to_csv(), Database(None, scratch)
    closes = pd.read_parquet(load.MARKET).groupby("Ticker", observed=True)["Close"].last()
    settings = environment(home=scratch, watchlist="005930", **alerting.open_market(provider, scratch, closes))
    with serving(home=scratch) as client, running([NEXTCLOSE, "schedule"], settings) as schedule:
        _, tickers = load.whole_market(client, list(pd.read_parquet(load.MARKET)["Ticker"].unique()))
        day = client.get(f"/v1/prices?ticker={tickers[0]}&days=30").json()["prices"][0]["date"]

        def get(path, **more):
            return client.get(path, params={"ticker": chance.choice(tickers), **more})

        def live():
            reply = get("/v1/forecast", live=True, explain=True, ticks=True, stop_chance=0.1)
            statuses["from a quote"] += bool(reply.json().get("live"))
            return reply

        def assistant():
            call = {"name": "forecast", "arguments": {"ticker": chance.choice(tickers)}}
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            return client.post("/mcp", json=body, headers={"Accept": "application/json, text/event-stream"})

        mix = {
            lambda: get("/v1/forecast", horizon=chance.randint(1, 10)): 50,
            live: 15,
            assistant: 5,
            lambda: get("/v1/forecast", as_of=day, format="csv"): 8,
            lambda: get("/v1/forecast", model="garch"): 1,
            lambda: get("/v1/prices", days=250): 8,
            lambda: get("/v1/track-record"): 5,
            lambda: client.get("/metrics"): 2,
            lambda: get("/v1/forecast/history", step=1): 0.5,
            lambda: client.post(
                "/v1/risk",
                json={
                    "positions": [{"ticker": each, "shares": 1} for each in chance.sample(tickers, 20)],
                    "skip_errors": True,
                },
            ): 0.5,
            lambda: client.post(
                "/v1/forecasts", json={"tickers": chance.sample(tickers, 50), "horizon": chance.randint(1, 10)}
            ): 4,
            lambda: client.post("/v1/forecast/file", files={"file": ("mine.csv", upload)}): 2,
        }
        statuses = Counter()
        for minute in range(1, minutes + 1):
            end = time.monotonic() + 60
            version = copy_model(NEWEST_STARTER, scratch, "promoted")
            decisions.record(database, decisions.Decision(version, "", utc_now(), True, "forced", []))
            statuses[
                client.post("/v1/forecasts", json={"tickers": tickers, "horizon": minute % 10 + 1}).status_code
            ] += 1
            while time.monotonic() < end:
                reply = chance.choices(list(mix), list(mix.values()))[0]()
                statuses[reply.status_code] += 1
                if reply.is_error:
                    print(f"{reply.url.path}?{reply.url.query.decode()}: {reply.json()['detail']}")
                time.sleep(0.04)
            assert client.get("/readyz").json()["model"] == version
            served, scheduled = (load.megabytes(each)[0] for each in (client.process, schedule))
            print(f"Minute {minute}: the server holds {served:.0f} MB, and the schedule {scheduled:.0f}.")
        print(f"Statuses: {dict(statuses)}.")
        assert list(alerting.alerts_received(provider).values()) == [1] * alerting.MESSAGES

        def flood(horizon):
            with httpx.Client(base_url=client.base_url, timeout=120, trust_env=False) as own:
                reply = own.post(
                    "/v1/forecasts", json={"tickers": [f"A{code}" for code in tickers], "horizon": horizon % 10 + 1}
                )
            return {"status": reply.status_code, "seconds": reply.elapsed.total_seconds()}

        with ThreadPoolExecutor(30) as pool:
            harness.show(
                pd.DataFrame(pool.map(flood, range(30)))
                .groupby("status")["seconds"]
                .agg(["count", "median", "max"])
                .reset_index()
            )
        print(f"Afterwards: {get('/v1/forecast').status_code}. Peak: {load.megabytes(client.process)[1]:.0f} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 20)
