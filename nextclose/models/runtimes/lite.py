"""A SavedModel's LiteRT copy. It gives the same numbers, and needs no TensorFlow."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from nextclose.models.runtimes.process import tensorflow
from nextclose.models.runtimes.saved_model import SavedModel

_WINDOWS_A_CALL = 64  # few enough to stay in the processor's cache
_CHECKED_WINDOWS = 40
_redirecting = threading.Lock()


class LiteModel:
    def __init__(self, content: bytes) -> None:
        self._content = content
        with _quietly():  # the first one announces itself
            self._idle = [self._interpreter()]

    def __call__(self, windows: NDArray[np.float32]) -> NDArray[np.float32]:
        """An interpreter serves one thread at a time."""
        try:
            interpreter = self._idle.pop()
        except IndexError:
            interpreter = self._interpreter()
        (taken,), (given,) = interpreter.get_input_details(), interpreter.get_output_details()
        # A change of size costs as much as fifty windows, so only a few sizes are used.
        size, parts = min(1 << (len(windows) - 1).bit_length(), _WINDOWS_A_CALL), []
        if size != taken["shape"][0]:
            interpreter.resize_tensor_input(taken["index"], (size, *windows.shape[1:]))
            interpreter.allocate_tensors()
        for start in range(0, len(windows), size):
            part = windows[start : start + size]
            interpreter.tensor(taken["index"])()[: len(part)] = part
            interpreter.invoke()
            parts.append(interpreter.get_tensor(given["index"])[: len(part)])
        self._idle.append(interpreter)
        return np.concatenate(parts)

    def _interpreter(self) -> Any:
        interpreter = Interpreter(model_content=self._content, num_threads=1)
        interpreter.allocate_tensors()
        return interpreter


def converted(saved: SavedModel) -> bytes:
    """Empty if it cannot be converted, as a loop over a long window cannot, or if the copy answers otherwise."""
    random = np.random.default_rng(0)
    windows = random.lognormal(-1, 1, (_CHECKED_WINDOWS, *saved.window_shape)).astype(np.float32)
    windows[::2] -= 0.5
    windows[1::4][random.random(windows[1::4].shape) < 0.1] = np.nan
    expected, warning = np.asarray(saved(windows)), logging.getLogger("absl")
    was_disabled, warning.disabled = warning.disabled, True
    try:
        with _quietly():
            content: bytes = tensorflow().lite.TFLiteConverter.from_concrete_functions([saved.function]).convert()
        is_same = np.allclose(LiteModel(content)(windows), expected, rtol=1e-4, atol=1e-4, equal_nan=True)
    except Exception:  # the converter and the interpreter raise many kinds
        return b""
    finally:
        warning.disabled = was_disabled
    return content if is_same else b""


@contextmanager
def _quietly() -> Iterator[None]:
    """Both write straight to the process's standard error, and have no setting against it."""
    with _redirecting, open(os.devnull, "wb") as nowhere:
        kept = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)
