"""Forecasters that are no networks. Every score stands beside theirs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np

from nextclose.bands import LEVELS, MAX_HORIZON
from nextclose.market.bars import Floats, Notice
from nextclose.market.origins import Origins
from nextclose.market.trading_status import Refusals
from nextclose.models.baselines.arima import arima
from nextclose.models.baselines.averages import naive, wma
from nextclose.models.baselines.garch import garch
from nextclose.models.baselines.har import har
from nextclose.models.card import TAIL_FREEDOM, Card

Method = Callable[[Origins, int, Floats], Floats]  # from origins, steps and levels to quantiles


@dataclass(frozen=True)
class Baseline:
    card: Card
    method: Method

    def refusals(self, origins: Origins, steps: int) -> Refusals:
        return {}

    def notices(self, origins: Origins) -> Iterable[tuple[int, Notice]]:
        return ()

    def quantiles(self, origins: Origins, steps: int) -> Floats:
        return self.method(origins, steps, np.array(self.card.levels))


def _baseline(
    method: Method, description: str, tail_freedom: float | None = None, until: date | None = None
) -> Baseline:
    name = method.__name__
    shape = {
        "kind": "baseline",
        "steps": MAX_HORIZON,
        "levels": LEVELS,
        "tail_freedom": tail_freedom,
        "trained_until": until,
    }
    return Baseline(Card.model_validate({"name": name, "version": name, "description": description, **shape}), method)


BASELINES = {
    baseline.card.name: baseline
    for baseline in (
        _baseline(naive, "The last close, with normal bands from an exponential average of squared returns."),
        _baseline(garch, "Zero-mean GARCH(1,1) with Student-t shocks, refitted yearly on 1,000 days.", TAIL_FREEDOM),
        _baseline(
            har, "A HAR model of the daily range, pooled over stocks up to 2016.", TAIL_FREEDOM, date(2016, 12, 30)
        ),
        _baseline(wma, "A linearly weighted average of ten closes, with bands from its own past errors."),
        _baseline(arima, "ARIMA(1,1,1) of the log price, refitted yearly on 1,000 days."),
    )
}
