"""The models of one home: which exist, which are loaded, and which one answers a request."""

from datetime import date
from pathlib import Path

from nextclose.errors import LookAheadError
from nextclose.models.card import Card
from nextclose.models.registry.cache import ModelCache
from nextclose.models.registry.catalogue import STARTER, Catalogue
from nextclose.models.registry.champion import Champion


class Registry:
    def __init__(self, home: Path, starter: Path = STARTER) -> None:
        self.catalogue = Catalogue(home, starter)
        self.cache = ModelCache(self.catalogue)
        self.champion = Champion(self.catalogue, self.cache)

    def candidates(self, wanted: str | None) -> list[Card]:
        """The versions that may answer for a name, a version or the default, in order of preference."""
        return self.champion.line if wanted is None else self.catalogue.find(wanted)

    def first_unseen(self, wanted: str | None) -> date:
        """The earliest evening that one of them may forecast from."""
        return min(card.trained_until or date.min for card in self.candidates(wanted))

    def choose(self, wanted: str | None = None, as_of: date | None = None) -> Card:
        """The newest version of `wanted` that had seen no day after `as_of`."""
        for card in self.candidates(wanted):
            if not card.has_seen_after(as_of):
                return card
        raise LookAheadError(
            f"{wanted or 'The default model'} has seen prices up to {self.first_unseen(wanted)}, later than {as_of}: "
            f"ask for the model garch or naive, or train one with --until {as_of}."
        )
