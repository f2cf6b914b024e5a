"""Load on a local server, and what it costs the server."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace

import httpx
import numpy as np
import psutil

from benchmarks import harness
from nextclose.market.bars import Bars
from nextclose.market.calendars import Markets
from nextclose.market.clock import utc_now
from nextclose.market.overnight import FUNDS
from nextclose.market.tickers import parse
from nextclose.sources.providers.cache import Metadata, PriceCache
from tests.servers import environment, eventually, free_port, running

MARKET = harness.SHARED / "data/krx_market.parquet"
_WALK = """
local paths, turn = {}, 0
for line in io.lines(os.getenv("PATHS")) do paths[#paths + 1] = line end
request = function() turn = turn + 1; return wrk.format("GET", paths[(turn - 1) % #paths + 1]) end
"""


def wrk(client, paths, scratch, seconds=5, connections=32):
    """Successful requests a second, walking through `paths`."""
    (scratch / "walk.lua").write_text(_WALK)
    (scratch / "paths").write_text("\n".join(paths))
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", scratch / "walk.lua"]
    printed = subprocess.check_output(
        ["wrk", *options, str(client.base_url)], env={**environment(), "PATHS": scratch / "paths"}, text=True
    )
    failed = re.search(r"Non-2xx or 3xx responses: (\d+)", printed)
    return (int(re.search(r"(\d+) requests in", printed)[1]) - (int(failed[1]) if failed else 0)) / seconds


@contextmanager
def rival(name, first, **variables):
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        f"benchmarks.rivals:{name}",
        "--factory",
        "--port",
        str(port),
        "--no-access-log",
    ]
    with (
        running(command, environment() | variables) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        eventually(lambda: client.get(first).is_success)
        yield client
        process.kill()


def whole_market(client, tickers):
    """Seconds, and the tickers that were forecast."""
    started = time.perf_counter()
    replies = [
        client.post("/v1/forecasts", json={"tickers": tickers[start : start + 5000]})
        for start in range(0, len(tickers), 5000)
    ]
    seconds = time.perf_counter() - started
    return seconds, [each["ticker"] for reply in replies for each in reply.json()["forecasts"]]


def megabytes(process):
    """Resident now, and at the peak."""
    with open(f"/proc/{process.pid}/status") as status:
        return psutil.Process(process.pid).memory_info().rss / 1e6, int(
            re.search(r"VmHWM:\s+(\d+)", status.read())[1]
        ) * 1024 / 1e6


def fill_cache(home):
    """The whole market as fresh downloads. Each series is repeated back to the 3,000 rows that Naver gives."""
    now, cache = utc_now(), PriceCache(home / "prices")
    stocks, markets = harness.read_series(MARKET), Markets()
    # In the Korean morning each forecast also reads New York's funds.
    funds = [replace(bars, ticker=parse(code, markets)) for code, bars in zip(FUNDS, stocks, strict=False)]
    for bars in (*stocks, *funds):
        market, mirrored = bars.ticker.market, np.hstack([bars.values[:, ::-1], bars.values] * 5)[:, -3000:]
        dates = np.busday_offset(
            market.last_final_day(now), np.arange(1 - mirrored.shape[1], 1), busdaycal=market.calendar
        )
        metadata = Metadata(fetched_at=now, complete_to=market.last_final_day(now), source="yahoo")
        cache.write(Bars(bars.ticker, dates, mirrored), metadata)
