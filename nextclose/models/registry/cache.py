"""The models that are loaded: one that is pinned, and the last few asked for."""

import gc
import threading

from cachetools import LRUCache

from nextclose.models import bundle
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Card
from nextclose.models.model import Model
from nextclose.models.registry.catalogue import Catalogue
from nextclose.models.runtimes import Runtime

_KEPT_LOADED = 5  # every shipped version fits, so a batch of series that end in different years loads none twice


class ModelCache:
    def __init__(self, catalogue: Catalogue, runtime: Runtime) -> None:
        self._catalogue, self.runtime = catalogue, runtime
        self.pinned: Model | None = None  # never dropped, whatever else is asked for
        self._loaded: LRUCache[str, Model] = LRUCache(_KEPT_LOADED)
        self._lock, self._loading = threading.Lock(), threading.Lock()

    def at_hand(self, card: Card) -> Model | None:
        """The model, if no loading is needed."""
        if (pinned := self.pinned) and pinned.card.version == card.version:
            return pinned
        with self._lock:
            return BASELINES.get(card.version) or self._loaded.get(card.version)

    def load(self, card: Card) -> Model:
        if model := self.at_hand(card):
            return model
        with self._loading:
            model = self.at_hand(card) or bundle.load(self._catalogue.folder(card), self.runtime)
            with self._lock:
                is_full, self._loaded[card.version] = len(self._loaded) == _KEPT_LOADED, model
            if is_full:
                gc.collect()  # the graph of a model that has dropped out is full of cycles
        return model
