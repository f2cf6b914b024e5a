"""A backup is a folder that is itself a home: models, prices, and the database as SQLite."""

import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL

from nextclose.errors import InvalidRequestError, NextcloseError, listed
from nextclose.forecasting.workspace import Workspace
from nextclose.models import bundle
from nextclose.records import SQLITE_FILE, decisions
from nextclose.records.copying import copy_rows, is_empty, is_sound
from nextclose.records.database import Database
from nextclose.sources.files.identity import named
from nextclose.sources.providers.cache import PriceCache, Stored, read_stored
from nextclose.storage import atomically, remove

_KEPT = ("models/*/[0-9]*", "prices/*.parquet", "listings/*.json", "earnings/*.json")
_CONTENTS = "contents.txt"  # shows what a copy of the backup has lost. Older backups have none.


def back_up(workspace: Workspace, folder: Path) -> str:
    """Safe while the service runs. The database arrives last, so a backup that has one is finished."""
    home = workspace.settings.home
    if folder.exists() and any(folder.iterdir()):
        raise InvalidRequestError(f"{folder} is not empty: name a new folder for the backup.")
    _require_a_home(workspace)
    with atomically(folder / SQLITE_FILE) as scratch:
        # Read first: every version that it names as promoted is then on disk already.
        with closing(Database(URL.create("sqlite", database=str(scratch)), folder)) as copy:
            rows = copy_rows(workspace.database, copy)
        names = [name for name in sorted(_names_in(home)) if _copy(home / name, folder / name)]
        (folder / _CONTENTS).write_text("".join(f"{name}\n" for name in names), "utf-8")
    held = f"{folder} holds {rows:,} rows and {len(names):,} models and data files."
    if faults := _faults(workspace, folder, names):
        raise InvalidRequestError(f"The home {home} is not whole. {_listed(faults)} {held}")
    return held + _lost_promotions(workspace)


def restore(workspace: Workspace, folder: Path, skip_damaged: bool = False) -> str:
    """Into a database that has no rows yet, of either kind. Nothing is written until all is checked."""
    if not (folder / SQLITE_FILE).is_file():
        raise InvalidRequestError(f"{folder} is no whole backup: it has no {SQLITE_FILE}.")
    names = _names_in(folder)
    if (folder / _CONTENTS).exists():
        names |= set((folder / _CONTENTS).read_text("utf-8").splitlines())
    with tempfile.TemporaryDirectory() as scratch:
        # An older format is migrated in the copy.
        if not is_sound(shutil.copyfile(folder / SQLITE_FILE, Path(scratch, SQLITE_FILE))):
            raise InvalidRequestError(f"{folder} is no whole backup: its {SQLITE_FILE} is empty or damaged.")
        if not is_empty(workspace.database):
            raise InvalidRequestError(
                "The database has records, which a restore would lose: use a new home or an empty database."
            )
        if (faults := _faults(workspace, folder, names)) and not skip_damaged:
            raise InvalidRequestError(
                f"Nothing was restored. {_listed(faults)} To restore the rest, add --skip-damaged."
            )
        with closing(Database(None, Path(scratch))) as saved:
            _take_in(workspace, folder, whole := names - set(faults))
            rows = copy_rows(saved, workspace.database)
    done = f"{rows:,} rows and {len(whole):,} models and data files are restored.{_lost_promotions(workspace)}"
    return f"{done} {_listed(faults)}" if faults else done


def _require_a_home(workspace: Workspace) -> None:
    """Opening a mistyped home would make a new, empty one."""
    home, is_in_sqlite = workspace.settings.home, not workspace.settings.database_url
    if is_in_sqlite and (home / SQLITE_FILE).exists():
        if not is_sound(home / SQLITE_FILE):
            raise InvalidRequestError(f"{home / SQLITE_FILE} is empty or damaged, so it cannot be backed up.")
    # With PostgreSQL and a source of files, a home holds nothing until a model is trained.
    elif not _names_in(home) and (is_in_sqlite or workspace.source.downloads or not home.is_dir()):
        raise InvalidRequestError(f"{home} has no database, models or prices to back up: check NEXTCLOSE_HOME.")


def _lost_promotions(workspace: Workspace) -> str:
    versions = {card.version for card in workspace.registry.catalogue.cards()}
    lost = [version for version in decisions.promoted(workspace.database) if version not in versions]
    return f" The home has no files of the promoted {', '.join(lost)}, so another version serves." if lost else ""


def _names_in(home: Path) -> set[str]:
    return {path.relative_to(home).as_posix() for pattern in _KEPT for path in home.glob(pattern)}


def _faults(workspace: Workspace, folder: Path, names: Iterable[str]) -> list[str]:
    """What ought to be in a backup, and is missing or does not open."""
    present = _names_in(folder)
    return [name for name in sorted(names) if name not in present or not _opens(workspace, folder / name)]


def _opens(workspace: Workspace, path: Path) -> bool:
    try:
        if path.suffix == ".parquet":
            return _prices(workspace, path) is not None
        if path.suffix != ".json":  # a damaged listing is downloaded again, and nothing is lost
            bundle.check(path)
    except NextcloseError:
        return False
    return True


def _prices(workspace: Workspace, path: Path) -> Stored | None:
    return read_stored(path, named(unquote(path.stem), workspace.markets))


def _take_in(workspace: Workspace, folder: Path, names: Iterable[str]) -> None:
    """Prices are joined to the home's. A version never changes, so the checked copy replaces the home's."""
    cache = PriceCache(workspace.settings.home / "prices")
    for name in names:
        path, copy = folder / name, workspace.settings.home / name
        if path.suffix == ".parquet" and (stored := _prices(workspace, path)):
            if cache.path(stored.bars.ticker).exists():
                cache.merge(stored)
            else:
                cache.write(*stored)
        elif not copy.exists():
            _copy(path, copy)
        elif path.is_dir() and not copy.samefile(path):
            remove(copy)
            _copy(path, copy)


def _copy(path: Path, copy: Path) -> bool:
    try:
        with atomically(copy) as scratch:
            shutil.copytree(path, scratch) if path.is_dir() else shutil.copyfile(path, scratch)
    except OSError:
        if path.exists():
            raise
        return False  # the schedule pruned it meanwhile
    return True


def _listed(faults: Sequence[str]) -> str:
    return f"Missing or damaged: {listed(faults)}."
