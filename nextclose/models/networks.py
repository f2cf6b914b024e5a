"""Keras models from an architecture, a strategy and a target.

A core is what is trained. A served model wraps it with the training statistics and the strategy's
way to all the steps. Both use stock layers only, so `model.keras` opens without nextclose.
"""

from dataclasses import dataclass

import keras
import numpy as np
from keras import layers, ops
from scipy.special import ndtri

from nextclose.bands import LEVELS, MEDIAN
from nextclose.errors import InvalidRequestError
from nextclose.features.events import DIVIDEND_INPUTS, LARGE_MOVE, MOVE_INPUT
from nextclose.features.inputs import InputSpec
from nextclose.market.bars import Floats
from nextclose.models.architectures import ARCHITECTURES, Layout, Tensor, recurrent_layer
from nextclose.models.config import Config
from nextclose.models.distribution import root_steps
from nextclose.models.targets import Target

CLIP = 6.0  # standardised inputs are cut off here
_SHOCK_BETWEEN, _SHOCK_WIDENING = (0.2, 0.27), 0.13  # a day's log move from which bands widen, and widen in full


@dataclass(frozen=True)
class Statistics:
    mean: Floats
    deviation: Floats

    def layer(self) -> keras.Layer:
        scale, offset = 1 / self.deviation, -self.mean / self.deviation
        return layers.Rescaling(scale.tolist(), offset.tolist(), name="standardise")

    @classmethod
    def of(cls, served: keras.Model) -> "Statistics":
        layer = served.get_layer("standardise")
        return cls(-np.array(layer.offset) / layer.scale, 1 / np.array(layer.scale))


def check(config: Config) -> None:
    """Refuses a combination that makes no sense."""
    architecture = ARCHITECTURES.get(config.arch)
    if architecture is None:
        raise InvalidRequestError(f"{config.arch!r} is not an architecture: use one of {', '.join(ARCHITECTURES)}.")
    if architecture.head == "decoder" and config.strategy != "direct" and not config.is_for_one_ticker:
        raise InvalidRequestError(f"encoder_decoder decodes the steps itself, so it cannot be {config.strategy}.")
    if config.truncate and (not architecture.recurrent or architecture.head == "decoder"):
        raise InvalidRequestError(f"{config.arch} carries no state along a series, so there is nothing to truncate.")
    if config.truncate and config.strategy != "seq2seq":
        raise InvalidRequestError(f"Truncation has a target on every day, so it is seq2seq, not {config.strategy}.")


