"""Messages that wait to be sent. Every process that shares the database may post and deliver them."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.dialects import postgresql, sqlite

from nextclose.market.clock import Clock
from nextclose.records.database import Database
from nextclose.records.tables import messages

REMEMBERED = timedelta(days=30)  # after which the same key makes a new message
# A claim outlasts any one send, so that no other process starts it meanwhile.
_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(minutes=2), timedelta(minutes=30)
_OVER = {"due_at": None, "title": "", "body": ""}  # the amounts in it are not kept


class Message(NamedTuple):
    title: str
    body: str


class Outbox:
    def __init__(self, database: Database, clock: Clock, recipients: int) -> None:
        self._database, self._clock, self._recipients = database, clock, recipients

    def has(self, key: str) -> bool:
        with self._database.begin() as connection:
            return connection.execute(select(messages.c.key).where(messages.c.key == key).limit(1)).first() is not None

    def post(self, key: str, message: Message, expires_at: datetime) -> None:
        """Does nothing if that key has been posted."""
        insert = sqlite.insert if self._database.engine.dialect.name == "sqlite" else postgresql.insert
        row = {"key": key, "attempts": 0, "due_at": self._clock(), "expires_at": expires_at, **message._asdict()}
        rows = [row | {"recipient": place} for place in range(self._recipients)]
        with self._database.begin() as connection:
            connection.execute(insert(messages).values(rows).on_conflict_do_nothing())

    def deliver(self, send: Callable[[int, Message], bool]) -> None:
        """Tries each that is due. One that fails waits twice as long each time, until it expires."""
        now, column = self._clock(), messages.c
        with self._database.begin() as connection:
            connection.execute(messages.delete().where(column.expires_at < now - REMEMBERED))
            connection.execute(
                messages.update().where(column.due_at.is_not(None), column.expires_at < now).values(_OVER)
            )
            waiting = select(messages).where(column.due_at <= now, column.recipient < self._recipients)
            due = connection.execute(waiting.order_by(column.due_at)).all()
        for row in due:
            own = messages.update().where(column.key == row.key, column.recipient == row.recipient)
            pause = min(_FIRST_PAUSE * 2 ** min(row.attempts, 10), _LONGEST_PAUSE)
            claim = own.where(column.attempts == row.attempts, column.due_at.is_not(None))
            with self._database.begin() as connection:
                is_mine = connection.execute(
                    claim.values(attempts=row.attempts + 1, due_at=self._clock() + pause)
                ).rowcount
            if is_mine and send(row.recipient, Message(row.title, row.body)):
                with self._database.begin() as connection:
                    connection.execute(own.values(_OVER))
