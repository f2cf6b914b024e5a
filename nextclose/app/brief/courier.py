"""When briefs and alerts are due. It runs beside the schedule's jobs, so that neither holds up the other."""

import logging
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial

from nextclose.app.brief import writing
from nextclose.app.brief.loss_alert import LIVE, StartOfDay, lacks_quotes
from nextclose.app.brief.messenger import Messenger
from nextclose.app.brief.stop_alerts import StopAlerts
from nextclose.app.brief.summary import brief_of
from nextclose.app.brief.watched import Watched
from nextclose.errors import NextcloseError
from nextclose.forecasting.workspace import Workspace
from nextclose.market.calendars import Market
from nextclose.market.prices import Prices
from nextclose.market.tickers import symbol
from nextclose.records import runs
from nextclose.records.database import DatabaseUnavailableError
from nextclose.records.outbox import Message, Outbox
from nextclose.sources import bulk
from nextclose.storage import signature
from nextclose.words import Words

_BEFORE_THE_OPEN = timedelta(minutes=30)
_LAST_CALL = timedelta(minutes=10)  # before the open. Until then, a brief waits for late prices.
_STILL_NEWS = timedelta(hours=3)
_AFTER_THE_BELL = timedelta(minutes=25)  # for the closing auction, and quotes that lag
_LONG_OUTAGE = timedelta(minutes=30)
_log = logging.getLogger(__name__)


class Courier:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._say = workspace, Words(workspace.settings.lang)
        self._messenger = Messenger(workspace.settings.notify)
        self._started_at = workspace.clock()
        self._read_at: tuple[object, date] | None = None
        self._watched: Watched
        self._markets: set[Market] = set()
        self._stops = StopAlerts()
        self._start: StartOfDay | None = None
        self._unquoted_since: datetime | None = None
        self._told_of_the_database: set[int] = set()

    def forever(self) -> None:
        while True:
            self.tick()
            time.sleep(60)

    def tick(self) -> None:
        try:
            outbox = Outbox(self._workspace.database, self._workspace.clock, len(self._messenger))
            for post in (self._post_failures, self._post_of_the_watched):
                self._guarded(outbox, partial(post, outbox))
            outbox.deliver(self._messenger.send)
            self._told_of_the_database.clear()
        except DatabaseUnavailableError as refusal:
            # With no outbox, only this process remembers that it has said so.
            message = Message(self._say("failedTitle"), writing.inert(refusal.detail))
            untold = set(range(len(self._messenger))) - self._told_of_the_database
            self._told_of_the_database |= {each for each in untold if self._messenger.send(each, message)}
        except Exception:
            _log.exception("Messages could not be sent.")

    def _guarded(self, outbox: Outbox, post: Callable[[], None]) -> None:
        """Silence would look like a calm day, so whatever stops the messages is itself one."""
        try:
            post()
        except DatabaseUnavailableError:
            raise
        except Exception as error:
            known, now = isinstance(error, NextcloseError) and error, self._workspace.clock()
            cause = self._say.problem(known.code, known.detail, known.values) if known else repr(error)
            if not outbox.has(key := f"no brief {now:%F} {known.code if known else 'crash'}"):
                _log.error("No brief or alert can be made. %s", error, exc_info=not known)
                outbox.post(key, Message(self._say("noBriefTitle"), writing.inert(cause)), now + _STILL_NEWS)

    def _post_failures(self, outbox: Outbox) -> None:
        """Once for each spell of failures, and at most once a day for a job that fails on and off."""
        database, now = self._workspace.database, self._workspace.clock()
        good = runs.latest(database, now, succeeded=True)
        for job, report in runs.last_reports(database).items():
            if not report.succeeded:
                body = self._say("jobFailed", job=job, detail=writing.inert(report.detail))
                key = f"failed {job} {good[job].date() if job in good else 'always'}"
                outbox.post(key, Message(self._say("failedTitle"), body), now + timedelta(days=1))
        # A job that hangs never reports. The time for which this process was stopped does not count.
        if (last := good.get("forecasts")) and now - max(last, self._started_at) > runs.HEALTHY_WITHIN:
            stalled = Message(self._say("failedTitle"), self._say("stalled", day=last.date()))
            outbox.post(f"failed forecasts {last.date()}", stalled, now + timedelta(days=1))

    def _post_of_the_watched(self, outbox: Outbox) -> None:
        self._read_the_watched()
        now, open_days = self._workspace.clock(), set[date]()
        # A coin or a currency opens at midnight, which is worth a brief only if nothing else is held.
        exchanges = {market for market in self._markets if market.opens_after} or self._markets
        for market in exchanges:
            opens = market.opens(market.on_or_before(market.day_of(now + _BEFORE_THE_OPEN)))
            if opens - _BEFORE_THE_OPEN <= now < opens + _STILL_NEWS:
                self._guarded(outbox, partial(self._post_brief, outbox, opens))
        for market in self._markets:
            session = market.session(day := market.on_or_before(market.day_of(now)))
            if session and session[0] <= now < session[1] + _AFTER_THE_BELL:
                open_days.add(day)
        if open_days and self._watched.holdings:
            self._post_alerts(outbox, max(open_days))
        else:
            self._unquoted_since = None

    def _post_brief(self, outbox: Outbox, opens: datetime) -> None:
        if outbox.has(key := f"brief {opens.timestamp():.0f}"):
            return
        can_wait = self._workspace.clock() < opens - _LAST_CALL
        try:
            brief = brief_of(self._watched, self._say)
        except NextcloseError as refusal:
            if can_wait and refusal.retry_after:
                return
            raise
        if not (can_wait and brief.may_improve):
            outbox.post(key, brief.message, opens + _STILL_NEWS)

    def _post_alerts(self, outbox: Outbox, day: date) -> None:
        watched, now = self._watched, self._workspace.clock()
        answers, expires_at = watched.forecasts(watched.tickers, LIVE), now + _STILL_NEWS
        self._unquoted_since = (self._unquoted_since or now) if lacks_quotes(answers) else None
        if self._unquoted_since and now - self._unquoted_since >= _LONG_OUTAGE:
            outbox.post(f"no quotes {day}", Message(self._say("noQuotesTitle"), self._say("noQuotes")), expires_at)
        for key, message in self._stops.reached(watched, answers, self._say):
            outbox.post(key, message, expires_at)
        if not (held := watched.held) or outbox.has(key := f"loss {day}"):
            return
        if not (self._start and self._start.day == day and self._start.is_whole):
            self._start = StartOfDay.of(watched, held, day)
        if self._start.risk.dates[0] == day and (alert := self._start.loss_passed(watched, self._say)):
            outbox.post(key, alert, expires_at)

    def _read_the_watched(self) -> None:
        """Again each day, and when its file changes."""
        workspace, file = self._workspace, self._workspace.settings.holdings
        if (moment := (file and signature(file), workspace.clock().date())) == self._read_at:
            return
        self._watched, self._start, self._unquoted_since = Watched.of(workspace, file), None, None
        self._stops.follow(self._watched)
        self._markets = {
            self._market_of(*loaded)
            for loaded in bulk.load_once(workspace.source, self._watched.tickers, None, whole=False)
        } or {workspace.markets["KRX"]}
        self._read_at = None if self._watched.unlisted else moment

    def _market_of(self, text: str, loaded: Prices | NextcloseError) -> Market:
        """With no prices it is the one that its code suggests, so that a brief comes to say so."""
        ticker = loaded.bars.ticker if isinstance(loaded, Prices) else symbol(text.upper(), self._workspace.markets)
        return ticker.market if ticker else self._workspace.markets["KRX"]
