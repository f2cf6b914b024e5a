"""Which models exist, and which one answers a request."""

import gc
import logging
import os
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

from cachetools import LRUCache, TTLCache

from nextclose.models import bundle
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Card
from nextclose.models.model import Model
from nextclose.refusals import InvalidRequest, LookAhead, UnknownModel
from nextclose.storage import is_reserved

STARTER = Path(__file__).parent / "starter"
SCHEDULED = "scheduled"
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
_VERSION = re.compile(r"[0-9]{8}-[0-9a-f]{6}")
_KEPT_LOADED = 3
_log = logging.getLogger(__name__)


def check_name(name: str) -> None:
    """Refuses a name that a user may not train under."""
    if name in ("starter", SCHEDULED, *BASELINES) or is_reserved(name):
        raise InvalidRequest(f"The name {name!r} is reserved: choose another with --name.")
    if not _NAME.fullmatch(name):
        raise InvalidRequest("A model's name is a lower-case letter, then up to 39 letters, digits, - or _.")


class Registry:
    def __init__(self, home: Path, starter: Path = STARTER) -> None:
        self.root, self._starter = home / "models", starter
        self._cards: dict[str, Card] = {}  # by folder; a version never changes
        self._promoted: list[Card] = []  # newest first
        self._champion: Model | None = None
        self._loaded: LRUCache[str, Model] = LRUCache(_KEPT_LOADED)
        self._broken: TTLCache[str, bool] = TTLCache(100, ttl=60)  # a shared folder may only be late
        self._lock, self._loading = threading.Lock(), threading.Lock()

    @property
    def starter(self) -> Card:
        return self._card(str(self._starter))

    def cards(self) -> list[Card]:
        """Everything that can be asked for: stored versions newest first, the starter, the baselines."""
        return [*self.stored(), self.starter, *(baseline.card for baseline in BASELINES.values())]

    def stored(self, name: str | None = None) -> list[Card]:
        cards = []
        for folder in self._version_folders(name):
            with suppress(UnknownModel):  # said by name when that version is asked for
                cards.append(self._card(folder))
        return sorted(cards, key=lambda card: (card.created_at, card.version), reverse=True)

    def folder(self, card: Card) -> Path:
        return self._starter if card.name == "starter" else self.root / card.name / card.version

    def choose(self, wanted: str | None = None, as_of: date | None = None) -> Card:
        """The newest version of `wanted` that had seen no day after `as_of`."""
        candidates = [*self._promoted, self.starter] if wanted is None else self._versions(wanted)
        for card in candidates:
            if not card.has_seen_after(as_of):
                return card
        earliest = min(card.trained_until or date.min for card in candidates)
        raise LookAhead(
            f"{wanted or 'The default model'} has seen prices up to {earliest}, later than {as_of}: "
            f"ask for the model garch or naive, or train one with --until {as_of}."
        )

    def versions_of(self, wanted: str) -> list[str]:
        """A name's stored versions, or a version itself, which may since have been pruned."""
        return [wanted] if _VERSION.fullmatch(wanted) else [card.version for card in self._versions(wanted)]

    def at_hand(self, card: Card) -> Model | None:
        """The model, if no loading is needed."""
        if (champion := self._champion) and champion.card.version == card.version:
            return champion
        with self._lock:
            return BASELINES.get(card.version) or self._loaded.get(card.version)

    def load(self, card: Card) -> Model:
        if model := self.at_hand(card):
            return model
        with self._loading:
            model = self.at_hand(card) or bundle.load(self.folder(card))
            with self._lock:
                self._loaded[card.version] = model
            gc.collect()  # the graph of a model that has dropped out is full of cycles
        return model

    def follow(self, promoted: Sequence[str], *, warm: bool = False) -> None:
        """Takes up promotions, newest first. With `warm`, the default changes only once it is loaded."""
        cards: list[Card] = []
        champion = None
        for version in promoted:
            if version in self._broken:
                continue
            try:
                card = self.choose(version)
                if warm and champion is None:
                    champion = self.load(card)
                cards.append(card)
            except UnknownModel as refusal:
                self._broken[version] = True
                _log.warning("A promoted version is passed over. %s", refusal)
        self._champion = (champion or self.load(self.starter)) if warm else None
        self._promoted = cards

    def _versions(self, wanted: str) -> list[Card]:
        if wanted in BASELINES:
            return [BASELINES[wanted].card]
        if _VERSION.fullmatch(wanted):
            found = [self._card(folder) for folder in self._version_folders(None) if folder.endswith(wanted)]
        else:
            found = self.stored(wanted) if _NAME.fullmatch(wanted) else []
        if not found and wanted in ("starter", self.starter.version):
            return [self.starter]
        if not found:
            for folder in self._version_folders(wanted) if _NAME.fullmatch(wanted) else []:
                self._card(folder)  # says why it cannot be read
            raise UnknownModel(f"No model is called {wanted[:60]!r}: see `nextclose models list` or /v1/models.")
        return found

    def _version_folders(self, name: str | None) -> list[str]:
        folders = []
        for each in [name] if name else _children(self.root):
            parent = os.path.join(self.root, each)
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
