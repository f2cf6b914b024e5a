"""The gate's decisions. The promotions among them, less those rolled back, say who serves."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select

from nextclose.errors import InvalidRequestError
from nextclose.records.database import Database
from nextclose.records.tables import decisions

ROLLBACK_DEPTH = 5  # the serving version and the ones before it that are kept to go back to


@dataclass(frozen=True)
class Decision:
    version: str
    champion: str
    decided_at: datetime
    promoted: bool
    reason: str
    figures: list[dict[str, Any]]
    ended_at: datetime | None = None  # when the promotion was rolled back, or its version pruned
    rolled_back: bool = False

    @property
    def verdict(self) -> str:
        return "rolled back" if self.rolled_back else "promoted" if self.promoted else "rejected"


def record(database: Database, decision: Decision) -> None:
    with database.begin() as connection:
        connection.execute(decisions.insert().values(asdict(decision)))


def history(database: Database) -> list[Decision]:
    """Oldest first."""
    columns = [column for column in decisions.c if column.name != "id"]
    with database.begin() as connection:
        return [Decision(**row) for row in connection.execute(select(*columns).order_by(decisions.c.id)).mappings()]


def promoted(database: Database) -> list[str]:
    """The standing promotions, newest first."""
    with database.begin() as connection:
        return list(connection.scalars(select(decisions.c.version).where(*_STANDING).order_by(decisions.c.id.desc())))


def roll_back(database: Database, now: datetime) -> str:
    """Undoes the newest standing promotion, and returns its version."""
    standing = promoted(database)
    if not standing:
        raise InvalidRequestError("Nothing has been promoted: the starter is serving.")
    end(database, standing[0], now, rolled_back=True)
    return standing[0]


def end(database: Database, version: str, now: datetime, rolled_back: bool = False) -> None:
    standing = decisions.update().where(decisions.c.version == version, *_STANDING)
    with database.begin() as connection:
        connection.execute(standing.values(ended_at=now, rolled_back=rolled_back))


def rollbacks(database: Database) -> dict[str, datetime]:
    """When each version was rolled back, the latest last."""
    query = select(decisions.c.version, decisions.c.ended_at).where(decisions.c.rolled_back)
    with database.begin() as connection:
        return dict(connection.execute(query.order_by(decisions.c.ended_at)).all())


_STANDING = (decisions.c.promoted, decisions.c.ended_at.is_(None))
