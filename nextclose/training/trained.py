"""What a training run leaves."""

from dataclasses import dataclass, field

import keras
import pandas as pd

from nextclose.models import bundle
from nextclose.models.card import Card
from nextclose.models.model import Model
from nextclose.models.network import Network
from nextclose.models.registry.catalogue import Catalogue
from nextclose.models.runtimes.saved_model import compiled


@dataclass(frozen=True)
class Trained:
    network: keras.Model
    card: Card
    # Next-day forecasts of a few tickers, on days that the network had not been fitted to.
    held_out: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def model(self) -> Model:
        return Network(self.card, compiled(self.network))

    def store(self, catalogue: Catalogue) -> None:
        bundle.save(catalogue.folder(self.card), self.network, self.card)
