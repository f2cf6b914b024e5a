"""Which job is due, running it under the lock, and writing down how it went.

What is due follows from the clock and the record of runs, so any number of missed runs becomes one.
"""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from nextclose import storage
from nextclose.errors import InvalidRequestError, NextcloseError
from nextclose.forecasting.workspace import Workspace
from nextclose.operations import challengers, cron, gate, recording
from nextclose.operations.status import market_statuses, next_change
from nextclose.records import runs
from nextclose.records.runs import Report

_RETRY_AFTER = timedelta(minutes=30)
_LONGEST_WAIT = timedelta(days=1)  # so that a long holiday does not look like a dead schedule
_NEVER = datetime(2000, 1, 1, tzinfo=UTC)
_log = logging.getLogger(__name__)


class Schedule:
    def __init__(self, workspace: Workspace, rules: gate.Rules = gate.RULES) -> None:
        self._workspace = workspace
        cron.next_time(workspace.settings.train_cron, _NEVER)  # refuses a bad line at once
        self._next_refresh = _NEVER
        self._jobs: dict[str, Callable[[], Report]] = {
            "forecasts": self._forecasts,
            "gate": partial(challengers.judge_challengers, workspace, rules),
            "training": partial(challengers.train_challenger, workspace, rules),
        }

    def once(self) -> list[str]:
        """Runs every job now, and returns the failures."""
        return self._run(list(self._jobs))

    def tick(self) -> list[str]:
        """Runs what is due, and returns the failures."""
        now, database = self._workspace.clock(), self._workspace.database
        is_waiting = now < self._next_refresh <= now + _LONGEST_WAIT  # a longer wait began while the clock ran ahead
        due = [] if is_waiting else ["forecasts", "gate"]
        good, bad = (runs.latest(database, now, succeeded=ending).get("training", _NEVER) for ending in (True, False))
        if cron.next_time(self._workspace.settings.train_cron, good) <= now and now - bad >= 6 * _RETRY_AFTER:
            due.append("training")
        return self._run(due) if due else []

    def forever(self) -> None:
        while True:
            try:
                self.tick()
            except (NextcloseError, OSError) as error:
                _log.error("The schedule will try again in a minute. %s", error)
            time.sleep(60)

    def _run(self, names: list[str]) -> list[str]:
        workspace, promotions = self._workspace, challengers.promotions_of(self._workspace)
        with runs.exclusive(workspace.database, workspace.settings.home):
            storage.sweep(workspace.settings.home)
            before = promotions.waiting()
            failures = [self._recorded(name, self._jobs[name]) for name in names]
            if any(card not in before for card in promotions.waiting()):
                # A new challenger may have its days already.
                failures.append(self._recorded("gate", self._jobs["gate"]))
            return list(filter(None, failures))

    def _recorded(self, name: str, job: Callable[[], Report]) -> str | None:
        database, clock = self._workspace.database, self._workspace.clock
        run = runs.start(database, name, clock())
        try:
            report = job()
        except Exception as error:  # one job's fault must not stop the next
            report = Report(str(error).partition("\n")[0] or repr(error), runs.FAILED)
            if not isinstance(error, NextcloseError | OSError):
                _log.exception("The job %s crashed.", name)
        _log.log(logging.INFO if report.succeeded else logging.ERROR, "%s: %s", name, report.detail)
        runs.finish(database, run, clock(), report)
        return None if report.succeeded else f"{name}: {report.detail}"

    def _forecasts(self) -> Report:
        now = self._workspace.clock()
        self._next_refresh = now + _RETRY_AFTER
        refreshed = recording.refresh(self._workspace)
        if not refreshed.incomplete:
            changes = (next_change(self._workspace, market, now) for market in refreshed.markets)
            self._next_refresh = min(now + _LONGEST_WAIT, *changes)
        elif refreshed.retry_at:
            self._next_refresh = min(self._next_refresh, refreshed.retry_at)
        return Report(refreshed.summary)


def check_health(workspace: Workspace) -> str:
    good = runs.latest(workspace.database, workspace.clock(), succeeded=True).get("forecasts")
    last = runs.last_reports(workspace.database).get("forecasts")
    cause = "" if last is None or last.succeeded else f" {last.detail}"
    # One failed run may be a passing outage. With prices that are days old, it is not.
    has_old_prices = cause and any((each.days_behind or 0) > 1 for each in market_statuses(workspace))
    if good is None or workspace.clock() - good > runs.HEALTHY_WITHIN or has_old_prices:
        when = f"at {good:%Y-%m-%d %H:%M} UTC" if good else "never"
        raise InvalidRequestError(f"The schedule's last good run was {when}.{cause}")
    return f"The last good run was at {good:%Y-%m-%d %H:%M} UTC."
