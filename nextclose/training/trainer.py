"""One training run, from cleaned series to a network and its card."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import keras
import numpy as np

from nextclose.market.cleaning import History
from nextclose.market.source import Clock, utc_now
from nextclose.models import bundle, networks
from nextclose.models.baselines import BASELINES
from nextclose.models.card import Card, Score, Training
from nextclose.models.config import Config
from nextclose.models.inputs import input_names
from nextclose.models.model import Model
from nextclose.models.registry import Registry
from nextclose.refusals import InvalidRequest, LookAhead
from nextclose.training import corpus, validation
from nextclose.training.classic import ClassicRecipe
from nextclose.training.dataset import Dataset
from nextclose.training.progress import Progress, silent
from nextclose.training.recipe import DefaultRecipe

# What fixes the shape and meaning of a network's weights.
_INHERITED = {
    "recipe",
    "arch",
    "strategy",
    "window",
    "truncate",
    "width",
    "depth",
    "head_width",
    "members",
    "layer_norm",
}
_FINE_TUNING = {"learning_rate": 0.0003, "epochs": 1.0}


@dataclass(frozen=True)
class Trained:
    network: keras.Model
    card: Card

    @property
    def model(self) -> Model:
        return bundle.Network(self.card, bundle.compiled(self.network))

    def store(self, registry: Registry) -> None:
        bundle.save(registry.folder(self.card), self.network, self.card)


def parent_of(registry: Registry, wanted: str, config: Config, until: date | None) -> tuple[Trained, Config]:
    """The model to fine-tune, and the settings to do it with."""
    try:
        card = registry.choose(wanted, until)
    except LookAhead as refusal:
        raise LookAhead(f"{wanted} has seen days after --until {until}, and would pass them on.") from refusal
    if card.training is None or card.training.config.recipe == "classic":
        raise InvalidRequest(f"{wanted} cannot be fine-tuned: name a network of the default recipe, such as starter.")
    inherited = card.training.config.model_dump(include=_INHERITED)
    given = config.model_dump(exclude_unset=True)
    if clashes := [name for name in given.keys() & _INHERITED if given[name] != inherited[name]]:
        raise InvalidRequest(
            f"Fine-tuning keeps the {' and '.join(sorted(clashes))} of {wanted}: leave that setting out."
        )
    settings = card.training.config.model_dump(include={"dropout"}) | _FINE_TUNING | inherited | given
    return Trained(bundle.load_weights(registry.folder(card)), card), Config.model_validate(settings)


def _dataset(histories: Sequence[History], config: Config, parent: Trained | None, progress: Progress) -> Dataset:
    progress("Computing features", 0, 1)
    if parent and parent.card.training:
        dataset = Dataset.of(histories, parent.card.training.inputs, config, networks.Statistics.of(parent.network))
    else:
        dataset = Dataset.of(histories, input_names(histories[0]), config)
    progress("Computing features", 1, 1)
    return dataset


def train(
    histories: Sequence[History],
    config: Config,
    name: str,
    *,
    parent: Trained | None = None,
    rivals: Sequence[Model] | None = (),
    clock: Clock = utc_now,
    progress: Progress = silent,
) -> Trained:
    """`rivals` are scored beside the network and the baselines. With None, nothing is scored."""
    networks.check(config)
    started = time.monotonic()
    recipe: ClassicRecipe | DefaultRecipe
    if config.recipe == "classic":
        recipe = ClassicRecipe(histories, config, progress)
    else:
        recipe = DefaultRecipe(
            _dataset(histories, config, parent, progress), config, parent and parent.network, progress
        )
    curve = tuple(recipe.train())
    inherited = parent.card.trained_until if parent else None
    seen = max(corpus.last_day(histories), inherited or date.min)
    # A parent has seen its own days, so only later ones can judge its child.
    first = max(recipe.validation_from, np.datetime64(inherited or date.min))
    judged = [] if rivals is None else validation.held_out(histories, first)
    baselines = BASELINES["garch"], BASELINES["naive"]

    def described(scores: tuple[Score, ...] = ()) -> Trained:
        training = Training(
            config=config,
            inputs=recipe.inputs,
            parameters=recipe.network.count_params(),
            tickers=len(histories),
            fingerprint=corpus.fingerprint(histories),
            periods=recipe.periods,
            scored=validation.period(judged) if judged else None,
            curve=curve,
            seconds=round(time.monotonic() - started, 1),
            fine_tuned_from=parent.card.version if parent else None,
            **recipe.details,
        )
        card = Card(
            name=name,
            version=f"{seen:%Y%m%d}-{secrets.token_hex(3)}",
            description=f"{config.arch}, {config.strategy}, {config.recipe} recipe, {len(histories)} tickers",
            trained_until=seen,
            created_at=clock(),
            training=training,
            scores=scores,
        )
        return Trained(recipe.network, card)

    scores = validation.scores([described().model, *(rivals or ()), *baselines], judged, progress) if judged else ()
    if config.refit and isinstance(recipe, DefaultRecipe):
        recipe.refit()
    return described(scores)
