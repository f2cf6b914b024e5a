"""Which models exist, by name and by version. Nothing here loads one."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from nextclose.errors import InvalidRequestError, UnknownModelError
from nextclose.models import bundle
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Card
from nextclose.storage import is_reserved

STARTER = Path(__file__).parents[1] / "starter"
SCHEDULED = "scheduled"
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_VERSION = re.compile(r"[0-9]{8}-[0-9a-f]{6}")


def check_name(name: str) -> None:
    """Refuses a name that a user may not train under."""
    if name in ("starter", SCHEDULED, *BASELINES) or is_reserved(name):
        raise InvalidRequestError(f"The name {name!r} is reserved: choose another.")
    if not _NAME.fullmatch(name):
        raise InvalidRequestError("A model's name is a lower-case letter, then up to 39 letters, digits, - or _.")


class Catalogue:
    def __init__(self, home: Path, starter: Path = STARTER) -> None:
        self._root, self.starter_folder = home / "models", starter
        self._cards: dict[str, Card] = {}  # by folder; a version never changes

    @cached_property
    def starters(self) -> list[Card]:
        """The shipped versions, latest year first. Of two of one year, the older answers only where it is named."""
        cards = [self._card(str(path.parent)) for path in self.starter_folder.glob("[0-9]*/card.json")]
        return sorted(cards, key=lambda card: (card.trained_until, card.created_at), reverse=True)

    def cards(self) -> list[Card]:
        """Everything that can be asked for: stored versions newest first, the starter's, the baselines."""
        return [*self.stored(), *self.starters, *(baseline.card for baseline in BASELINES.values())]

    def stored(self, name: str | None = None) -> list[Card]:
        cards = []
        for folder in self._version_folders(name):
            with suppress(UnknownModelError):  # said by name when that version is asked for
                cards.append(self._card(folder))
        return sorted(cards, key=lambda card: (card.created_at, card.version), reverse=True)

    def folder(self, card: Card) -> Path:
        return (self.starter_folder if card.name == "starter" else self._root / card.name) / card.version

    def find(self, wanted: str) -> list[Card]:
        """A version, or a name's versions, newest first."""
        if _VERSION.fullmatch(wanted):
            found = [self._card(folder) for folder in self._version_folders(None) if folder.endswith(wanted)]
        else:
            found = self.stored(wanted) if _NAME.fullmatch(wanted) else []
        # A stored model keeps its name, whatever a later release ships.
        shipped = [*self.starters, *(baseline.card for baseline in BASELINES.values())]
        found = found or [card for card in shipped if wanted in (card.name, card.version)]
        if not found:
            for folder in self._version_folders(wanted) if _NAME.fullmatch(wanted) else []:
                self._card(folder)  # says why it cannot be read
            raise UnknownModelError(
                f"No model is called {wanted[:60]!r}: see `nextclose models list` or /v1/models.", model=wanted[:60]
            )
        return found

    def versions_of(self, wanted: str) -> list[str]:
        """A name's stored versions, or a version itself, which may since have been pruned."""
        return [wanted] if _VERSION.fullmatch(wanted) else [card.version for card in self.find(wanted)]

    def _version_folders(self, name: str | None) -> list[str]:
        folders = []
        for each in [name] if name else _children(self._root):
            parent = os.path.join(self._root, each)
            folders += [os.path.join(parent, child) for child in _children(parent) if _VERSION.fullmatch(child)]
        return folders

    def _card(self, folder: str) -> Card:
        if folder not in self._cards:
            self._cards[folder] = bundle.read_card(Path(folder))
        return self._cards[folder]


def _children(folder: Path | str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
