"""Forecasters that learn only from the series in hand. Every score stands beside theirs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nextclose.bands import LEVELS, MAX_HORIZON
from nextclose.market.bars import Floats, Notice
from nextclose.market.cleaning import History
from nextclose.models.baselines.averages import naive, wma
from nextclose.models.baselines.fitted import arima, garch
from nextclose.models.card import TAIL_FREEDOM, Card
from nextclose.models.model import Origins

Method = Callable[[Origins, int, Floats], Floats]  # from origins, steps and levels to quantiles


@dataclass(frozen=True)
class Baseline:
    card: Card
    method: Method

    def admit(self, history: History, steps: int) -> list[Notice]:
        return []

    def quantiles(self, origins: Sequence[Origins], steps: int) -> Floats:
        return np.concatenate([self.method(each, steps, np.array(self.card.levels)) for each in origins])


def _baseline(method: Method, description: str, tail_freedom: float | None = None) -> Baseline:
    name = method.__name__
    shape = {"kind": "baseline", "steps": MAX_HORIZON, "levels": LEVELS, "tail_freedom": tail_freedom}
    return Baseline(Card.model_validate({"name": name, "version": name, "description": description, **shape}), method)


BASELINES = {
    baseline.card.name: baseline
    for baseline in (
        _baseline(naive, "The last close, with normal bands from an exponential average of squared returns."),
        _baseline(garch, "Zero-mean GARCH(1,1) with Student-t shocks, refitted yearly on 1,000 days.", TAIL_FREEDOM),
        _baseline(wma, "A linearly weighted average of ten closes, with bands from its own past errors."),
        _baseline(arima, "ARIMA(1,1,1) of the log price, refitted yearly on 1,000 days."),
    )
}
