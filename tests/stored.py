"""Stored versions made from one that exists, to save training."""

import secrets
import shutil
from datetime import UTC, datetime

import numpy as np

from nextclose.models.bundle import read_card
from nextclose.models.registry.catalogue import STARTER, Catalogue

RELEASED_STARTER = STARTER / "20241230-a9fd02"
NEWEST_STARTER = STARTER / Catalogue(STARTER).starters[0].version


def as_read(windows, spec):
    """What a network reads of one window: a few inputs on every day, and all on the last."""
    return np.append(windows[0, :, : spec.daily], windows[0, -1])


def copy_model(folder, home, name, tickers=None, parent=None, **changes):
    """Returns the copy's version."""
    card = read_card(folder).model_copy(update=changes)
    version = f"{card.trained_until:%Y%m%d}-{secrets.token_hex(3)}"
    training = card.training.model_copy(update={"tickers": tickers or card.training.tickers, "fine_tuned_from": parent})
    scores = tuple(
        score.model_copy(update={"model": name}) if score in card.own_scores else score for score in card.scores
    )
    renamed = {
        "name": name,
        "version": version,
        "created_at": datetime.now(UTC),
        "training": training,
        "scores": scores,
    }
    copy = shutil.copytree(folder, home / "models" / name / ".copying")
    (copy / "card.json").write_text(card.model_copy(update=renamed).model_dump_json())
    copy.rename(copy.with_name(version))
    return version
