"""Why the next day's band is wider or narrower than usual. Each reason is measured by asking the model without it."""

from dataclasses import dataclass
from itertools import chain
from math import log, prod
from typing import Literal, cast

import numpy as np

from nextclose.features.prices import LEAST_SCALE
from nextclose.market.bars import Floats
from nextclose.market.origins import Origins
from nextclose.market.rounding import significant
from nextclose.models.model import Model, Prediction
from nextclose.models.network import Network
from nextclose.words import ENGLISH, Words

ReasonCode = Literal[
    "recent_moves",
    "volume",
    "shock",
    "calendar",
    "earnings_season",
    "dividend",
    "overnight",
    "time_left",
    "day_so_far",
    "earnings",
]

# A network's inputs, by how their names start. They are given back to it in this order.
_INPUTS: dict[ReasonCode, tuple[str, ...]] = {
    "volume": ("day.volume", "base.volume_", "volatility.volume_"),
    "shock": ("event.",),
    "calendar": ("calendar.",),
    "earnings_season": ("earnings.yearly_", "earnings.quarterly_", "earnings.agreed_"),
    "dividend": ("dividend.",),
}
_WORTH_SAYING = np.log(1.03)


@dataclass(frozen=True)
class Reason:
    code: ReasonCode
    factor: float


@dataclass(frozen=True)
class Width:
    vs_usual: float  # the next day's `volatility` over `usual_volatility`
    reasons: tuple[Reason, ...]  # the weightiest first. Their factors multiply to `vs_usual`.

    def __str__(self) -> str:
        return self.sentence()

    def sentence(self, say: Words = ENGLISH) -> str:
        reasons = "; ".join(f"{say.of('reasons', each.code)}, x{each.factor:.2f}" for each in self.reasons)
        return say("widthOfBand", times=f"{self.vs_usual:.2f}", reasons=reasons)


def widths(model: Model, origins: Origins, prediction: Prediction, usual_volatility: Floats) -> list[Width]:
    hidden = list(_INPUTS.values()) if isinstance(model, Network) and model.card.kind == "network" else []
    partial_answers = [
        Prediction.of(cast(Network, model).without(*chain(*hidden[given:])), origins, 1).stages["model"]
        for given in range(len(hidden))
    ]
    stages = [*partial_answers, *prediction.stages.values()]
    codes = cast(list[ReasonCode], [*list(_INPUTS)[: len(hidden)], *list(prediction.stages)[1:]])
    deviations = np.array([each.deviation()[:, 0] for each in stages]).clip(1e-12)
    totals = significant(deviations[-1] / np.maximum(usual_volatility, LEAST_SCALE), 4).tolist()
    found = []
    for total, factors in zip(totals, significant(deviations[1:] / deviations[:-1], 4).T.tolist(), strict=True):
        said = [
            Reason(code, factor)
            for code, factor in zip(codes, factors, strict=True)
            if abs(log(factor)) > _WORTH_SAYING
        ]
        said.append(Reason("recent_moves", float(f"{total / prod(each.factor for each in said):.6g}")))
        found.append(Width(total, tuple(sorted(said, key=lambda each: -abs(log(each.factor))))))
    return found
