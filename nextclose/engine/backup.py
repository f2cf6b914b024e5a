"""A backup is a folder that is itself a home: models, prices, and the database as SQLite."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL

from nextclose.engine.workspace import Workspace
from nextclose.errors import InvalidRequestError
from nextclose.records.copying import copy_rows, is_empty
from nextclose.records.database import SQLITE_FILE, Database
from nextclose.storage import atomically

_KEPT = ("models/*/[0-9]*", "prices/*.parquet", "listings/*.json")


def back_up(workspace: Workspace, folder: Path) -> str:
    """Safe while the service runs. The database arrives last, so a backup that has one is whole."""
    home = workspace.settings.home
    if folder.exists() and any(folder.iterdir()):
        raise InvalidRequestError(f"{folder} is not empty: name a new folder for the backup.")
    with atomically(folder / SQLITE_FILE) as scratch:
        # Read first: every version that it names as promoted is then on disk already.
        with closing(Database(URL.create("sqlite", database=str(scratch)), folder)) as copy:
            rows = copy_rows(workspace.database, copy)
        files = _copy_files(home, folder)
    return f"{folder} holds {rows:,} rows and {files:,} models and price files."


def restore(workspace: Workspace, folder: Path) -> str:
    """Into a database that has no rows yet, of either kind. Files that the home has already stay."""
    if not (folder / SQLITE_FILE).is_file():
        raise InvalidRequestError(f"{folder} is no whole backup: it has no {SQLITE_FILE}.")
    if not is_empty(workspace.database):
        raise InvalidRequestError(
            "The database has records, which a restore would lose: use a new home or an empty database."
        )
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copyfile(folder / SQLITE_FILE, Path(scratch, SQLITE_FILE))  # an older format is migrated in the copy
        with closing(Database(None, Path(scratch))) as saved:
            files = _copy_files(folder, workspace.settings.home)
            rows = copy_rows(saved, workspace.database)
    return f"{rows:,} rows and {files:,} models and price files are restored."


def _copy_files(source: Path, target: Path) -> int:
    count = 0
    for path in [path for pattern in _KEPT for path in source.glob(pattern)]:
        if not (copy := target / path.relative_to(source)).exists():
            count += _copy(path, copy)
    return count


def _copy(path: Path, copy: Path) -> bool:
    try:
        with atomically(copy) as scratch:
            shutil.copytree(path, scratch) if path.is_dir() else shutil.copyfile(path, scratch)
    except OSError:
        if path.exists():
            raise
        return False  # the schedule pruned it meanwhile
    return True
