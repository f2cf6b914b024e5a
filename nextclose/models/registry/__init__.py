"""The models of one home: which exist, which are loaded, and which one answers a request."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from nextclose.errors import LookAheadError
from nextclose.market.bars import Flags
from nextclose.market.calendars import Days, as_days
from nextclose.models.card import Card
from nextclose.models.model import Model
from nextclose.models.registry.cache import ModelCache
from nextclose.models.registry.catalogue import STARTER, Catalogue
from nextclose.models.registry.champion import Champion
from nextclose.models.runtimes import Runtime


@dataclass(frozen=True, eq=False)
class Versions:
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
        """Each day is answered by the first version that had seen no later one. Earlier versions come first."""
        is_open, found = np.ones(len(days), dtype=bool), []
        for card in self.cards:
            if (own := is_open & (days >= np.datetime64(card.trained_until or date.min))).any():
                found.append((card, own))
                if not (is_open := is_open & ~own).any():
                    break
        return reversed(found)


class Registry:
    def __init__(self, home: Path, starter: Path = STARTER, runtime: Runtime = "lite") -> None:
        self.catalogue = Catalogue(home, starter)
        self.cache = ModelCache(self.catalogue, runtime)
        self.champion = Champion(self.catalogue, self.cache)

    def versions(self, wanted: str | None = None, as_of: date | None = None) -> Versions:
        """Of a name, a version or the default, those from the first that had seen no day after `as_of`."""
        whole = Versions(self.champion.versions if wanted is None else self.catalogue.find(wanted), self.cache.load)
        if as_of is None:
            return whole
        for card, _ in whole.answering(as_days([as_of])):
            return Versions(whole.cards[whole.cards.index(card) :], whole.load)
        raise LookAheadError(
            f"{wanted or 'The default model'} has seen prices up to {whole.first_unseen}, later than {as_of}: "
            f"ask for the model garch or naive, or train one with --until {as_of}.",
            trained_until=whole.first_unseen,
        )

    def choose(self, wanted: str | None = None, as_of: date | None = None) -> Card:
        """The newest version of `wanted` that had seen no day after `as_of`."""
        return self.versions(wanted, as_of).first
