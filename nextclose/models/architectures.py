"""Causal encoders of a window. A new architecture is one function and one line in the table.

Each takes (batch, days, inputs) and gives (batch, days, width), in which no day reads a later one.
Where only the last day is wanted, an encoder may give that alone.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from keras import layers, ops

from nextclose.models.config import Config

Tensor = Any
_LONGEST_UNROLLED = 30
# Keras warns that a recurrent layer does not hand its mask on. Each one here is given the mask itself.
warnings.filterwarnings("ignore", "Layer .* was passed an input with a mask attached")


@dataclass(frozen=True)
class Layout:
    config: Config
    every_day: bool  # whether each day's output is wanted
    stateful: bool = False  # whether the state outlives a call


@dataclass(frozen=True)
class Architecture:
    encode: Callable[[Tensor, Layout], Tensor]
    head: Literal["dense", "linear", "decoder"] = "dense"
    recurrent: bool = False


def _between(x: Tensor, config: Config, is_last: bool) -> Tensor:
    x = layers.LayerNormalization()(x) if config.layer_norm else x
    return layers.Dropout(config.dropout)(x) if config.dropout and not is_last else x


def recurrent_layer(kind: Any, width: int, days: int, **options: Any) -> Any:
    # Without cuDNN, a model trained on a GPU loads where there is none.
    portable = {} if kind is layers.SimpleRNN else {"use_cudnn": False}
    return kind(width, unroll=1 < days <= _LONGEST_UNROLLED, **portable, **options)


def _recurrent(kind: Any, extra_depth: int, x: Tensor, layout: Layout) -> Tensor:
    config, depth = layout.config, layout.config.depth + extra_depth
    # The padding before a series must leave the state at zero, where training started it.
    mask = ops.any(ops.not_equal(x, 0), axis=-1) if config.truncate else None
    for level in range(depth):
        is_last = level == depth - 1
        whole = layout.every_day or not is_last
        layer = recurrent_layer(kind, config.width, x.shape[1], return_sequences=whole, stateful=layout.stateful)
        x = _between(layer(x, mask=mask), config, is_last)
    return x if layout.every_day else ops.expand_dims(x, 1)


def _over_window(x: Tensor, layout: Layout, activation: str | None) -> Tensor:
    """A dense layer on the flattened window that ends on each day."""
    padding = "causal" if layout.every_day else "valid"
    return layers.Conv1D(layout.config.width, x.shape[1], padding=padding, activation=activation)(x)


def _linear(x: Tensor, layout: Layout) -> Tensor:
    return _over_window(x, layout, None)


def _gated_mlp(x: Tensor, layout: Layout) -> Tensor:
    config = layout.config
    x = _over_window(x, layout, "relu") * _over_window(x, layout, "sigmoid")
    for _ in range(config.depth - 1):
        x = _between(x, config, is_last=False)
        x = layers.Dense(config.width, "relu")(x) * layers.Dense(config.width, "sigmoid")(x)
    return _between(x, config, is_last=True)


def _wavenet(x: Tensor, layout: Layout) -> Tensor:
    config = layout.config
    dilations = [2**power for power in range(max(1, (x.shape[1] - 1).bit_length()))] * config.depth
    x = layers.Dense(config.width)(x)
    for place, dilation in enumerate(dilations, start=1):
        # A causal convolution of two taps, as a dense layer: several times faster on a processor.
        earlier = ops.pad(x, ((0, 0), (dilation, 0), (0, 0)))[:, :-dilation]
        taps = layers.Concatenate()([earlier, x])
        gated = layers.Dense(config.width, "tanh")(taps) * layers.Dense(config.width, "sigmoid")(taps)
        x = x + _between(layers.Dense(config.width)(gated), config, place == len(dilations))
    return x


def _transformer(x: Tensor, layout: Layout) -> Tensor:
    config, days = layout.config, x.shape[1]
    pairs = np.arange(config.width)
    angles = np.arange(days)[:, None] / 100 ** (pairs // 2 * 2 / config.width) + pairs % 2 * np.pi / 2
    x = ops.add(layers.Dense(config.width)(x), np.sin(angles).astype("float32"))
    for _ in range(config.depth):
        normed = layers.LayerNormalization()(x)
        attention = layers.MultiHeadAttention(2, max(1, config.width // 2))
        x = x + _between(attention(normed, normed, use_causal_mask=True), config, is_last=False)
        x = x + layers.Dense(config.width)(layers.Dense(2 * config.width, "relu")(layers.LayerNormalization()(x)))
    return x


ARCHITECTURES = {
    "linear": Architecture(_linear, head="linear"),
    "gated_mlp": Architecture(_gated_mlp),
    "simple_rnn": Architecture(partial(_recurrent, layers.SimpleRNN, 0), recurrent=True),
    "deep_rnn": Architecture(partial(_recurrent, layers.SimpleRNN, 1), recurrent=True),
    "lstm": Architecture(partial(_recurrent, layers.LSTM, 0), recurrent=True),
    "gru": Architecture(partial(_recurrent, layers.GRU, 0), recurrent=True),
    "encoder_decoder": Architecture(partial(_recurrent, layers.LSTM, 0), head="decoder", recurrent=True),
    "wavenet": Architecture(_wavenet),
    "transformer": Architecture(_transformer),
}
