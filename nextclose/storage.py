"""Files that are whole or absent, never half-written."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")
_SCRATCH = ".partial-"


class Signature(NamedTuple):
    modified_ns: int
    size: int
    inode: int

    @property
    def saved_at(self) -> datetime:
        return datetime.fromtimestamp(self.modified_ns / 1e9, UTC)


def signature(path: Path | str) -> Signature | None:
    """Changes whenever the file is replaced. None if there is no file."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return Signature(status.st_mtime_ns, status.st_size, status.st_ino)


def is_reserved(name: str) -> bool:
    """Windows takes such a name for a device, whatever follows its first dot."""
    return bool(re.match(r"(CON|PRN|AUX|NUL|COM[0-9]|LPT[0-9])(\.|$)", name, re.IGNORECASE))


def patiently(action: Callable[[], Result]) -> Result:
    """Windows refuses to replace a file that is being read, and to read one that is being replaced."""
    for pause in (0.01, 0.03, 0.1, 0.3, 1.0, 1.0):
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A scratch path, for a file or a folder, that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{_SCRATCH}{uuid.uuid4().hex}")
    try:
        yield scratch
        for file in filter(Path.is_file, [scratch, *scratch.rglob("*")]):
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        patiently(lambda: scratch.replace(path))
    finally:
        _delete(scratch)


def remove(path: Path) -> None:
    """Deletes a folder so that no reader sees part of it."""
    _delete(patiently(lambda: path.rename(path.with_name(f"{_SCRATCH}{uuid.uuid4().hex}"))))


def sweep(folder: Path, older_than_seconds: float = 3600) -> None:
    """Deletes what killed writers left behind."""
    for scratch in list(folder.rglob(f"{_SCRATCH}*")):
        seen = signature(scratch)
        if seen and time.time() - seen.modified_ns / 1e9 > older_than_seconds:
            _delete(scratch)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
