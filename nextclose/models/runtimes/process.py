"""TensorFlow, set up one way in nextclose's own processes and left alone in a host's."""

import atexit
import gc
import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from nextclose.errors import InvalidRequestError

# oneDNN is no faster on layers this small, and announces itself whatever the log level.
_QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}
_OWN_PROCESS = _QUIET | {
    # Small layers run faster side by side than each split across cores, and sums then have one order.
    "TF_NUM_INTRAOP_THREADS": "1",
    # Our matrices are small: a second BLAS thread only spins, on the core that the rest needs.
    "OPENBLAS_NUM_THREADS": "1",
}
_KERAS_PART = "keras.src.optimizers"  # the one that TensorFlow asks for
_importing = threading.Lock()
_used_in: set[int] = set()  # process ids, which a fork inherits


def own_environment() -> dict[str, str]:
    """For a process that is nextclose's alone. Each is read once, when its library is first imported."""
    return _OWN_PROCESS | dict(os.environ) | {"KERAS_BACKEND": "tensorflow"}


def claim_process() -> None:
    os.environ.update(own_environment())
    # Imports and batches make many objects and few cycles. Looking for them less often saves a fifth of the time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # a last look through them all would take half a second


@contextmanager
def _without_keras() -> Iterator[None]:
    """TensorFlow imports Keras if it can, which serving never uses. `tf.keras` still loads it on first use."""
    if _KERAS_PART in sys.modules:
        yield
        return
    sys.modules[_KERAS_PART] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[_KERAS_PART]


def tensorflow() -> Any:
    """Imported quietly. The variables that it sets and the random numbers that it draws on the way are taken back."""
    if _used_in - {os.getpid()}:
        raise InvalidRequestError(
            "TensorFlow would hang in this process, which was forked after a forecast: "
            "spawn workers instead, as with multiprocessing.get_context('spawn').Pool()."
        )
    if "tensorflow" not in sys.modules and not find_spec("tensorflow"):
        raise InvalidRequestError(
            "This needs TensorFlow, which a slim install lacks: set NEXTCLOSE_RUNTIME=lite and use a model "
            "that has a LiteRT copy, or install nextclose in full."
        )
    _used_in.add(os.getpid())
    with _importing:
        if "tensorflow" not in sys.modules:
            before, draws = set(os.environ), random.getstate()
            os.environ.update(_QUIET | dict(os.environ))
            try:
                with _without_keras():
                    import_module("tensorflow")
            finally:
                random.setstate(draws)
                for name in set(os.environ) - before:
                    del os.environ[name]
    return import_module("tensorflow")
