"""Scheduled jobs: the lock that lets one run at a time, and the record of each run."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import func, select

from nextclose.records.database import Database
from nextclose.records.tables import runs
from nextclose.refusals import Busy

_RUN_LOCK = 7_100_002


@contextmanager
def exclusive(database: Database, home: Path) -> Iterator[None]:
    """Either lock is let go by the system when its holder dies."""
    taken = Busy("Another run or promotion is in progress: try again when it ends.", 60)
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


def finish(database: Database, run: int, now: datetime, succeeded: bool, detail: str) -> None:
    with database.begin() as connection:
        connection.execute(
            runs.update().where(runs.c.id == run).values(finished_at=now, succeeded=succeeded, detail=detail)
        )


def latest(database: Database, *, succeeded: bool) -> dict[str, datetime]:
    """When each job's last run with that ending started."""
    query = select(runs.c.job, func.max(runs.c.started_at)).where(runs.c.succeeded == succeeded).group_by(runs.c.job)
    with database.begin() as connection:
        return dict(connection.execute(query).all())
