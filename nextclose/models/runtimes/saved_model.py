"""A network as a SavedModel, which is what training writes."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nextclose.models.runtimes.process import tensorflow


def compiled(network: Any) -> Any:
    """One graph for batches of any size."""
    tf = tensorflow()
    return tf.function(network, input_signature=[tf.TensorSpec(network.input_shape, name="windows")], autograph=False)


def export(network: Any, levels: Sequence[float], folder: Path) -> None:
    tf = tensorflow()
    # Keras' own export traces the network several times over, which slows saving and loading.
    module = tf.Module()
    module.weights, module.serve = [variable.value for variable in network.variables], compiled(network)

    def named(windows: Any, scale: Any, last_close: Any) -> dict[str, Any]:
        """The signature for other programs. docs/library.md describes it."""
        log_returns = module.serve(windows) * scale[:, None, None]
        prices = last_close[:, None, None] * tf.exp(log_returns)
        return {"log_return_quantiles": log_returns, "price_quantiles": prices, "levels": tf.constant(levels)}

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


class SavedModel:
    def __init__(self, folder: Path) -> None:
        self._tf = tf = tensorflow()
        with _in_ascii(folder) as plain:
            self._saved = tf.saved_model.load(plain)  # without it, the function would lose its variables
        self.function = self._saved.serve.concrete_functions[0]  # called directly, it skips the matching of arguments
        self.window_shape: tuple[int, ...] = tuple(self.function.inputs[0].shape[1:])
        # Handing operations this small to other threads costs more than they do.
        self._executor = "SINGLE_THREADED_EXECUTOR"
        try:
            self(np.ones((1, *self.window_shape), np.float32))
        except tf.errors.OpError:  # it cannot run a loop, or a graph on two devices
            self._executor = "DEFAULT"

    def __call__(self, windows: NDArray[np.float32]) -> Any:
        with self._tf.experimental.function_executor_type(self._executor):
            return self.function(self._tf.constant(windows))
