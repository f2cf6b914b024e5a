"""Which job is due, running it under the lock, and writing down how it went.

What is due follows from the clock and the record of runs, so any number of missed runs becomes one.
"""

import logging
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.blocking import BlockingScheduler
from apscheduler.triggers.cron import CronTrigger

from nextclose import storage
from nextclose.app.schedule import closes
from nextclose.app.schedule.challenger import train_challenger
from nextclose.app.workspace import Workspace
from nextclose.records import runs
from nextclose.refusals import InvalidRequest, Refusal, TooLittleHistory, UnknownModel
from nextclose.training import gate
from nextclose.training.promotion import Promotions

MOST_WAITING = 3
HEALTHY_WITHIN = timedelta(days=2)
_RETRY_AFTER = timedelta(minutes=30)
_NEVER = datetime(2000, 1, 1, tzinfo=UTC)
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat", "sun")
_log = logging.getLogger(__name__)


class Schedule:
    def __init__(self, workspace: Workspace, rules: gate.Rules = gate.RULES) -> None:
        self._workspace, self._rules = workspace, rules
        self._cron = cron(workspace.settings.train_cron)
        self._next_refresh = _NEVER
        self._jobs = {"forecasts": self._forecasts, "gate": self._gate, "training": self._training}

    def once(self) -> list[str]:
        """Runs every job now, and returns the failures."""
        return self._run(list(self._jobs))

    def tick(self) -> list[str]:
        """Runs what is due, and returns the failures."""
        now, database = self._workspace.clock(), self._workspace.database
        due = ["forecasts", "gate"] if now >= self._next_refresh else []
        good, bad = (runs.latest(database, succeeded=ending).get("training", _NEVER) for ending in (True, False))
        if self._cron.get_next_fire_time(None, good + timedelta(seconds=1)) <= now and now - bad >= 6 * _RETRY_AFTER:
            due.append("training")
        return self._run(due) if due else []

    def forever(self) -> None:
        def tick() -> None:
            try:
                self.tick()
            except (Refusal, OSError) as error:
                _log.error("The schedule will try again in a minute. %s", error)

        logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it warns of each tick that a long job overlaps
        scheduler = BlockingScheduler()
        scheduler.add_job(
            tick, "interval", minutes=1, next_run_time=datetime.now(UTC), coalesce=True, misfire_grace_time=None
        )
        try:
            scheduler.start()
        finally:
            scheduler.shutdown(wait=False)

    def _run(self, names: list[str]) -> list[str]:
        workspace = self._workspace
        with runs.exclusive(workspace.database, workspace.settings.home):
            storage.sweep(workspace.settings.home)
            return [failure for name in names if (failure := self._recorded(name, self._jobs[name]))]

    def _recorded(self, name: str, job: Callable[[], str]) -> str | None:
        database, clock = self._workspace.database, self._workspace.clock
        run = runs.start(database, name, clock())
        try:
            succeeded, detail = True, job()
        except Exception as error:  # one job's fault must not stop the next
            succeeded, detail = False, str(error).partition("\n")[0] or repr(error)
            if not isinstance(error, Refusal | OSError):
                _log.exception("The job %s crashed.", name)
        _log.log(logging.INFO if succeeded else logging.ERROR, "%s: %s", name, detail)
        runs.finish(database, run, clock(), succeeded, detail)
        return None if succeeded else f"{name}: {detail}"

    def _promotions(self) -> Promotions:
        workspace = self._workspace
        return Promotions(workspace.registry, workspace.database, workspace.source, workspace.clock, self._rules)

    def _forecasts(self) -> str:
        now = self._workspace.clock()
        self._next_refresh = now + _RETRY_AFTER
        refreshed = closes.refresh(self._workspace)
        if not refreshed.incomplete:
            # At least daily, so that a long holiday does not look like a dead schedule.
            self._next_refresh = min(now + timedelta(days=1), *(market.next_final(now) for market in refreshed.markets))
        return refreshed.summary

    def _gate(self) -> str:
        promotions, said = self._promotions(), []
        for card in promotions.waiting():
            try:
                decision = promotions.consider(card)
                said.append(f"{card.version} {'promoted' if decision.promoted else 'rejected'} ({decision.reason})")
            except TooLittleHistory:
                said.append(f"{card.version} waits")
            except UnknownModel as refusal:
                promotions.reject(card, refusal.detail)
                said.append(f"{card.version} rejected ({refusal})")
        promotions.prune()
        return ", ".join(said) or "no challenger"

    def _training(self) -> str:
        if len(self._promotions().waiting()) >= MOST_WAITING:
            return f"skipped: {MOST_WAITING} challengers are waiting to be judged"
        return train_challenger(self._workspace)


def cron(line: str) -> CronTrigger:
    try:
        minute, hour, day, month, weekday = line.split()
        # APScheduler counts weekdays from Monday, and cron from Sunday.
        weekday = re.sub(r"(\d)-(\d)", lambda span: ",".join(map(str, range(int(span[1]), int(span[2]) + 1))), weekday)
        weekday = re.sub(r"\d", lambda number: _WEEKDAYS[int(number[0])], weekday)
        trigger = CronTrigger.from_crontab(f"{minute} {hour} {day} {month} {weekday}")
        if "/" in weekday or trigger.get_next_fire_time(None, _NEVER) is None:
            raise ValueError(line)
    except (ValueError, IndexError) as error:
        raise InvalidRequest(
            f"NEXTCLOSE_TRAIN_CRON is {line!r}: give five cron fields, such as '0 3 * * sun'."
        ) from error
    return trigger


def check_health(workspace: Workspace) -> str:
    last = runs.latest(workspace.database, succeeded=True).get("forecasts")
    if last is None or workspace.clock() - last > HEALTHY_WITHIN:
        raise InvalidRequest(
            f"The schedule's last good run was {f'at {last:%Y-%m-%d %H:%M} UTC' if last else 'never'}."
        )
    return f"The last good run was at {last:%Y-%m-%d %H:%M} UTC."
