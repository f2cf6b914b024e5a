"""Which versions answer a request that names no model."""

import logging
from collections.abc import Sequence

from cachetools import TTLCache

from nextclose.errors import UnknownModelError
from nextclose.models.card import Card
from nextclose.models.registry.cache import ModelCache
from nextclose.models.registry.catalogue import Catalogue

_log = logging.getLogger(__name__)


class Champion:
    def __init__(self, catalogue: Catalogue, cache: ModelCache) -> None:
        self._catalogue, self._cache = catalogue, cache
        self._promoted: list[Card] = []
        self._broken: TTLCache[str, bool] = TTLCache(100, ttl=60)  # a shared folder may only be late

    @property
    def versions(self) -> list[Card]:
        """The one that serves, then those that served before it, which answer for earlier days."""
        return [*self._promoted, *self._catalogue.starters]

    def follow(self, promoted: Sequence[str], *, warm: bool = False) -> None:
        """Takes up promotions, newest first. With `warm`, the default changes only once it is loaded."""
        cards: list[Card] = []
        for version in promoted:
            if version in self._broken:
                continue
            try:
                (card,) = self._catalogue.find(version)
                if warm and not cards:
                    self._cache.pinned = self._cache.load(card)
                cards.append(card)
            except UnknownModelError as refusal:
                self._broken[version] = True
                _log.warning("A promoted version is passed over. %s", refusal)
        if warm and not cards:
            self._cache.pinned = self._cache.load(self._catalogue.starters[0])
        self._promoted = cards
