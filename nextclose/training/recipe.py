"""The default recipe: one network for all tickers, taught the quantiles of scaled returns."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Self

import keras
import numpy as np

from nextclose.errors import MissingInputError
from nextclose.features.inputs import InputSpec
from nextclose.market.bars import Ints
from nextclose.market.panel import Panel
from nextclose.models import networks
from nextclose.models.card import Checkpoint, Kind
from nextclose.models.config import Config
from nextclose.models.network import spec_of
from nextclose.models.targets import QUANTILES
from nextclose.progress import Progress
from nextclose.training import loop
from nextclose.training.batches import Batches
from nextclose.training.dataset import Dataset
from nextclose.training.trained import Trained

_MOST_STEPS = 2000  # with more, it learns the dates
_MOST_EPOCHS = 8
_FEWEST_STEPS_AN_EPOCH = 40
_REFIT_SHARE = 0.4
_VALIDATED_VALUES = 20_000_000


class DefaultRecipe:
    """`train` learns from the training part; `finish` then goes on over every day."""

    kind: Kind = "network"

    @classmethod
    def of(cls, panel: Panel, config: Config, parent: Trained | None, progress: Progress) -> Self:
        progress("Computing features", 0, 1)
        _check_columns(panel, spec := spec_of(config).with_newest_names(panel))
        inherited = networks.Statistics.of(parent.network) if parent else None
        dataset = Dataset.of(panel, _with_parents_inputs(spec, parent) if parent else spec, config.seed, inherited)
        progress("Computing features", 1, 1)
        return cls(dataset, config, parent and parent.network, progress)

    def __init__(self, dataset: Dataset, config: Config, parent: keras.Model | None, progress: Progress) -> None:
        self._config, self._progress = config, progress
        self._random = loop.seeded(config.seed)
        self.dataset, self.inputs = dataset, dataset.spec.names
        self._core = self._build(every_day=False)
        if parent:
            _inherit_weights(parent.get_layer("core"), self._core)
        self._inherited = self._core.get_weights() if parent else None
        self.network = networks.served(self._core, config, dataset.spec, dataset.statistics)
        self.last_day_seen, self.judged_from = dataset.dates.max().item(), dataset.validation_from
        self.periods = {name: self.dataset.period(getattr(self.dataset, name)) for name in ("training", "validation")}
        self.details: dict[str, Any] = {"scale_rule": dataset.spec.scale_rule}
        windows = self.periods["training"].windows
        self._size = min(config.batch_size, max(32, windows // _FEWEST_STEPS_AN_EPOCH))
        self._steps_an_epoch = windows / self._size
        self._steps = math.ceil((config.epochs or _MOST_EPOCHS) * self._steps_an_epoch)
        if config.epochs is None:
            self._steps = min(self._steps, _MOST_STEPS)

    def train(self) -> list[Checkpoint]:
        dataset, rows = self.dataset, self.dataset.validation
        most = _VALIDATED_VALUES // (self._config.days_read * len(self.inputs))
        rows = self._random.choice(rows, min(len(rows), most), replace=False)
        held_out = loop.Minibatch(
            dataset.inputs.windows(rows), dataset.targets.of(rows[:, None]), dataset.sample_weights(rows)[:, None]
        )
        return self._fit("Training", dataset.training, self._config, self._steps, held_out)

    def finish(self) -> None:
        config = self._config
        if config.refit:
            gentler = config.model_copy(update={"learning_rate": config.learning_rate / 3})
            self._fit("Refitting on all days", self.dataset.everything, gentler, math.ceil(self._steps * _REFIT_SHARE))
            self.periods["refit"] = self.dataset.period(self.dataset.everything)
        if self._inherited and (share := config.parent_share):
            pairs = zip(self._inherited, self._core.get_weights(), strict=True)
            self._core.set_weights([share * inherited + (1 - share) * learned for inherited, learned in pairs])

    def _build(self, every_day: bool, lanes: int | None = None) -> keras.Model:
        spec = self.dataset.spec
        return networks.core(self._config, QUANTILES, len(spec.learned), spec.daily, every_day=every_day, lanes=lanes)

    def _fit(
        self, stage: str, rows: Ints, config: Config, steps: int, held_out: loop.Minibatch | None = None
    ) -> list[Checkpoint]:
        batches = Batches(self.dataset, rows, config, self._random)
        lanes = batches.lanes(self._size) if config.truncate else None
        # Sequence to sequence trains a twin that answers on every day. Serving needs only the last.
        training_model = self._build(every_day=True, lanes=lanes) if config.strategy == "seq2seq" else self._core
        _copy_weights(self._core, training_model)
        score = loop.validator(self._core, QUANTILES, held_out) if held_out else None

        def validate() -> float:
            assert score
            _copy_weights(training_model, self._core)
            return score()

        curve = loop.fit(
            training_model,
            QUANTILES,
            config,
            batches.walked(lanes) if lanes else batches.drawn(self._size),
            steps,
            self._steps_an_epoch,
            validate if score else None,
            partial(self._progress, stage),
            keep_best=bool(score),
        )
        _copy_weights(training_model, self._core)
        return curve


def _check_columns(panel: Panel, spec: InputSpec) -> None:
    series = np.arange(len(panel))
    for column in spec.covariates.columns:
        values = panel.covariate(column, series.repeat(panel.lengths), panel.dates)
        if not len(values := values[np.isfinite(values)]):
            raise MissingInputError(f"No series has numbers in a column {column}: give a table that has it.")
        if values.min() == values.max():
            raise MissingInputError(
                f"The column {column} holds {values[0]:g} and nothing else: a blank is unknown, "
                "so write 0 where a flag is not set."
            )
    spec.covariates.require(panel, series, "The model")


def _with_parents_inputs(newest: InputSpec, parent: Trained) -> InputSpec:
    """The parent's inputs, with those of any further columns after the ones that it learned."""
    assert parent.card.training
    old = replace(newest, names=parent.card.inputs, scale_rule=parent.card.training.scale_rule)
    added = [name for name in newest.names if name.startswith(("past.", "known.")) and name not in old.names]
    return replace(old, names=(*old.learned, *added, *old.names[len(old.learned) :]))


def _inherit_weights(parent: keras.Model, child: keras.Model) -> None:
    """Further inputs are a kernel's last rows, and start at zero, so the child starts with the parent's answers."""
    for inherited, variable in zip(parent.get_weights(), child.weights, strict=True):
        variable.assign(
            np.pad(inherited, [(0, new - old) for old, new in zip(inherited.shape, variable.shape, strict=True)])
        )


def _copy_weights(origin: keras.Model, destination: keras.Model) -> None:
    if origin is not destination:
        for source, variable in zip(origin.trainable_variables, destination.trainable_variables, strict=True):
            variable.assign(source)
