"""`schedule --once` killed at 20 seeded moments, and run on a full disk, beside a server on the same home.

The full disk is a small tmpfs, so this needs root.
"""

import os
import random
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import pyarrow.parquet as pq
from sqlalchemy import func, select

from benchmarks import alerting, harness
from nextclose.app.brief.courier import Courier
from nextclose.forecasting.settings import Settings
from nextclose.forecasting.workspace import Workspace
from nextclose.market.clock import utc_now
from nextclose.models import bundle
from nextclose.models.registry import Registry
from nextclose.operations import gate
from nextclose.records import decisions, tables
from nextclose.records.database import Database
from tests.prices import market_of
from tests.servers import NEXTCLOSE, environment, running, serving
from tests.standin import StandIn

WATCHED = ["000010", "000020", "000030"]


def main(scratch, home):
    provider = StandIn(scratch)
    provider.prices = market_of(gate.FEWEST_STOCKS, days=250, end=str(date.today() + timedelta(days=5)))
    provider.prices["005930"] = provider.prices["000010"]
    provider.listing = [(code, f"Stock {code}", "KOSPI", 1) for code in provider.prices] + [("AAPL", "Apple", "US", 1)]
    provider.prices["AAPL"] = provider.prices["000010"]
    os.environ |= provider.environment
    once, alerts = [NEXTCLOSE, "schedule", "--once"], alerting.open_market(provider, scratch)
    settings = environment(home=home, watchlist=",".join(WATCHED), **alerts)
    database, chance, rows = Database(None, home), random.Random(0), []

    def start_afresh():
        """Each run has everything to do: to download, to record and to train."""
        for folder in ("prices", "models"):
            shutil.rmtree(home / folder, ignore_errors=True)
        with database.engine.begin() as connection:
            for table in (tables.forecasts, tables.anchors, tables.baselines, tables.outcomes, tables.decisions):
                table.drop(connection)
                table.create(connection)

    def check(event, complete):
        assert client.get("/v1/forecast?ticker=SAMPLE:SP500").is_success
        assert client.get("/v1/track-record?ticker=000010").is_success
        folders = list(home.glob("models/*/[0-9]*"))
        assert len([bundle.load(folder) for folder in folders]) == len(Registry(home).catalogue.stored())
        prices = [pq.read_table(path, page_checksum_verification=True) for path in home.glob("prices/*.parquet")]
        with database.begin() as connection:
            recorded = connection.scalar(select(func.count()).select_from(tables.forecasts))
        assert recorded in ((0, whole) if whole else range(27, 31))
        # The first challenger is judged at once, and pruned if it is rejected.
        assert not complete or (recorded == (whole or recorded) and len(decisions.history(database)) == 1)
        rows.append({"after": event, "price files": len(prices), "forecast rows": recorded, "models": len(folders)})
        return recorded

    def killed_at(moment):
        with running(once, settings) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(moment)
            process.kill()
        return process.returncode < 0

    def succeed(event):
        started = time.monotonic()
        subprocess.run(once, env=settings, check=True, capture_output=True)
        return time.monotonic() - started, check(event, complete=True)

    with serving(home=home) as client:
        whole = None
        seconds, whole = succeed("a whole run")
        # Each kill falls on what the earlier ones left, and every fifth is followed by a whole run.
        for turn in range(20):
            if turn % 5 == 0:
                start_afresh()
            moment = seconds * (turn % 5 + chance.random()) / 5
            while not killed_at(moment):  # it was done by then, so try a little earlier
                start_afresh()
                moment *= 0.8
            check(f"SIGKILL at {moment:.1f} s", complete=False)
            if turn % 5 == 4:
                succeed("the next run")
        for spare in (0, 600_000):  # with nothing to spare, and with too little for a model
            start_afresh()
            with open(home / "filler", "wb") as filler:
                os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(home).free - spare)
            done = subprocess.run(once, env=settings, capture_output=True, text=True)
            assert done.returncode == 1
            assert "Traceback" not in done.stderr, done.stderr
            print(done.stderr.splitlines()[-1])
            check(f"a disk with {spare:,} bytes free", complete=False)
            (home / "filler").unlink()
            succeed("the next run")
    harness.show(rows)
    assert list(alerting.alerts_received(provider).values()) == [1] * alerting.MESSAGES
    killed_while_sending(provider, scratch / "sending", alerts, chance)


def killed_while_sending(provider, home, alerts, chance):
    """A message may come twice only if its sender died between the messenger's taking it and the note of that."""
    provider.messages.clear()
    kills = 0
    while kills < 5 and len(provider.messages) < alerting.MESSAGES - kills - 1:
        before = len(provider.messages)
        with running([NEXTCLOSE, "schedule"], environment(home=home, watchlist=alerting.COINS[0], **alerts)) as process:
            while len(provider.messages) == before:
                time.sleep(0.002)
            time.sleep(0.05 * chance.random())
            process.kill()
        kills += 1
    with Workspace(Settings(home=home, **alerts), lambda: utc_now() + timedelta(minutes=5)) as workspace:
        Courier(workspace).tick()
    received = alerting.alerts_received(provider)
    assert len(received) == alerting.MESSAGES
    assert received.total() <= alerting.MESSAGES + kills
    print(f"Killed {kills} times while sending: no alert was lost, and {received.total() - len(received)} came twice.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as home:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=30m", "tmpfs", home], check=True)
        try:
            main(Path(scratch), Path(home))
        finally:
            subprocess.run(["umount", "--lazy", home], check=True)
