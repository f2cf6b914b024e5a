"""The connection to SQLite or PostgreSQL, migrated on first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from nextclose.errors import InvalidRequestError, SourceUnavailableError
from nextclose.records import SQLITE_FILE

REVISION = "0005"
_MIGRATION_LOCK = 7_100_001


class Database:
    def __init__(self, url: str | URL | None, home: Path) -> None:
        home.mkdir(parents=True, exist_ok=True)
        try:
            address = make_url(url) if url else URL.create("sqlite", database=str(home / SQLITE_FILE))
        except (ArgumentError, ValueError) as error:
            raise InvalidRequestError(
                "NEXTCLOSE_DATABASE_URL is not a URL like postgresql://user@host/name."
            ) from error
        if address.get_backend_name() in ("postgres", "postgresql"):
            address = address.set(drivername="postgresql+psycopg")
            self.engine = create_engine(address, pool_pre_ping=True, connect_args={"connect_timeout": 5})
        elif address.get_backend_name() == "sqlite":
            self.engine = create_engine(address, connect_args={"timeout": 20})
        else:
            raise InvalidRequestError("NEXTCLOSE_DATABASE_URL must name PostgreSQL or SQLite.")
        with self.begin() as connection:
            current = _revision(connection) == REVISION
        if not current:
            self._migrate()

    @contextmanager
    def begin(self) -> Iterator[Connection]:
        """One transaction."""
        try:
            with self.engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).splitlines()[0]
            raise DatabaseUnavailableError(f"The database cannot be used: {cause}", 30) from error

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        with self.begin() as connection:
            # Either statement makes a second process wait, and a killed one leave no trace.
            is_sqlite = connection.dialect.name == "sqlite"
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if is_sqlite else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
            )
            if (found := _revision(connection)) > REVISION:
                raise InvalidRequestError(
                    f"The database is in a newer format ({found}) than this release reads: upgrade nextclose."
                )
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "nextclose.records:migrations")
            command.upgrade(config, "head")


class DatabaseUnavailableError(SourceUnavailableError):
    """The database is failing. Its message is for operators, and may name a host."""


def _revision(connection: Connection) -> str:
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return str(connection.scalar(text("SELECT version_num FROM alembic_version")) or "")
