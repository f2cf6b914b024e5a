"""Training a network, and storing it as a new version. Run it in a process that is nextclose's own."""

from dataclasses import dataclass
from datetime import date
from html import escape

import pandas as pd

from nextclose.errors import InvalidRequestError, LookAheadError, NextcloseError
from nextclose.evaluation.corpus import load_corpus
from nextclose.forecasting.selection import Data
from nextclose.forecasting.workspace import Workspace
from nextclose.market.panel import Panel
from nextclose.models.card import Card
from nextclose.models.config import Config
from nextclose.models.model import Model
from nextclose.models.registry import Registry
from nextclose.models.registry.catalogue import check_name
from nextclose.progress import Progress, silent

_FEW_TICKERS = 50


@dataclass(frozen=True, repr=False)
class TrainingResult:
    card: Card
    held_out: pd.DataFrame  # next-day forecasts of a few tickers, on days that it had not been fitted to
    left_out: dict[str, NextcloseError]
    example: str  # a ticker that it can forecast

    @property
    def name(self) -> str:
        return self.card.name

    @property
    def version(self) -> str:
        return self.card.version

    @property
    def trained_until(self) -> date | None:
        return self.card.trained_until

    @property
    def scores(self) -> pd.DataFrame:
        """Beside the baselines', on days held out from fitting."""
        return pd.DataFrame([score.model_dump() for score in self.card.scores])

    def cautions(self) -> list[str]:
        card = self.card
        assert card.training
        own = {score.market: score for score in card.own_scores}
        lines = [
            f"On {score.market}'s validation days it is worse than {score.model}."
            for score in card.scores
            if score.pinball < own[score.market].pinball
        ]
        if not any(score.model == "starter" for score in card.scores):
            lines.append("The starter cannot be scored fairly on these days, so the two are not compared.")
            if card.training.tickers < _FEW_TICKERS and not card.training.fine_tuned_from:
                lines.append("A model of so few tickers is usually worse than the starter: consider fine-tuning that.")
        return lines

    def __repr__(self) -> str:
        return "\n".join([*self.card.summary(), self.scores.to_string(index=False), *self.cautions()])

    def _repr_html_(self) -> str:
        above, below = ("<br>".join(map(escape, lines)) for lines in (self.card.summary(), self.cautions()))
        return f"<p>{above}</p>{self.scores.to_html(index=False, border=0)}<p>{below}</p>"


def train(
    workspace: Workspace,
    data: "Data | None",
    config: Config,
    name: str | None = None,
    until: date | None = None,
    fine_tune: str | None = None,
    market: str | None = None,
    progress: Progress = silent,
) -> TrainingResult:
    """No price after `until` is read, and no model that has seen one is started from."""
    from nextclose.models import networks
    from nextclose.training import trainer

    registry, parent = workspace.registry, None
    if fine_tune:
        parent, config = trainer.parent_of(registry.catalogue.folder(_parent(registry, fine_tune, until)), config)
    networks.check(config)
    check_name(name := name or config.default_name)
    corpus = load_corpus(workspace, data, until, until, market, progress, config.columns)

    def rivals(first_day: date) -> list[Model]:
        """The parent, and the newest starter that has not seen that day."""
        starters = [card for card in registry.catalogue.starters if not card.has_seen_after(first_day)]
        return [registry.cache.load(card) for card in (*starters[:1], *([parent.card] if parent else []))]

    trained = trainer.train(
        corpus.panel, config, name, parent=parent, rivals=rivals, clock=workspace.clock, progress=progress
    )
    trained.store(registry.catalogue)
    return TrainingResult(trained.card, trained.held_out, corpus.left_out, corpus.panel.tickers[0].code)


def refitted(panel: Panel, config: Config, name: str) -> Model:
    """A backtest's trainer."""
    from nextclose.training import trainer

    return trainer.train(panel, config, name, rivals=None).model


def _parent(registry: Registry, wanted: str, until: date | None) -> Card:
    try:
        card = registry.choose(wanted, until)
    except LookAheadError as refusal:
        raise LookAheadError(f"{wanted} has seen days after {until}, and would pass them on.") from refusal
    if card.kind != "network":
        raise InvalidRequestError(
            f"{wanted} cannot be fine-tuned: name a network of the default recipe, such as starter."
        )
    return card