def core(
    config: Config, target: Target, inputs: int, sequence_inputs: int, *, every_day: bool, lanes: int | None = None
) -> keras.Model:
    """From standardised (batch, days, inputs) to (batch, days or 1, members, steps, numbers).

    The first `sequence_inputs` are read on every day, the others only on the day forecast from.
    With `lanes`, each row of a batch continues the series of the batch before.
    """
    architecture = ARCHITECTURES[config.arch]
    steps = 1 if config.strategy == "recursive" else config.steps
    windows = keras.Input((config.truncate if lanes else config.days_read, inputs), batch_size=lanes)
    sequence, days = windows[..., :sequence_inputs], slice(None if every_day else -1, None)
    encoded = architecture.encode(sequence, Layout(config, every_day, stateful=bool(lanes)))
    encoded = encoded[:, days] if encoded.shape[1] > 1 else encoded
    if sequence_inputs < inputs:
        encoded = layers.Concatenate()([encoded, windows[:, days]])
    members = []
    for _ in range(config.members):
        x = encoded
        if config.head_width and architecture.head != "linear":
            for width in (config.head_width, max(1, config.head_width // 2)):
                x = layers.Dense(width)(x)
                # SiLU by hand: TensorFlow's has a custom gradient, which keeps every loaded model in memory for good.
                x = x * ops.sigmoid(x)
                x = layers.Dropout(config.dropout)(x) if config.dropout else x
        if architecture.head == "decoder":
            decoder = recurrent_layer(layers.LSTM, config.width, steps, return_sequences=True)
            x = decoder(layers.RepeatVector(steps)(x[:, 0]))
        numbers = target.numbers if architecture.head == "decoder" else steps * target.numbers
        x = layers.Dense(numbers, kernel_initializer=target.initializer)(x)
        members.append(layers.Reshape((windows.shape[1] if every_day else 1, steps, target.numbers))(x))
    return keras.Model(windows, target.shape(ops.stack(members, axis=2)), name="core")


def answer(trained: keras.Model, windows: Tensor) -> Tensor:
    return ops.mean(trained(windows)[:, -1], axis=1)


def next_window(windows: Tensor, replaced: list[int], value: Tensor) -> Tensor:
    """One day on: the last day again, with the inputs at `replaced` set to `value`."""
    chosen = np.isin(np.arange(windows.shape[-1]), replaced).astype("float32")
    day = ops.multiply(windows[:, -1:], 1 - chosen) + ops.multiply(value, chosen)
    return ops.concatenate([windows[:, 1:], day], axis=1)


def served(trained: keras.Model, config: Config, spec: InputSpec, statistics: Statistics) -> keras.Model:
    """From raw features, NaN where unknown, to (batch, steps, levels) in units of the scale."""
    learned = spec.learned
    raw = keras.Input((trained.input_shape[1], len(spec.names)), name="windows")
    standardised = statistics.layer()(raw[..., : len(learned)])
    windows = ops.clip(ops.where(ops.isnan(standardised), 0.0, standardised), -CLIP, CLIP)
    if config.strategy == "recursive":
        quantiles = _day_by_day(trained, windows, config, statistics, learned)
    else:
        quantiles = answer(trained, windows)
    if MOVE_INPUT in learned:
        quantiles = _after_a_shock(quantiles, raw[:, -1:, learned.index(MOVE_INPUT), None])
    if len(learned) < len(spec.names):
        quantiles = _with_dividend(quantiles, raw[:, -1:, len(learned) :])
    return keras.Model(raw, quantiles)


def _after_a_shock(quantiles: Tensor, move: Tensor) -> Tensor:
    """Such days are so few that a network fits them too well: on unseen ones before 2023 its 80% band held 75%."""
    low, high = np.arcsinh(np.array(_SHOCK_BETWEEN) / LARGE_MOVE).tolist()
    share = ops.clip((ops.abs(ops.where(ops.isnan(move), 0.0, move)) - low) / (high - low), 0, 1)
    by_step = (_SHOCK_WIDENING / root_steps(quantiles.shape[1])[:, None]).astype("float32")
    return quantiles + (quantiles - quantiles[..., MEDIAN : MEDIAN + 1]) * ops.multiply(share, by_step)


def _with_dividend(quantiles: Tensor, dividend: Tensor) -> Tensor:
    """From its step on, the median falls by the drop, and the doubt about it adds to each distance as a square."""
    step, drop, if_larger, if_smaller = (dividend[..., place : place + 1] for place in range(len(DIVIDEND_INPUTS)))
    scores = ndtri(LEVELS).astype("float32")
    is_past = ops.cast(ops.less_equal(step, np.arange(1, quantiles.shape[1] + 1, dtype="float32")[:, None]), "float32")
    doubt = ops.multiply(if_larger, np.minimum(scores, 0)) + ops.multiply(if_smaller, np.maximum(scores, 0))
    median = quantiles[..., MEDIAN : MEDIAN + 1]
    distance = ops.sqrt(ops.square(quantiles - median) + is_past * ops.square(doubt))
    return median - is_past * drop + ops.multiply(distance, np.sign(scores))


def _day_by_day(
    trained: keras.Model, windows: Tensor, config: Config, statistics: Statistics, names: tuple[str, ...]
) -> Tensor:
    moves = [names.index(f"day.{name}") for name in ("return", "body")]
    gap = names.index("day.gap")
    days = []
    for _ in range(config.steps):
        days.append(answer(trained, windows))
        median = days[-1][..., MEDIAN : MEDIAN + 1]
        move = ops.sign(median) * ops.log(ops.abs(median) + ops.sqrt(median * median + 1))  # LiteRT has no arcsinh
        # The median becomes the next day's return, made during that day. Every other input stays.
        not_gap = (np.arange(len(names)) != gap).astype("float32")
        value = ops.multiply(
            ops.multiply(move, not_gap) - statistics.mean.astype("float32"),
            (1 / statistics.deviation).astype("float32"),
        )
        windows = next_window(windows, [*moves, gap], value)
    daily = ops.concatenate(days, axis=1)
    median = daily[..., MEDIAN : MEDIAN + 1]
    # Days are taken as independent: medians add, and distances from them add as squares.
    distance = ops.sqrt(ops.cumsum(ops.square(daily - median), axis=1))
    return ops.cumsum(median, axis=1) + ops.sign(daily - median) * distance
