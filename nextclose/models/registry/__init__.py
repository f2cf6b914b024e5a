"""The models of one home: which exist, which are loaded, and which one answers a request."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from nextclose.errors import LookAheadError
from nextclose.market.bars import Flags
from nextclose.market.calendars import Days
from nextclose.models.card import Card
from nextclose.models.model import Model
from nextclose.models.registry.cache import ModelCache
from nextclose.models.registry.catalogue import STARTER, Catalogue
from nextclose.models.registry.champion import Champion


@dataclass(frozen=True, eq=False)
class Line:
    """The versions that may answer one request, in order of preference. Later ones answer for earlier days."""

    cards: list[Card]
    load: Callable[[Card], Model]

    @property
    def first(self) -> Card:
        return self.cards[0]

    @property
    def first_unseen(self) -> date:
        """The earliest evening that one of them may forecast from."""
        return min(card.trained_until or date.min for card in self.cards)

    @property
    def columns(self) -> tuple[str, ...]:
        """Of the user's own, those that any of them reads."""
        return tuple(dict.fromkeys(column for card in self.cards for column in card.columns))

    def answering(self, days: Days) -> Iterator[tuple[Card, Flags]]:
        """Each version that is the first not to have seen some of the evenings, with those. Earlier ones come first."""
        is_open, found = np.ones(len(days), dtype=bool), []
        for card in self.cards:
            if (own := is_open & (days >= np.datetime64(card.trained_until or date.min))).any():
                found.append((card, own))
                is_open &= ~own
        return reversed(found)


class Registry:
    def __init__(self, home: Path, starter: Path = STARTER) -> None:
        self.catalogue = Catalogue(home, starter)
        self.cache = ModelCache(self.catalogue)
        self.champion = Champion(self.catalogue, self.cache)

    def line(self, wanted: str | None = None, as_of: date | None = None) -> Line:
        """The versions of a name, a version or the default that had seen no day after `as_of`."""
        whole = Line(self.champion.line if wanted is None else self.catalogue.find(wanted), self.cache.load)
        if as_of is None:
            return whole
        if unseen := [card for card in whole.cards if not card.has_seen_after(as_of)]:
            return Line(unseen, whole.load)
        raise LookAheadError(
            f"{wanted or 'The default model'} has seen prices up to {whole.first_unseen}, later than {as_of}: "
            f"ask for the model garch or naive, or train one with --until {as_of}.",
            trained_until=whole.first_unseen,
        )

    def choose(self, wanted: str | None = None, as_of: date | None = None) -> Card:
        """The newest version of `wanted` that had seen no day after `as_of`."""
        return self.line(wanted, as_of).first
