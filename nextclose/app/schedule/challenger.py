"""Training the schedule's next challenger, in a process of its own."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from nextclose.app.settings import Settings
from nextclose.app.workspace import Workspace
from nextclose.models.config import configure
from nextclose.models.registry import SCHEDULED
from nextclose.refusals import InvalidRequest, SourceUnavailable
from nextclose.training import corpus, gate

_TRAINING_SIZES = {"KRX": 400, "US": 120}


def train_challenger(workspace: Workspace) -> str:
    """A crash or a leak in training then costs nothing but that run."""
    starter = workspace.registry.folder(workspace.registry.starter)
    # Spawned: a fork hangs once TensorFlow has run.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _die_with_parent) as pool:
        try:
            return pool.submit(_train, workspace.settings, starter, workspace.clock()).result()
        except BrokenProcessPool as error:
            raise InvalidRequest("The training process died: it may have run out of memory.") from error


def _die_with_parent() -> None:
    """The parent holds the run lock, so a child that outlived it would train unguarded."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _train(settings: Settings, starter: Path, now: datetime) -> str:
    with Workspace(settings, lambda: now, starter=starter) as workspace:
        registry, config = workspace.registry, configure(settings.train_config)
        broad = []
        for market, size in _TRAINING_SIZES.items():
            # With no listing there is still the watchlist, and the gate is stricter with a narrow model.
            with suppress(SourceUnavailable):
                broad += gate.spread(workspace.source, {market: size})[market]
        loaded = corpus.Corpus.load(workspace.source, list(dict.fromkeys([*workspace.watchlist()[0], *broad])))
        if sum(bool(refusal.retry_after) for refusal in loaded.left_out.values()) > len(loaded.histories) / 10:
            raise SourceUnavailable("Too many of the prices to train on could not be downloaded.", 600)
        last_day = corpus.last_day(loaded.histories)
        if any(card.trained_until and card.trained_until >= last_day for card in registry.stored(SCHEDULED)):
            return f"no prices after {last_day} to learn from"
        from nextclose.training import trainer

        # Always from the starter: each week's small errors then cannot pile up.
        parent, config = trainer.parent_of(registry, "starter", config, None)
        trained = trainer.train(loaded.histories, config, SCHEDULED, parent=parent, clock=workspace.clock)
        trained.store(registry)
        return f"{trained.card.version} trained on {len(loaded.histories)} tickers"
