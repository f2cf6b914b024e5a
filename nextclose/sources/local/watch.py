"""Which files the source's paths hold, and whether any has changed."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from nextclose.sources.files.reader import SUFFIXES
from nextclose.storage import Signature, signature

Files = dict[str, Signature]  # by path, in the order of the source's paths

_REST = 20  # times as long as the last look took
_LONGEST_REST = 1.0


class Watch:
    """Rewriting a file leaves its folder unchanged, so every file must be looked at.

    That takes milliseconds for thousands, so looks are spaced to take a twentieth of the time. A file
    that is added, or that the caller names, is seen at once.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = [str(path) for path in paths]
        self._last: tuple[list[Signature | None], Files] = [], {}
        self._next_look = 0.0

    def files(self, suspect: str | None = None) -> Files:
        """The same object for as long as nothing has changed."""
        roots, (last_roots, files) = [signature(path) for path in self._paths], self._last
        if roots == last_roots:
            has_folder = any(path not in files for path in self._paths)
            if not has_folder:
                return files
            if time.monotonic() < self._next_look and not (suspect and signature(suspect) != files.get(suspect)):
                return files
        started = time.thread_time()
        found = {name: seen for path in self._paths for name in _within(path) if (seen := signature(name))}
        self._next_look = time.monotonic() + min(_REST * (time.thread_time() - started), _LONGEST_REST)
        self._last = roots, files if found == files else found
        return self._last[1]


def _within(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    names = (name for name in os.listdir(path) if name.lower().endswith(SUFFIXES) and not name.startswith((".", "~$")))
    return [os.path.join(path, name) for name in sorted(names)]
