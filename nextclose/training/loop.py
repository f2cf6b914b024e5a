"""The training loop of every architecture, strategy and target."""

import math
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras.src.random import seed_generator
from numpy.typing import NDArray

from nextclose.errors import InvalidRequestError
from nextclose.models.card import Checkpoint
from nextclose.models.config import Config
from nextclose.models.targets import Target
from nextclose.progress import is_a_milestone

tf.get_logger().setLevel("ERROR")  # in a sweep, it takes each new network for one function traced too often

_CHECKPOINTS = 10
_CLEARLY_BETTER = 0.99  # one validation period is too noisy to choose on less


@dataclass(frozen=True)
class Minibatch:
    windows: NDArray[Any]  # (batch, days, inputs)
    targets: NDArray[Any]  # (batch, days or 1, steps), NaN where unknown
    weights: NDArray[Any]  # (batch, days or 1)
    continues: NDArray[np.bool_] | None = None  # for each lane, whether its state carries over


def seeded(seed: int) -> np.random.Generator:
    """Call before building a network: the same seed then gives the same weights to the last digit."""
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(seed)
    # Keras seeds its layers from Python's shared generator, which other threads use too, as Dask's do to reconnect.
    seed_generator.python_random = random.Random(seed)
    tf.config.experimental.enable_op_determinism()
    return np.random.default_rng(seed)


def fit(
    core: keras.Model,
    target: Target,
    config: Config,
    batches: Iterator[Minibatch],
    steps: int,
    steps_an_epoch: float,
    validate: Callable[[], float] | None = None,
    advance: Callable[[int, int], None] = lambda done, total: None,
    keep_best: bool = False,
) -> list[Checkpoint]:
    """Trains in place. With `keep_best`, ends on an earlier checkpoint if that was clearly better."""
    step = _step(core, target, _optimizer(config, steps))
    states = [state for layer in core.layers if getattr(layer, "stateful", False) for state in layer.states]
    curve: list[Checkpoint] = []
    weights, losses = [], []
    for done, batch in enumerate(_one_ahead(islice(batches, steps)), start=1):
        for state in states:
            state.assign(state * np.asarray(batch.continues, np.float32)[:, None])
        losses.append(float(step(batch.windows, batch.targets.astype(np.float32), batch.weights.astype(np.float32))))
        if not math.isfinite(losses[-1]):
            raise InvalidRequestError("Training diverged: lower learning_rate, or set clip_norm.")
        advance(done, steps)
        if validate and is_a_milestone(done, steps, _CHECKPOINTS):
            epoch = round(done / steps_an_epoch, 3)
            curve.append(Checkpoint(epoch=epoch, training_loss=float(np.mean(losses)), validation_loss=validate()))
            weights.append(core.get_weights())
            losses = []
    if keep_best:
        best = int(np.argmin([checkpoint.validation_loss for checkpoint in curve]))
        if curve[best].validation_loss < _CLEARLY_BETTER * curve[-1].validation_loss:
            core.set_weights(weights[best])
    return curve


def _one_ahead(batches: Iterator[Minibatch]) -> Iterator[Minibatch]:
    """Gathers the next batch while TensorFlow works on this one."""
    with ThreadPoolExecutor(1) as gatherer:
        coming = gatherer.submit(next, batches, None)
        while batch := coming.result():
            coming = gatherer.submit(next, batches, None)
            yield batch


def validator(core: keras.Model, target: Target, batch: Minibatch) -> Callable[[], float]:
    """The loss of the members' mean on each window's last day."""

    @tf.function(reduce_retracing=True, autograph=False)  # type: ignore[untyped-decorator]
    def losses(windows: Any, targets: Any) -> Any:
        outputs = tf.reduce_mean(core(tf.cast(windows, tf.float32))[:, -1], axis=1)
        actual, weights = _weighed(target, targets[:, -1, : outputs.shape[1]])
        return tf.reduce_mean(tf.reduce_mean(target.loss(actual[..., None], outputs), axis=2) * weights, axis=1)

    def validate() -> float:
        parts = [slice(start, start + 2048) for start in range(0, len(batch.windows), 2048)]
        each = np.concatenate([losses(batch.windows[part], batch.targets[part].astype(np.float32)) for part in parts])
        return float(np.average(each, weights=batch.weights[:, -1]))

    return validate


def _weighed(target: Target, targets: Any) -> tuple[Any, Any]:
    """The targets with zeros for those that are unknown, and the weight of each."""
    is_unknown = tf.math.is_nan(targets)
    weights = target.step_weights(targets.shape[-1]).astype(np.float32)
    return tf.where(is_unknown, 0.0, targets), tf.where(is_unknown, 0.0, weights)


def _optimizer(config: Config, steps: int) -> keras.Optimizer:
    rate = config.learning_rate
    if config.cosine_decay:
        warmup = max(1, steps // 25)
        rate = keras.optimizers.schedules.CosineDecay(
            rate / 10, max(1, steps - warmup), warmup_target=rate, warmup_steps=warmup
        )
    kind = keras.optimizers.AdamW if config.optimizer == "adamw" else keras.optimizers.RMSprop
    return kind(rate, weight_decay=config.weight_decay, global_clipnorm=config.clip_norm)


def _step(core: keras.Model, target: Target, optimizer: keras.Optimizer) -> Callable[..., Any]:
    optimizer.build(core.trainable_variables)

    def step(windows: Any, targets: Any, weights: Any) -> Any:
        with tf.GradientTape() as tape:
            outputs = core(tf.cast(windows, tf.float32), training=True)
            # Each member answers for itself, so that they stay unlike.
            actual, step_weights = _weighed(target, targets[:, :, None, : outputs.shape[3]])
            losses = tf.reduce_mean(target.loss(actual[..., None], outputs), axis=4)
            loss = tf.reduce_mean(losses * (step_weights * weights[:, :, None, None]))
        optimizer.apply(tape.gradient(loss, core.trainable_variables), core.trainable_variables)
        return loss

    compiled: Callable[..., Any] = tf.function(step, autograph=False)
    return compiled
