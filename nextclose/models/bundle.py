"""A version on disk: `saved_model/` to serve, `model.keras` to train on from, and `card.json`."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from pydantic import ValidationError

from nextclose.errors import UnknownModelError
from nextclose.models.card import FORMAT, Card, from_format_1
from nextclose.models.classic import ClassicNetwork
from nextclose.models.network import Network
from nextclose.models.runtime import tensorflow
from nextclose.storage import atomically

_KINDS = {"network": Network, "classic": ClassicNetwork}


def network_of(card: Card, call: Callable[[Any], Any]) -> Network:
    return _KINDS[card.kind](card, call)


def save(folder: Path, network: Any, card: Card) -> None:
    with atomically(folder) as scratch:
        scratch.mkdir()
        network.save(scratch / "model.keras")
        _export(network, card, scratch / "saved_model")
        (scratch / "card.json").write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")


def compiled(network: Any) -> Any:
    """One graph for batches of any size."""
    tf = tensorflow()
    return tf.function(network, input_signature=[tf.TensorSpec(network.input_shape, name="windows")], autograph=False)


def _export(network: Any, card: Card, folder: Path) -> None:
    tf = tensorflow()
    # Keras' own export traces the network several times over, which slows saving and loading.
    module = tf.Module()
    module.weights, module.serve = [variable.value for variable in network.variables], compiled(network)

    def named(windows: Any, scale: Any, last_close: Any) -> dict[str, Any]:
        """The signature for other programs. docs/library.md describes it."""
        log_returns = module.serve(windows) * scale[:, None, None]
        prices = last_close[:, None, None] * tf.exp(log_returns)
        return {"log_return_quantiles": log_returns, "price_quantiles": prices, "levels": tf.constant(card.levels)}

    shapes = {"windows": network.input_shape, "scale": [None], "last_close": [None]}
    specs = [tf.TensorSpec(shape, name=name) for name, shape in shapes.items()]
    signature = tf.function(named, input_signature=specs, autograph=False)
    try:
        with _in_ascii(folder) as plain:
            tf.saved_model.save(module, plain, signatures=signature)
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
            raise UnknownModelError(f"The model {folder.name} is in a newer format: upgrade nextclose.")
        return Card.model_validate(from_format_1(stored) if stored["format"] == 1 else stored)
    except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
        raise _damaged(folder) from error


def load(folder: Path) -> Network:
    """Loaded, warm, and known to answer with numbers."""
    tf = tensorflow()
    card = read_card(folder)
    assert card.training
    try:
        with _in_ascii(folder / "saved_model") as plain:
            saved = tf.saved_model.load(plain)
        serve = saved.serve.concrete_functions[0]  # called directly, it skips the matching of arguments

        def call(windows: Any, keep_alive: Any = saved) -> Any:
            """Without the loaded object, the function would lose its variables."""
            with tf.experimental.function_executor_type(executor):
                return serve(tf.constant(windows))

        ones = np.ones((1, card.training.config.days_read, len(card.inputs)), np.float32)
        executor = "SINGLE_THREADED_EXECUTOR"  # handing operations this small to other threads costs more than they do
        try:
            warmed = call(ones)
        except tf.errors.OpError:  # it cannot run a loop, or a graph on two devices
            executor = "DEFAULT"
            warmed = call(ones)
    except Exception as error:  # TensorFlow and protobuf raise many kinds
        raise _damaged(folder) from error
    if not np.isfinite(warmed).all():
        raise _damaged(folder)
    return network_of(card, call)


def check(folder: Path) -> None:
    """Refuses a version that does not serve, or could not be trained further."""
    load(folder)
    try:
        with ZipFile(folder / "model.keras") as weights:
            if weights.testzip():
                raise _damaged(folder)
    except (OSError, BadZipFile) as error:
        raise _damaged(folder) from error


def load_weights(folder: Path) -> Any:
    """The Keras model, to train further."""
    import keras

    try:
        return keras.saving.load_model(folder / "model.keras")
    except (OSError, ValueError) as error:
        raise _damaged(folder) from error


def _damaged(folder: Path) -> UnknownModelError:
    return UnknownModelError(f"The model {folder.name} is damaged: restore it from a backup, or train it again.")
