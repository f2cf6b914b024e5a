"""One training run, from cleaned series to a network and its card."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np

from nextclose.bands import LEVELS
from nextclose.errors import InvalidRequestError
from nextclose.evaluation import corpus
from nextclose.market.clock import Clock, utc_now
from nextclose.market.panel import Panel
from nextclose.models import bundle, networks
from nextclose.models.baselines import BASELINES
from nextclose.models.card import TAIL_FREEDOM, Card, Training
from nextclose.models.config import Config, configure
from nextclose.models.model import Model
from nextclose.progress import Progress, silent
from nextclose.training import validation
from nextclose.training.classic import ClassicRecipe
from nextclose.training.recipe import DefaultRecipe
from nextclose.training.trained import Trained

RECIPES: dict[str, type[DefaultRecipe | ClassicRecipe]] = {"default": DefaultRecipe, "classic": ClassicRecipe}
# What fixes the shape and meaning of a network's weights.
_INHERITED = {
    "recipe",
    "arch",
    "strategy",
    "steps",
    "window",
    "truncate",
    "width",
    "depth",
    "head_width",
    "members",
    "layer_norm",
}
_FINE_TUNING = {"learning_rate": 0.0003, "epochs": 1.0}


def parent_of(folder: Path, config: Config) -> tuple[Trained, Config]:
    """The stored model to fine-tune, and the settings to do it with."""
    card = bundle.read_card(folder)
    assert card.training
    inherited = card.training.config.model_dump(include=_INHERITED)
    given = config.model_dump(exclude_unset=True)
    if clashes := [name for name in given.keys() & _INHERITED if given[name] != inherited[name]]:
        raise InvalidRequestError(
            f"Fine-tuning keeps the {' and '.join(sorted(clashes))} of {card.name}: leave that setting out."
        )
    settings = card.training.config.model_dump(include={"dropout"}) | _FINE_TUNING | inherited | given
    for kind in ("past", "known"):  # it keeps its columns, and may learn more
        settings[kind] = tuple(dict.fromkeys([*getattr(card.training.config, kind), *getattr(config, kind)]))
    return Trained(bundle.load_weights(folder), card), configure(None, settings)


def train(
    panel: Panel,
    config: Config,
    name: str,
    *,
    parent: Trained | None = None,
    rivals: Callable[[date], Sequence[Model]] | None = lambda first: (),
    clock: Clock = utc_now,
    progress: Progress = silent,
) -> Trained:
    """`rivals` gives, for the first day that is scored, the models to score beside it. With None, nothing is scored."""
    networks.check(config)
    started = time.monotonic()
    recipe = RECIPES[config.recipe].of(panel, config, parent, progress)
    curve = tuple(recipe.train())
    inherited = (parent and parent.card.trained_until) or date.min
    seen = max(recipe.last_day_seen, inherited)
    # A parent has seen its own days, so only later ones can judge its child.
    first = max(recipe.judged_from, np.datetime64(inherited))
    judged = None if rivals is None else validation.held_out(panel, first, config.steps)
    training = Training(
        config=config,
        inputs=recipe.inputs,
        parameters=recipe.network.count_params(),
        tickers=len(panel),
        fingerprint=corpus.fingerprint(panel),
        periods=recipe.periods,
        scored=validation.period(judged, config.steps) if judged else None,
        curve=curve,
        seconds=0,
        fine_tuned_from=parent.card.version if parent else None,
        **recipe.details,
    )
    card = Card(
        name=name,
        version=f"{seen:%Y%m%d}-{secrets.token_hex(3)}",
        description=f"{config.arch}, {config.strategy}, {config.recipe} recipe, {len(panel)} series",
        kind=recipe.kind,
        steps=config.steps,
        levels=LEVELS,
        tail_freedom=TAIL_FREEDOM,
        trained_until=seen,
        created_at=clock(),
        training=training,
    )
    trained = Trained(recipe.network, card)
    if rivals and judged and training.scored:
        model, others = trained.model, [*rivals(training.scored.first), BASELINES["garch"], BASELINES["naive"]]
        card = card.model_copy(update={"scores": validation.scores(model, others, judged, progress)})
        trained = replace(trained, held_out=validation.next_days(model, judged))
    recipe.finish()
    finished = {"periods": recipe.periods, "seconds": round(time.monotonic() - started, 1)}
    return replace(trained, card=card.model_copy(update={"training": training.model_copy(update=finished)}))
