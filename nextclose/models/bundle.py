"""A version on disk: `saved_model/` to serve, `model.keras` to train on from, and `card.json`."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from nextclose.market.bars import Floats
from nextclose.models.card import FORMAT, Card
from nextclose.models.inputs import Inputs
from nextclose.models.model import Origins, in_groups
from nextclose.refusals import InvalidRequest, UnknownModel
from nextclose.storage import atomically

_VALUES_A_CALL = 4_000_000


class Network:
    """A trained network behind the `Model` interface. `call` maps raw windows to scaled quantiles."""

    def __init__(self, card: Card, call: Any) -> None:
        assert card.training
        self.card, self._training, self._call = card, card.training, call

    def quantiles(self, origins: Sequence[Origins]) -> Floats:
        only = self._training.only_ticker
        if only and any(each.history.ticker.code != only for each in origins):
            raise InvalidRequest(f"{self.card.name} learned the price levels of {only}, and forecasts nothing else.")
        names, window = self._training.inputs, self._training.config.days_read
        size = max(1, _VALUES_A_CALL // (window * len(names)))
        parts = []
        for group in in_groups(origins, rows=30_000):
            inputs = Inputs.of(group, names, window)
            for start in range(0, len(inputs), size):
                chosen = slice(start, start + size)
                parts.append(np.asarray(self._call(inputs.windows(chosen))) * inputs.scales[chosen, None, None])
        return np.concatenate(parts)


def save(folder: Path, network: Any, card: Card) -> None:
    with atomically(folder) as scratch:
        scratch.mkdir()
        network.save(scratch / "model.keras")
        _export(network, scratch / "saved_model")
        (scratch / "card.json").write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")


def compiled(network: Any) -> Any:
    """One graph for batches of any size."""
    import tensorflow as tf

    return tf.function(network, input_signature=[tf.TensorSpec(network.input_shape, name="windows")], autograph=False)


def _export(network: Any, folder: Path) -> None:
    import tensorflow as tf

    # Keras' own export traces the network several times over, which slows saving and loading.
    module = tf.Module()
    module.weights, module.serve = [variable.value for variable in network.variables], compiled(network)
    try:
        with _in_ascii(folder) as plain:
            tf.saved_model.save(module, plain)
            if plain != folder:
                shutil.copytree(plain, folder)
    except tf.errors.OpError as error:
        raise OSError(f"cannot write the SavedModel ({error.message.rpartition('; ')[2][:200]})") from error


@contextmanager
def _in_ascii(folder: Path) -> Iterator[Path]:
    """The folder, or a copy of it under a plain name: on Windows, TensorFlow cannot open one with Korean letters."""
    # There the user's temporary folder holds the user's name too.
    places = [tempfile.gettempdir(), os.environ.get("PUBLIC"), os.environ.get("PROGRAMDATA")]
    place = next((each for each in places if each and each.isascii()), None)
    if str(folder.absolute()).isascii() or place is None:
        yield folder
        return
    with tempfile.TemporaryDirectory(dir=place) as scratch:
        copy = Path(scratch, "saved_model")
        yield shutil.copytree(folder, copy) if folder.exists() else copy


def read_card(folder: Path) -> Card:
    try:
        stored = json.loads((folder / "card.json").read_bytes())
        if stored["format"] > FORMAT:
            raise UnknownModel(f"The model {folder.name} is in a newer format: upgrade nextclose.")
        return Card.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
        raise _damaged(folder) from error


def load(folder: Path) -> Network:
    """Loaded, warm, and known to answer with numbers."""
    import tensorflow as tf

    card = read_card(folder)
    assert card.training
    try:
        with _in_ascii(folder / "saved_model") as plain:
            saved = tf.saved_model.load(plain)
        serve = saved.serve.concrete_functions[0]  # called directly, it skips the matching of arguments

        def call(windows: Any, keep_alive: Any = saved) -> Any:
            """Without the loaded object, the function would lose its variables."""
            return serve(tf.constant(windows))

        warmed = call(np.ones((1, card.training.config.days_read, len(card.training.inputs)), np.float32))
    except Exception as error:  # TensorFlow and protobuf raise many kinds
        raise _damaged(folder) from error
    if not np.isfinite(warmed).all():
        raise _damaged(folder)
    return Network(card, call)


def load_weights(folder: Path) -> Any:
    """The Keras model, to train further."""
    import keras

    try:
        return keras.saving.load_model(folder / "model.keras")
    except (OSError, ValueError) as error:
        raise _damaged(folder) from error


def _damaged(folder: Path) -> UnknownModel:
    return UnknownModel(f"The model {folder.name} is damaged: restore it from a backup, or train it again.")
