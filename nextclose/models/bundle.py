"""A version on disk: `saved_model/` and its copy `model.tflite`, `model.keras` to train on from, and `card.json`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from pydantic import ValidationError

from nextclose.errors import NextcloseError, UnknownModelError
from nextclose.models.card import FORMAT, Card, from_format_1
from nextclose.models.network import Network
from nextclose.models.runtimes import Call, Runtime
from nextclose.models.runtimes.lite import LiteModel, converted
from nextclose.models.runtimes.saved_model import SavedModel, export
from nextclose.storage import atomically

LITE = "model.tflite"  # empty where the SavedModel cannot be converted


def save(folder: Path, network: Any, card: Card) -> None:
    with atomically(folder) as scratch:
        scratch.mkdir()
        network.save(scratch / "model.keras")
        export(network, card.levels, scratch / "saved_model")
        (scratch / LITE).write_bytes(converted(SavedModel(scratch / "saved_model")))
        (scratch / "card.json").write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")


def read_card(folder: Path) -> Card:
    try:
        stored = json.loads((folder / "card.json").read_bytes())
        if stored["format"] > FORMAT:
            raise UnknownModelError(f"The model {folder.name} is in a newer format: upgrade nextclose.")
        return Card.model_validate(from_format_1(stored) if stored["format"] == 1 else stored)
    except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
        raise _damaged(folder) from error


def load(folder: Path, runtime: Runtime = "lite") -> Network:
    """Loaded, warm, and known to answer with numbers."""
    card = read_card(folder)
    assert card.training
    try:
        copy = _lite_copy(folder) if runtime == "lite" else b""
        call: Call = LiteModel(copy) if copy else SavedModel(folder / "saved_model")
        warmed = call(np.ones((1, card.training.config.days_read, len(card.inputs)), np.float32))
    except NextcloseError:
        raise
    except Exception as error:  # TensorFlow, LiteRT and protobuf raise many kinds
        raise _damaged(folder) from error
    if not np.isfinite(warmed).all():
        raise _damaged(folder)
    return Network(card, call)


def _lite_copy(folder: Path) -> bytes:
    """A version that was stored without one gets it now, if its folder can be written."""
    if (folder / LITE).exists():
        return (folder / LITE).read_bytes()
    copy = converted(SavedModel(folder / "saved_model"))
    with suppress(OSError), atomically(folder / LITE) as scratch:
        scratch.write_bytes(copy)
    return copy


def check(folder: Path) -> None:
    """Refuses a version that does not serve, or could not be trained further."""
    load(folder, "tensorflow")
    if (folder / LITE).exists():
        load(folder, "lite")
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
