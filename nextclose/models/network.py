"""A trained network behind the `Model` interface."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nextclose.errors import InvalidRequestError, unless_refused
from nextclose.features.covariates import Covariates
from nextclose.features.events import DIVIDEND_INPUTS
from nextclose.features.inputs import Inputs, InputSpec
from nextclose.features.prices import SCALE_RULE, ScaleRule
from nextclose.market.bars import Floats, Notice
from nextclose.market.origins import Origins
from nextclose.market.trading_status import Refusals
from nextclose.models.card import Card
from nextclose.models.config import Config

_VALUES_A_CALL = 1_000_000
_ROWS_A_TABLE = 160_000
_OUTSIDE_LEVELS = Notice(
    "outside_learned_levels", "The last close is outside the price levels that this model learned. Do not rely on it."
)


def spec_of(config: Config, names: tuple[str, ...] = (), scale_rule: ScaleRule = SCALE_RULE) -> InputSpec:
    return InputSpec(names, config.days_read, config.steps, Covariates(config.past, config.known), scale_rule)


class Network:
    """`call` maps raw windows to quantiles in units of each window's scale."""

    def __init__(self, card: Card, call: Callable[[Any], Any]) -> None:
        assert card.training
        self.card, self._training, self._call = card, card.training, call
        self.spec = spec_of(card.training.config, card.inputs, card.training.scale_rule)
        self._allows_for_dividends = DIVIDEND_INPUTS[0] in card.inputs

    def refusals(self, origins: Origins, steps: int) -> Refusals:
        return self.spec.covariates.lacking_values(origins, steps, self.card.name) | self._of_other_tickers(origins)

    def _of_other_tickers(self, origins: Origins) -> Refusals:
        if not (only := self._training.only_ticker):
            return {}
        detail = f"{self.card.name} learned the price levels of {only}, and forecasts nothing else."
        is_other = np.array([ticker.code != only for ticker in origins.panel.tickers])[origins.series]
        return dict.fromkeys(np.flatnonzero(is_other).tolist(), InvalidRequestError(detail, reason="unsuitable_model"))

    def notices(self, origins: Origins) -> Iterator[tuple[int, Notice]]:
        if learned := self._training.level_range:
            for place in np.flatnonzero(origins.closes != origins.closes.clip(*learned)).tolist():
                yield place, _OUTSIDE_LEVELS
        for place in np.flatnonzero(origins.dividends.drop).tolist() if self._allows_for_dividends else ():
            yield place, origins.dividends.notice(place)

    def without(self, *prefixes: str) -> "Network":
        """As if those inputs were at their usual values. Without `dividend.`, it forecasts what a holder has."""
        is_hidden = np.array([name.startswith(prefixes) for name in self.card.inputs])
        usual = np.where(np.isin(self.card.inputs, DIVIDEND_INPUTS), 0, np.nan).astype(np.float32)
        return Network(self.card, lambda windows: self._call(np.where(is_hidden, usual, windows)))

    def quantiles(self, origins: Origins, steps: int) -> Floats:
        self.spec.covariates.require(origins.panel, origins.series, self.card.name)
        unless_refused(next(iter(self._of_other_tickers(origins).values()), None))
        size, parts = max(1, _VALUES_A_CALL // (self.spec.window * len(self.spec.names))), []
        for part in origins.in_parts(_ROWS_A_TABLE):
            inputs = Inputs.of(part, self.spec)
            for start in range(0, len(inputs), size):
                chosen = slice(start, start + size)
                scaled = np.asarray(self._call(inputs.windows(chosen)))[:, :steps]
                parts.append(scaled * inputs.scales[chosen, None, None])
        return np.concatenate(parts)
