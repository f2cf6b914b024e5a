"""Scheduled jobs: the lock that lets one run at a time, and the record of each run."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from sqlalchemy import func, select

from nextclose.errors import BusyError
from nextclose.market.clock import CLOCK_SKEW
from nextclose.records.database import Database
from nextclose.records.tables import runs

FAILED = "failed"
HEALTHY_WITHIN = timedelta(days=2)  # of the last good run of the forecasts
_RUN_LOCK = 7_100_002


class Report(NamedTuple):
    detail: str
    blocked_by: str | None = None  # why the job could not do its work. docs/operations.md lists the causes.

    @property
    def succeeded(self) -> bool:
        return self.blocked_by != FAILED


@contextmanager
def exclusive(database: Database, home: Path) -> Iterator[None]:
    """Either lock is let go by the system when its holder dies."""
    taken = BusyError("Another run or promotion is in progress: try again when it ends.", 60)
    try:
        held = FileLock(home / "run.lock").acquire(timeout=0)
    except Timeout as error:
        raise taken from error
    with held:
        if database.engine.dialect.name == "sqlite":
            yield
            return
        # Machines that share a database may not share file locks.
        with database.begin() as connection:
            if not connection.scalar(select(func.pg_try_advisory_xact_lock(_RUN_LOCK))):
                raise taken
            yield


def start(database: Database, job: str, now: datetime) -> int:
    """Call under `exclusive`: a run that is still open then was killed."""
    with database.begin() as connection:
        connection.execute(runs.update().where(runs.c.succeeded.is_(None)).values(succeeded=False, detail="killed"))
        return int(connection.execute(runs.insert().values(job=job, started_at=now).returning(runs.c.id)).scalar_one())


def finish(database: Database, run: int, now: datetime, report: Report) -> None:
    ending = {"finished_at": now, "succeeded": report.succeeded, **report._asdict()}
    with database.begin() as connection:
        connection.execute(runs.update().where(runs.c.id == run).values(ending))


def last_reports(database: Database) -> dict[str, Report]:
    """Of each job's last run that has ended."""
    last = select(func.max(runs.c.id)).where(runs.c.succeeded.is_not(None)).group_by(runs.c.job)
    with database.begin() as connection:
        found = connection.execute(select(runs).where(runs.c.id.in_(last)).order_by(runs.c.job))
        return {run.job: Report(run.detail, run.blocked_by if run.succeeded else FAILED) for run in found}


def latest(database: Database, now: datetime, *, succeeded: bool) -> dict[str, datetime]:
    """When each job's last run with that ending started. Runs made while the clock ran ahead do not count."""
    query = select(runs.c.job, func.max(runs.c.started_at)).group_by(runs.c.job)
    query = query.where(runs.c.succeeded == succeeded, runs.c.started_at <= now + CLOCK_SKEW)
    with database.begin() as connection:
        return dict(connection.execute(query).all())
