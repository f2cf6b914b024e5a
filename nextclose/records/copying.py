"""Every row of one database into an empty one, of either kind."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import func, select

from nextclose.records.database import Database
from nextclose.records.tables import metadata

_ROWS_AT_ONCE = 5000


def is_empty(database: Database) -> bool:
    with database.begin() as connection:
        return not any(connection.execute(select(table).limit(1)).first() for table in metadata.sorted_tables)


def is_sound(file: Path) -> bool:
    """Whether a SQLite file is whole, and is nextclose's. An empty one would be opened as a new database."""
    try:
        with closing(sqlite3.connect(file)) as connection:
            is_ours = connection.execute("SELECT version_num FROM alembic_version").fetchone()
            return bool(is_ours and connection.execute("PRAGMA integrity_check").fetchone() == ("ok",))
    except sqlite3.DatabaseError:
        return False


def copy_rows(source: Database, target: Database) -> int:
    """As they were at one moment, and all or none of them. Returns how many."""
    count = 0
    with source.begin() as reading, target.begin() as writing:
        is_sqlite = reading.dialect.name == "sqlite"
        reading.exec_driver_sql("BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        for table in metadata.sorted_tables:
            everything = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS_AT_ONCE)
            for rows in reading.execute(everything).mappings().partitions():
                writing.execute(table.insert(), list(map(dict, rows)))
                count += len(rows)
            if "id" in table.c and writing.dialect.name == "postgresql":
                # PostgreSQL's counter does not follow ids that were given.
                writing.execute(
                    select(func.setval(func.pg_get_serial_sequence(table.name, "id"), func.max(table.c.id)))
                )
    return count
