"""Forecasters that learn only from the series in hand. Every score stands beside theirs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nextclose.market.bars import Floats
from nextclose.models.baselines.averages import naive, wma
from nextclose.models.baselines.fitted import arima, garch
from nextclose.models.card import Card
from nextclose.models.model import Origins


@dataclass(frozen=True)
class Baseline:
    card: Card
    method: Callable[[Origins], Floats]

    def quantiles(self, origins: Sequence[Origins]) -> Floats:
        return np.concatenate([self.method(each) for each in origins])


BASELINES = {
    name: Baseline(Card(name=name, version=name, description=description), method)
    for name, method, description in (
        ("naive", naive, "The last close, with normal bands from an exponential average of squared returns."),
        ("garch", garch, "Zero-mean GARCH(1,1) with Student-t shocks, refitted yearly on 1,000 days."),
        ("wma", wma, "A linearly weighted average of ten closes, with bands from its own past errors."),
        ("arima", arima, "ARIMA(1,1,1) of the log price, refitted yearly on 1,000 days."),
    )
}
